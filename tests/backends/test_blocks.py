"""Both backends against one contract, and what only Spark can get wrong."""

from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest

from wakeline import WakelineError
from wakeline.backends.blocks import Rows
from wakeline.backends.local import LocalBlocks, to_table
from wakeline.backends.spark import SparkBackend
from wakeline.columns import with_columns
from wakeline.settings.input import InputSettings
from wakeline.sources.contract import Screen
from wakeline.sources.frames import PandasFrames
from wakeline.sources.spark.inputs import SparkFrames

EVENTS = pa.table(
    {
        "user_id": [f"u{n % 64}" for n in range(640)],
        "timestamp": pa.array(np.arange(640) // 128, pa.timestamp("us", "UTC")),
        "label": ["ab"[n % 3 % 2] for n in range(640)],
        "topics": [[f"t{n % 5}"] * (n % 3) for n in range(640)],
    }
)
PROFILES = pa.table({"user_id": ["u1", "stranger"], "age": [30, 40]})
HOW = InputSettings(), 3, Screen()


@contextmanager
def configured(spark, name, value):
    spark.conf.set(name, value)
    try:
        yield
    finally:
        spark.conf.unset(name)


def packed_here():
    return PandasFrames(EVENTS.to_pandas(), PROFILES.to_pandas()).read(*HOW).packed


def packed_by(backend):
    frames = map(backend.spark.createDataFrame, (EVENTS, PROFILES))
    return SparkFrames(backend, *frames).read(*HOW).packed


@pytest.fixture(scope="module", params=["in process", "Spark", "Spark on one machine"])
def users(request, tmp_path_factory):
    if request.param == "in process":
        yield packed_here()
    else:
        scratch = None if request.param == "Spark" else str(tmp_path_factory.mktemp("scratch"))
        backend = SparkBackend(request.getfixturevalue("spark"), 2, scratch)
        yield packed_by(backend).keep()
        backend.release()


def test_sample_takes_the_smallest_hashes(users):
    everyone = packed_here().collect("hash")["user_id"].to_pylist()
    assert users.sample(5, among=64)["user_id"].to_pylist() == everyone[:5]
    assert users.map(lambda batch: batch.slice(0, 0)).sample(5, among=0) is None


def test_sum_adds_up_by_key(users):
    def by_parity(batch):
        odd = [int(user[1:]) % 2 for user in batch["user_id"].to_pylist()]
        return pa.record_batch({"odd": odd, "events": batch["events"]})

    assert users.map(by_parity).sum("odd").to_pydict() == {"odd": [0, 1], "events": [320, 320]}


def test_sum_folds_many_batches_within_a_task(monkeypatch):
    monkeypatch.setattr("wakeline.backends.blocks._PENDING_BYTES", 100)
    batches = [pa.record_batch({"key": [n % 3, 7], "value": [n, 1]}) for n in range(30)]
    totals = LocalBlocks.of(*batches).sum("key")
    assert totals.to_pydict() == {"key": [0, 1, 2, 7], "value": [135, 145, 155, 30]}


def test_kept_batches_beyond_a_limit_wait_on_disk_until_they_are_dropped(monkeypatch, tmp_path):
    monkeypatch.setattr("wakeline.backends.local._KEPT_BYTES", 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    calls, (users,) = [], packed_here().batches()
    kept = LocalBlocks.of(users, users[5:]).map(lambda batch: calls.append(1) or batch).keep()
    assert kept.batches() == kept.batches() == [users, users[5:]]
    assert len(calls) == len(list(tmp_path.glob("*/*"))) == 2
    del kept
    assert not list(tmp_path.iterdir())


def test_threads_share_a_batch_and_keep_its_order(monkeypatch):
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 3)
    numbers = LocalBlocks.of(pa.record_batch({"n": np.arange(2000)}))
    halves = numbers.map_on_all_cores(lambda rows: (rows[:100], rows[100:])).batches()
    assert len(halves) == 6
    assert pa.Table.from_batches(halves)["n"].to_pylist() == list(range(2000))


def test_join_meets_every_block_with_every_part(users):
    numbers = users.spread(pa.record_batch({"n": [1, 2, 3]}))
    tiles = numbers.join(
        [10, 100], lambda rows, by: with_columns(rows, n=rows["n"].to_numpy() * by)
    )
    assert tiles.collect("n")["n"].to_pylist() == [10, 20, 30, 100, 200, 300]


def test_a_users_mistake_found_in_a_step_is_one_line(users):
    def refuse(_):
        raise WakelineError("Too many labels.")

    with pytest.raises(WakelineError, match=r"^Too many labels\.$"):
        users.map(refuse).batches()


def test_spark_packs_the_same_users_from_batches_of_three_rows(spark):
    with configured(spark, "spark.sql.execution.arrow.maxRecordsPerBatch", "3"):
        found = packed_by(SparkBackend(spark, 5)).collect("user_id")
    assert found.to_pylist() == packed_here().collect("user_id").to_pylist()


@pytest.mark.parametrize(("driver_bytes", "is_handed_over"), [(10**6, True), (1000, False)])
def test_the_driver_gets_the_users_only_if_they_are_few(
    spark, tmp_path, driver_bytes, is_handed_over
):
    users = packed_by(SparkBackend(spark, 2, str(tmp_path), driver_bytes))
    assert isinstance(users, LocalBlocks) == is_handed_over
    assert users.collect("user_id").to_pylist() == packed_here().collect("user_id").to_pylist()


def test_result_rows_are_the_same_table(spark):
    backend, schema = SparkBackend(spark, 2), pa.schema({"user_id": "string", "events": "int32"})
    found = backend.frame(Rows(packed_by(backend), schema)).toArrow().sort_by("user_id")
    assert found.equals(to_table(Rows(packed_here(), schema)).sort_by("user_id"))


@pytest.mark.parametrize("rows", [0, 7])
def test_a_small_table_becomes_a_frame_with_its_types(spark, rows):
    table = EVENTS.append_column("score", pa.array([None, 2**60] * 320)).slice(0, rows)
    found = SparkBackend(spark, 2).frame(table).toArrow()
    assert found.cast(table.schema).equals(table)


def test_few_users_keep_four_cores_busy_with_one_thread_each(spark):
    def where(_):
        from pyspark import TaskContext
        from threadpoolctl import threadpool_info

        threads = [pa.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())]
        return pa.record_batch(
            {"task": [TaskContext.get().partitionId()], "threads": [max(threads)]}
        )

    found = packed_by(SparkBackend(spark, 4)).map(where).collect("task")
    assert found.to_pydict() == {"task": [0, 1, 2, 3], "threads": [1, 1, 1, 1]}


def test_a_shuffle_leaves_only_the_packed_users_on_disk(spark, tmp_path):
    backend = SparkBackend(spark, 2, str(tmp_path))
    users = packed_by(backend)
    assert [path.is_file() for path in tmp_path.rglob("*")] == [True, True]
    assert len(users.collect("hash")) == 64
    backend.release()
