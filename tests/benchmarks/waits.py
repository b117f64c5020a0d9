"""Everything else that a user waits for, small and large. These have no peer."""

import os
import sys
import tempfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from tests.benchmarks import inputs
from tests.benchmarks.measuring import best_of, costs, measure, show
from tests.running import population_of
from tests.runs import WAKELINE
from wakeline import ExposureEstimator, TopicFinder, analyse, load_run
from wakeline.settings import load_settings

_FIRST_CALL = "import wakeline; s = [[0, 1] * 50]; print(wakeline.fit_hmms(s).log_likelihood(s))"
_ESTIMATORS = "copy popularity nearest conditional_nearest linear poisson paper ensemble attention"


def commands(folder, users=2000):
    show("--help", f"{measure(WAKELINE, '--help').seconds:.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("compiling", "compiled"):
            first = measure(
                sys.executable, "-c", _FIRST_CALL, env=os.environ | {"NUMBA_CACHE_DIR": cache}
            )
            assert first.output.startswith("[[-0.")
            show(f"import, fit and score, {state}", f"{first.seconds:.1f} s")
    _ten_times_the_users(_jobs, folder, users)


def queries(folder, users=2000):
    """In this process. The first round, which is not timed, loads libraries and kernels."""
    dict(_calls(inputs.posts(folder, users)))
    _ten_times_the_users(_calls, folder, users)


def _ten_times_the_users(timings, folder, users):
    few, many = (dict(timings(inputs.posts(folder, n))) for n in (users, 10 * users))
    for name in few:
        costs(f"{name}, {10 * users:,} users beside {users:,}", many[name], few[name], at_most=11)


def _jobs(data):
    truth, events = _groups(data), ["--events", data / "events"]
    inspected = measure(WAKELINE, "inspect", *events)
    assert "reply" in inspected.output
    yield "inspect", inspected.seconds
    with tempfile.TemporaryDirectory() as output:
        where = [*events, "--output", output]
        for job, options in {"run": where, "score": [*where, "--model", output]}.items():
            yield job, measure(WAKELINE, job, f"--run-id={job}", *options).seconds
            assert load_run(f"{output}/{job}").manifest["population"]["users"] == len(truth)

        run = load_run(f"{output}/run")
        known = _known_accounts(run, truth)
        (like := Path(output, "like.txt")).write_text("\n".join(known))
        search = [run.path, "--like", like, "--output", output, "--run-id=like"]
        yield "similar", measure(WAKELINE, "similar", *search).seconds
        _check_similar(load_run(f"{output}/like").tables["similar"], known, truth)

        for format, read in {"csv": pd.read_csv, "dta": pd.read_stata}.items():
            export = [run.path, f"--to={output}/{format}", f"--format={format}"]
            yield f"export as {format}", measure(WAKELINE, "export", *export).seconds
            assert len(read(f"{output}/{format}/users.{format}")) == len(truth)


def _calls(data):
    truth, events = _groups(data), pd.read_parquet(data / "events")
    seconds, finder = best_of(1, lambda: TopicFinder().fit(events))
    yield "TopicFinder.fit", seconds
    seconds, named = best_of(3, lambda: finder.predict(events.text))
    assert sum(map(bool, named)) > len(events) / 2
    yield "TopicFinder.predict on every post", seconds

    with tempfile.TemporaryDirectory() as output:
        run = analyse(events, output=output)
        known = _known_accounts(run, truth)
        seconds, found = best_of(3, lambda: run.similar(known))
        _check_similar(found, known, truth)
        yield "run.similar", seconds
        seconds, explanation = best_of(3, lambda: run.explain(known[0]))
        assert explanation.user["user_id"] == known[0]
        yield "run.explain", seconds

        # Changes are found while users are placed. Nobody in this population changes.
        assert len(run.tables["changes"]) < 0.02 * len(truth)
        placed, model = run.tables["trajectories"], run.model.trajectories
    packed = population_of(events, None, load_settings()).users.batches()
    for name, changes in {"placing users": None, "the same with changes": model.changes}.items():
        annotate = replace(model, changes=changes).annotate
        seconds, parts = best_of(3, lambda annotate=annotate: list(map(annotate, packed)))
        assert sum(len(part.drop_null()) for part in parts) == len(placed)
        yield name, seconds


def _groups(data):
    return pd.read_parquet(data / "truth").set_index("user_id").group


def _known_accounts(run, truth):
    busy = truth[run.tables["users"].query("events >= 100").user_id].sort_index()
    return list(busy.index[busy == busy.iloc[0]][:10])


def _check_similar(found, known, truth):
    assert (truth[found.user_id] == truth[known[0]]).mean() > 0.8


def methods(folder, users=1200):
    events = pd.read_parquet(inputs.posts(folder, users) / "events")
    ExposureEstimator("copy").fit(events)
    topics = ["themes", "tfidf", "nmf", "lda", *(["bertopic"] if find_spec("bertopic") else [])]
    choices = [("copy", method) for method in topics] + [
        (e, "tfidf") for e in _ESTIMATORS.split()[1:]
    ]
    for name, method in choices:
        estimator = ExposureEstimator(name, topics=method)
        seconds, table = best_of(1, lambda estimator=estimator: estimator.fit_predict(events))
        assert table.probability.between(0, 1).all()
        show(f"{name} on {method} topics, {len(events):,} posts", f"{seconds:.1f} s")
