import subprocess
import sys

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import wakeline
from tests import runs
from wakeline import ExposureEstimator, NotEnoughData, TrajectoryClusterer, WakelineError


def test_importing_loads_nothing_heavy_and_pandas_starts_no_spark():
    code = """
import sys, wakeline
assert not {"torch", "pyspark", "numpy"} & set(sys.modules)
from wakeline.simulate import SimulationSettings, simulate
events = simulate(SimulationSettings(users=60, topics=0))["events"].to_pandas()
wakeline.TrajectoryClusterer(2).fit(events)
assert not {"torch", "pyspark"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("estimator", "table"),
    [(TrajectoryClusterer(), "trajectories"), (ExposureEstimator(settings=runs.QUICK), "exposure")],
)
def test_fitting_saving_and_predicting_all_give_the_runs_table(estimator, table, small, tmp_path):
    data, expected = runs.frames(small.tables), small.run.tables[table]
    estimator = clone(estimator)
    with pytest.raises(NotFittedError):
        estimator.predict(*data)
    runs.assert_same_table(estimator.fit_predict(*data), expected)
    estimator.save(tmp_path)
    for path in (tmp_path, small.run.path.parent):
        runs.assert_same_table(type(estimator).load(path).predict(*data), expected)


def test_new_users_join_their_planted_clusters_despite_an_unseen_label(small):
    new = runs.simulated(seed=7, quiet_share=0)
    events = new["events"].to_pandas()
    events.loc[::200, "label"] = "never seen"
    placed = (
        TrajectoryClusterer.load(small.run.path).predict(events).merge(new["truth"].to_pandas())
    )
    assert len(placed) == 240
    assert adjusted_rand_score(placed.group, placed.cluster) >= 0.95


def test_roles_are_refused_from_a_far_shorter_window(small, caplog):
    events, profiles = runs.frames(small.tables)
    month = events[events.timestamp >= "2025-12-01"]
    with pytest.raises(NotEnoughData, match="Roles cannot be assigned: these events span 31 days"):
        ExposureEstimator.load(small.run.path).predict(month, profiles)
    assert len(TrajectoryClusterer.load(small.run.path).predict(month)) == month.user_id.nunique()
    assert "Roles cannot be assigned" in caplog.text


def test_a_run_gives_its_tables_model_and_charts(small, tmp_path):
    run = wakeline.load_run(small.run.path.parent)
    documented = {
        "users",
        "trajectories",
        "clusters",
        "topics",
        "exposure",
        "evaluation",
        "rejects",
    }
    assert documented <= set(run.tables)
    assert run.tables["users"].events.sum() == len(small.tables["events"])
    assert run.model.trajectories.n_clusters == len(run.tables["clusters"]) == 3
    next(iter(run.charts.values())).savefig(tmp_path / "chart.svg")
    assert b"<svg" in (tmp_path / "chart.svg").read_bytes()
    with pytest.raises(WakelineError, match="neither a complete run"):
        wakeline.load_run(tmp_path)


def test_anything_but_dataframes_is_refused():
    with pytest.raises(WakelineError, match="pandas"):
        TrajectoryClusterer().fit("events.csv")
    with pytest.raises(WakelineError, match="user_id"):
        TrajectoryClusterer().fit(pd.DataFrame({"a": [1]}))
