"""The seconds that the manifest gives for each stage."""

from itertools import count

from wakeline.progress import Watcher, stage, watching


def test_a_stage_within_another_counts_once(monkeypatch):
    monkeypatch.setattr("wakeline.progress.time.perf_counter", count().__next__)
    with watching(Watcher()) as watcher, stage("outer"), stage("inner"):
        pass
    assert watcher.timings == {"inner": 1, "outer": 2}
