"""The jobs on a real Spark session, without the cost of a new JVM for each."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score

from tests import runs
from wakeline import NotEnoughData, WakelineError, analyse, load_run
from wakeline.backends.spark import SparkBackend
from wakeline.runner.jobs import Jobs
from wakeline.settings import load_settings
from wakeline.sources.spark.inputs import SparkFiles
from wakeline.storage.spark_tables import SparkTables


def test_a_lake_that_only_hadoop_can_read(spark, jobs_in, files, small, tmp_path):
    """Input, output and model on viewfs; the rows shuffled, and the output inside the input."""
    spark.conf.set("fs.viewfs.mounttable.lake.link./data", tmp_path.as_uri())
    events = small.tables["events"]
    shuffled = events.take(np.random.default_rng(0).permutation(len(events)))
    (tmp_path / "events").mkdir()
    for part in range(3):
        pq.write_table(shuffled[part::3], tmp_path / f"events/{part}.parquet")
    pq.write_table(small.tables["profiles"], tmp_path / "profiles.parquet")
    lake = "viewfs://lake/data"
    paths = {"input.events": [f"{lake}/events"], "input.profiles": [f"{lake}/profiles.parquet"]}
    settings, jobs = load_settings(runs.QUICK | paths), jobs_in(f"{lake}/events/out")
    out = tmp_path / "events/out"

    _, manifest = jobs.train("run", files, "first", settings)
    runs.assert_same_results(out / "first", small.run.path)
    assert manifest.counts.accepted == len(events)
    before = runs.contents(tmp_path)
    assert jobs.train("run", files, "first", settings)[1] == manifest
    assert runs.contents(tmp_path) == before

    jobs.score(files, "scored", settings, f"{lake}/events/out")
    runs.assert_same_results(out / "scored", small.run.path)
    assert (out / "LATEST").read_text() == "scored\n"

    shutil.copy(tmp_path / "events/0.parquet", tmp_path / "events/late.parquet")
    with pytest.raises(WakelineError, match=r"differs in its inputs.*new --run-id"):
        jobs.train("run", files, "first", settings)


@pytest.mark.parametrize("driver_bytes", [0, 2**24], ids=["by the workers", "by the driver"])
def test_one_machine_gives_the_same_tables(spark, small, tmp_path, driver_bytes):
    (tmp_path / "scratch").mkdir()
    backend = SparkBackend(spark, 2, str(tmp_path / "scratch"), driver_bytes)
    jobs = Jobs(SparkTables(backend), str(tmp_path / "100% of: it"))
    settings = load_settings(small.settings)
    jobs.train("run", SparkFiles(backend), "here", settings, previous=str(small.run.path))
    backend.release()
    run = load_run(tmp_path / "100% of: it/here")
    for name, expected in small.run.tables.items():
        runs.assert_same_table(run.tables[name], expected)
    assert len(run.tables["movement"]) == len(run.tables["trajectories"])


def test_many_threads_give_the_same_tables(small, tmp_path, monkeypatch):
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 5)
    monkeypatch.setattr("wakeline.backends.local._ROWS_A_THREAD", 10)
    run = analyse(*runs.frames(small.tables), output=tmp_path, settings=runs.QUICK)
    for name, expected in small.run.tables.items():
        runs.assert_same_table(run.tables[name], expected)


def test_a_failed_write_leaves_the_previous_run_and_latest(
    jobs_in, files, small, tmp_path, monkeypatch
):
    shutil.copytree(small.run.path.parent, tmp_path, dirs_exist_ok=True)
    before, write = runs.contents(tmp_path), SparkTables.write

    def blocked(self, folder, rows):
        self.files.write(folder, b"in the way")
        write(self, folder, rows)

    monkeypatch.setattr(SparkTables, "write", blocked)
    with pytest.raises(Exception, match="already exists"):
        jobs_in(tmp_path).train("trajectories", files, "next", load_settings(small.settings))
    assert runs.contents(tmp_path) == before


def test_scoring_a_short_window_looks_back_as_far_as_training(jobs_in, files, small, tmp_path):
    settings = load_settings(small.settings | {"input.since": "2025-12-30"})
    _, manifest = jobs_in(tmp_path).score(files, "night", settings, str(small.run.path / "model"))
    runs.assert_same_results(tmp_path / "night", small.run.path)
    assert "Looked back to 2025-01-01" in " ".join(manifest.notes)


def test_retraining_keeps_numbers_and_finds_who_moved(jobs_in, files, small, tmp_path):
    """A year later there is a new rhythm; of the first 240 users some changed and 20 have left."""
    later = runs.simulated(seed=1, users=300, groups=4)
    year = pa.scalar(366 * 86_400, pa.duration("s"))
    events = later["events"].filter(pc.field("user_id") >= "u0000020")
    later["events"] = events.set_column(1, "timestamp", pc.add(events["timestamp"], year))
    settings = load_settings(runs.written(later, tmp_path / "data"))
    _, manifest = jobs_in(tmp_path).train(
        "trajectories", files, "later", settings, str(small.run.path)
    )

    def heavy(run, truth):
        users = run.tables["trajectories"].query("length >= 100")
        return users.merge(truth["truth"].to_pandas())[["user_id", "cluster", "group"]]

    run = load_run(tmp_path)
    then, now = heavy(small.run, small.tables), heavy(run, later)
    assert adjusted_rand_score(now.group, now.cluster) > 0.95
    numbers = [users.groupby("group").cluster.median().to_dict() for users in (then, now)]
    assert numbers[1] == numbers[0] | {"cycle of three": 3}

    moves = then.merge(now, on="user_id").merge(run.tables["movement"])
    assert ((moves.change == "moved") == (moves.group_x != moves.group_y)).mean() > 0.95
    summary = manifest.movement.plain()
    assert (summary["entrants"], summary["leavers"]) == (60, 20)
    assert summary["moved_share"] > summary["noise_share"] + 0.2
    assert run.tables["movement_flows"].users.sum() == len(run.tables["movement"]) == 300


def test_one_enormous_user_is_capped_and_the_manifest_says_so(jobs_in, files, small, tmp_path):
    count = 2_000_000
    events = small.tables["events"].drop_columns("text")
    times = pa.array(1_735_689_600 * 10**6 + np.arange(count) * 10**7, events["timestamp"].type)
    giant = pa.table([pa.repeat("giant", count), times, pa.repeat("post", count)], events.schema)
    paths = runs.written(small.tables | {"events": pa.concat_tables([events, giant])}, tmp_path)
    settings = load_settings(paths)

    _, manifest = jobs_in(tmp_path).train("run", files, "giant", settings)
    run = load_run(tmp_path)
    assert run.tables["users"].events.max() == count
    assert run.tables["trajectories"].length.max() == settings.trajectories.max_events
    assert manifest.trajectories.cut_users == 1

    # These events have no text, so `run` left exposure out; by name it fails in the same words.
    with pytest.raises(NotEnoughData) as raised:
        jobs_in(tmp_path).train("exposure", files, "by-name", settings)
    assert manifest.skipped == {"exposure": str(raised.value)}


def test_a_model_keeps_its_condition_unless_that_names_users(jobs_in, files, small, tmp_path):
    jobs, user = jobs_in(tmp_path), small.tables["events"]["user_id"][0].as_py()

    def train(run_id, where):
        settings = load_settings(small.settings | {"input.where": where})
        return jobs.train("trajectories", files, run_id, settings)[0]

    def score(run_id):
        return jobs.score(files, run_id, load_settings(small.settings), str(tmp_path))

    train("short", "length(text) < 30")
    assert score("alike")[1].scoring.inherited == ["input.where"]
    runs.assert_same_results(tmp_path / "alike", tmp_path / "short", ["users", "trajectories"])

    train("without", f"user_id != '{user}'")
    assert user not in (tmp_path / "without/model/model.json").read_text()
    with pytest.raises(WakelineError, match="Give the condition"):
        score("refused")


def test_a_rerun_ignores_only_new_files_outside_its_window(jobs_in, files, small, tmp_path):
    events, lake = small.tables["events"], tmp_path / "lake"
    lake.mkdir()
    pq.write_table(events[:-10], lake / "old.parquet")
    until = events["timestamp"][-20].as_py()
    settings = load_settings({"input.events": str(lake), "input.until": until})

    def train():
        return jobs_in(tmp_path / "out").train("trajectories", files, "night", settings)[1]

    first = train()
    pq.write_table(events[-10:], lake / "newer.parquet")
    assert train() == first
    pq.write_table(events[:1], lake / "late.parquet")
    with pytest.raises(WakelineError, match="differs in its inputs"):
        train()
