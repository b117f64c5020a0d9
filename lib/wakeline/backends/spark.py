"""Steps applied by Spark, through the DataFrame API that 3.5 and later share.

A block travels as one binary cell in Arrow's stream format, so the JVM moves a few large values
and never looks inside. Consecutive steps are fused into one Pandas UDF.
"""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from wakeline.backends import tasks
from wakeline.backends.blocks import Blocks, Feed, Receiver, Rows, Sender, Transform
from wakeline.backends.cells import batches_in, content, to_cell
from wakeline.backends.local import LocalBlocks, to_table
from wakeline.backends.shipping import context_of
from wakeline.backends.spark_errors import TOO_LARGE, explained

_BLOCK = "block binary"
# Of the input as it is stored; unpacked, a task holds about ten times as much.
_INPUT_BYTES_A_TASK = 24 * 2**20
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"


@dataclass
class SparkBackend:
    spark: SparkSession
    cores: int
    """How many tasks can run at once."""
    scratch: str | None = None
    """A folder for the blocks, if Spark runs on this machine alone."""
    driver_bytes: int = 0
    """A shuffle that leaves no more than this in `scratch` hands it all to the driver."""
    _kept: list[DataFrame] = field(default_factory=list)

    def stream(self, feeds: Sequence[Feed]) -> Blocks:
        return SparkBlocks(self, None, feeds=feeds)

    def shuffle(
        self,
        senders: Sequence[tuple[Feed, Sender]],
        receive: Receiver,
        outputs: Sequence[str],
        size: int,
    ) -> Mapping[str, Blocks]:
        wanted = self.spark.conf.get("spark.wakeline.partitions", None)
        waves = max(1, -(-size // (_INPUT_BYTES_A_TASK * self.cores)))
        # Input that the driver will get is not worth starting a second Python worker for.
        n_parts = int(wanted or (1 if 4 * size < self.driver_bytes else waves * self.cores))
        with self._folder_for_messages() as folder:
            send = partial(tasks.send, n_parts=n_parts, scratch=folder)
            sent = _union(
                feed.rows.mapInArrow(partial(send, read=feed.read, sender=sender), tasks.SENT)
                for feed, sender in senders
            )
            step = partial(tasks.receive, receiver=receive, scratch=self.scratch)
            cells = self.keep(sent.repartition(n_parts, "key").mapInArrow(step, tasks.RECEIVED))
            # Cells that only name files are small, so all of them are fetched.
            fetched = cells if self.scratch else cells.where(F.col("output") == outputs[0])
            found = self.fetch(fetched, [feed for feed, _ in senders])
        is_small = self.scratch and sum(map(len, map(content, found["block"]))) <= self.driver_bytes

        def output(name: str) -> Blocks:
            if name == outputs[0] or (is_small and not wanted):
                return LocalBlocks.of(*batches_in(found["block"][found["output"] == name]))
            own = cells.where(F.col("output") == name).select("block")
            return SparkBlocks(self, own, is_kept=True)

        return {name: output(name) for name in outputs}

    def fetch(self, frame: DataFrame, feeds: Sequence[Feed]) -> pd.DataFrame:
        """Bring a frame to the driver. `feeds` are those that computing it will scan."""
        has_short_rows = feeds and all(feed.has_short_rows for feed in feeds)
        unmeasured = self._batches_unmeasured() if has_short_rows else nullcontext()
        with explained(), warnings.catch_warnings(), unmeasured:
            # PySpark repeats any failure of the job as a warning, stack trace and all.
            warnings.filterwarnings("ignore", "toPandas attempted Arrow")
            try:
                return cast(pd.DataFrame, frame.toPandas())
            except Exception as error:
                if TOO_LARGE not in str(error):
                    raise
                return pd.DataFrame(frame.toLocalIterator(), columns=frame.columns)

    def blocks(self, frame: DataFrame) -> Blocks:
        """Any DataFrame's rows."""
        return self.stream([Feed(frame, iter)])

    def spread(self, batch: pa.RecordBatch) -> Blocks:
        n_parts = max(min(self.cores, len(batch)), 1)
        shares = (batch.take(np.arange(part, len(batch), n_parts)) for part in range(n_parts))
        cells = {"key": tasks.keys_of_parts(n_parts), "block": list(map(to_cell, shares))}
        frame = self.spark.createDataFrame(pd.DataFrame(cells), f"key int, {_BLOCK}")
        return SparkBlocks(self, frame.repartition(n_parts, "key").drop("key"))

    def frame(self, rows: Rows | pa.Table) -> DataFrame:
        """A result table as a DataFrame."""
        if isinstance(rows, pa.Table) or isinstance(rows.blocks, LocalBlocks):
            # As cells, since Spark 3.5 takes no Arrow table, and pandas would change its types.
            batches = to_table(rows).to_batches() or [pa.RecordBatch.from_pylist([], rows.schema)]
            cells = _cells(self.spark, "block", map(to_cell, batches))
            rows = Rows(SparkBlocks(self, cells), rows.schema)
        blocks = rows.blocks
        assert isinstance(blocks, SparkBlocks)
        step = partial(tasks.unwrap, steps=blocks.steps, schema=rows.schema)
        source = replace(blocks, steps=()).computed()
        return source.mapInArrow(step, from_arrow_schema(rows.schema))

    def outer_join(self, rows: Rows, other: DataFrame) -> Blocks:
        """One row for each `user_id` that either side has."""
        # Spark's 200 shuffle partitions would each become a Python task.
        return self.blocks(self.frame(rows).join(other, "user_id", "outer").coalesce(self.cores))

    def keep(self, frame: DataFrame) -> DataFrame:
        # The operating system's cache serves these large cells as fast as the JVM's heap would.
        self._kept.append(frame.persist(StorageLevel.DISK_ONLY))
        return frame

    def release(self, spare_last: bool = False) -> None:
        """Drop what `keep` stored."""
        for frame in self._kept[: -1 if spare_last else None]:
            frame.unpersist()
        self._kept.clear()

    def _folder_for_messages(self) -> AbstractContextManager[str | None]:
        """They are as large as the input, and of no use once received."""
        if self.scratch is None:
            return nullcontext()
        return TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True)

    @contextmanager
    def _batches_unmeasured(self) -> Iterator[None]:
        """Spark 4 measures an Arrow batch after every row, which doubles the cost of short rows."""
        limit = self.spark.conf.get(_BATCH_BYTES, None)
        self.spark.conf.set(_BATCH_BYTES, str(2**31 - 1))
        try:
            yield
        finally:
            if limit is None:
                self.spark.conf.unset(_BATCH_BYTES)
            else:
                self.spark.conf.set(_BATCH_BYTES, limit)


@dataclass(frozen=True)
class SparkBlocks(Blocks):
    backend: SparkBackend
    source: DataFrame | None
    """Cells; None if the batches come from `feeds`."""
    steps: tuple[Transform, ...] = ()
    is_kept: bool = False
    feeds: Sequence[Feed] = ()

    def map_tasks(self, transform: Transform) -> Blocks:
        return replace(self, steps=(*self.steps, transform), is_kept=False)

    def join(
        self, parts: Sequence[Any], step: Callable[[pa.RecordBatch, Any], pa.RecordBatch]
    ) -> Blocks:
        cells = _cells(self.backend.spark, "pickled", map(pickle.dumps, parts))
        pairs = self.computed().crossJoin(F.broadcast(cells))
        return SparkBlocks(self.backend, pairs.mapInPandas(partial(tasks.pair, step=step), _BLOCK))

    def keep(self) -> Blocks:
        if self.is_kept:
            return self
        kept = self.backend.keep(self.computed(self.backend.scratch))
        return SparkBlocks(self.backend, kept, is_kept=True)

    def spread(self, batch: pa.RecordBatch) -> Blocks:
        return self.backend.spread(batch)

    def batches(self) -> list[pa.RecordBatch]:
        return list(batches_in(self.backend.fetch(self.computed(), self.feeds)["block"]))

    def computed(self, scratch: str | None = None) -> DataFrame:
        """The cells that the steps give."""
        if self.source is None:
            scan = partial(tasks.scan, steps=self.steps, scratch=scratch)
            return _union(f.rows.mapInArrow(partial(scan, read=f.read), _BLOCK) for f in self.feeds)
        if not self.steps:
            return self.source
        return self.source.mapInPandas(
            partial(tasks.run, steps=self.steps, scratch=scratch), _BLOCK
        )


def count_cores(spark: SparkSession) -> int:
    """A Spark Connect session has no context to ask, but splits a range the same way."""
    if context := context_of(spark):
        return context.defaultParallelism
    return spark.range(100_000).select(F.spark_partition_id()).tail(1)[0][0] + 1


def _cells(spark: SparkSession, name: str, values: Iterable[bytes]) -> DataFrame:
    return spark.createDataFrame(pd.DataFrame({name: list(values)}), f"{name} binary")


def _union(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda first, second: first.union(second), frames)
