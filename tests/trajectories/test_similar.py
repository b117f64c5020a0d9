"""Finding more users like some known accounts, and explaining one user."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wakeline
from tests.trajectories import planted
from tests.trajectories.running import timed
from wakeline.backends.local import LocalBlocks
from wakeline.backends.spark import SparkBackend
from wakeline.columns import from_matrix
from wakeline.errors import WakelineError
from wakeline.runner.jobs import Jobs
from wakeline.storage.spark_tables import SparkTables
from wakeline.trajectories import similar

USERS = np.arange(120)
IDS = np.array([f"u{user:06d}" for user in USERS])
RHYTHM, NIGHT = USERS // 60, USERS % 4 == 0


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    sequences, _ = planted.rhythms([60, 60], lengths=lambda count, _: np.full(count, 120))
    random = np.random.default_rng(0)
    hours = np.where(NIGHT, 0, 9)[:, None] + random.uniform(0, 9, (120, 120))
    events = timed(sequences, np.sort(random.integers(0, 60, hours.shape) * 24 + hours) * 3600)
    output = tmp_path_factory.mktemp("out")
    return wakeline.analyse(events.to_pandas(), job="trajectories", output=output)


def test_the_channel_that_the_accounts_share_decides(run):
    known = IDS[NIGHT][::3]
    found = run.similar(known, top=20)
    assert set(found["user_id"]) == set(IDS[NIGHT]) - set(known)
    assert found["score"].is_monotonic_decreasing
    assert found.attrs["weights"]["hour"] > 10 * found.attrs["weights"]["label"]
    assert found.attrs["recall"] >= 0.9


def test_a_rhythm_is_found_from_one_account(run):
    found = run.similar("u000001", top=20)
    assert found["user_id"].isin(IDS[RHYTHM == 0]).all()
    assert found.attrs["precision"] is None


def test_principal_components_find_a_faint_leaning_among_many_labels(monkeypatch):
    random = np.random.default_rng(0)
    ways, way = random.normal(size=(4, 40)), np.arange(400) % 4
    weights = np.exp(random.uniform(0.2, 0.3, (400, 1)) * ways[way])
    shares = random.multinomial(200, weights / weights.sum(axis=1, keepdims=True)) / 200
    ids, nowhere = np.arange(400).astype(str), from_matrix(random.random((400, 2)))
    users = pa.record_batch([ids, from_matrix(shares), nowhere], similar.COLUMNS)
    habits = pa.record_batch(
        {"cluster": [0] * 40, "channel": ["label"] * 40, "kind": ["share"] * 40}
    )
    known = ids[way == 0][:5].tolist()

    def precision():
        found = similar.rank(LocalBlocks.of(users), 400, habits, known, 95).tables["similar"]
        return np.isin(found["user_id"], ids[way == 0]).mean()

    with_components = precision()
    monkeypatch.setattr(similar, "_COMPONENTS", 40)
    assert with_components > max(precision() + 0.1, 0.6)


def test_accounts_with_nothing_in_common_have_a_low_precision(run):
    known = np.random.default_rng(0).choice(IDS, 10, replace=False)
    assert run.similar(known).attrs["precision"] < 0.25


def test_unknown_accounts_are_refused(run):
    with pytest.raises(WakelineError, match="None of these accounts"):
        run.similar(["nobody"])
    with pytest.raises(WakelineError, match="no user 'nobody'"):
        run.explain("nobody")


def test_a_user_is_explained_by_the_habits_of_their_cluster(run):
    why = run.explain("u000000")
    row = run.tables["trajectories"].set_index("user_id").loc["u000000"]
    assert (why.user["cluster"], why.user["reason"]) == (row["cluster"], row["reason"])
    best = why.habits.query("channel == 'hour'").iloc[0]
    assert abs(best["user"] - best["members"]) < 0.1 < abs(best["user"] - best["others"])
    assert why.user["description"] in str(why)


def test_the_job_gives_the_same_list_and_leaves_latest_alone(run, spark):
    jobs = Jobs(SparkTables(SparkBackend(spark, 2)), str(run.path.parent))
    known = IDS[NIGHT][:5].tolist()
    _, manifest = jobs.similar(str(run.path.parent), known, 15, "like")
    expected = run.similar(known, 15)
    pd.testing.assert_frame_equal(pd.read_parquet(run.path.parent / "like/similar"), expected)
    assert manifest.similar.plain() == expected.attrs
    assert wakeline.load_run(run.path.parent).path == run.path
