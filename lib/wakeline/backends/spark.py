"""Steps applied by Spark, through the DataFrame API alone.

A block travels as one binary cell in Arrow's stream format, so the JVM moves a few large values
and never looks inside. Consecutive steps are fused into one Pandas UDF.
"""

import io
import pickle
import re
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from wakeline.backends import tasks
from wakeline.backends.blocks import Blocks, Rows, Step
from wakeline.backends.spark_errors import TOO_LARGE, explained

_BLOCK = "block binary"
# Spark's estimate is of the input's size on disk; unpacked, a task holds about ten times as much.
_INPUT_BYTES_A_TASK = 24 * 2**20
_BYTES_AN_EVENT = 16
_UNITS = {"B": 0, "KiB": 10, "MiB": 20, "GiB": 30, "TiB": 40}


@dataclass
class SparkBackend:
    spark: SparkSession
    cores: int
    """How many tasks can run at once."""
    _kept: list[DataFrame] = field(default_factory=list)

    def pack(self, events: DataFrame, profiles: DataFrame | None, seed: int) -> Blocks:
        """Packed users, from one shuffle that brings each user's events and profile together."""
        wanted = self.spark.conf.get("spark.wakeline.partitions", None)
        waves = max(1, -(-_size_in_bytes(events) // (_INPUT_BYTES_A_TASK * self.cores)))
        n_parts = int(wanted) if wanted else waves * self.cores

        def scattered(frame: DataFrame, is_profile: bool) -> DataFrame:
            part = F.pmod(F.xxhash64("user_id"), F.lit(n_parts)).cast("int")
            step = partial(tasks.scatter, is_profile=is_profile)
            return frame.withColumn(tasks.PART, part).mapInArrow(step, tasks.PIECES)

        pieces = scattered(events, is_profile=False)
        no_profiles = None
        if profiles is not None:
            pieces = pieces.union(scattered(profiles, is_profile=True))
            no_profiles = to_arrow_schema(profiles.schema, timezone="UTC").empty_table()
        gather = partial(tasks.gather, no_profiles=no_profiles, seed=seed)
        return SparkBlocks(self, pieces.repartitionById(n_parts, "part").mapInArrow(gather, _BLOCK))

    def blocks(self, frame: DataFrame) -> Blocks:
        """Any DataFrame's rows."""
        return SparkBlocks(self, frame.mapInArrow(tasks.wrap, _BLOCK))

    def spread(self, batch: pa.RecordBatch) -> Blocks:
        n_parts = max(min(self.cores, len(batch)), 1)
        shares = (batch.take(np.arange(part, len(batch), n_parts)) for part in range(n_parts))
        cells = self.cells("block", [tasks.to_bytes(share) for share in shares])
        return SparkBlocks(self, cells.repartitionById(n_parts, "part").drop("part"))

    def frame(self, rows: Rows | pa.Table | DataFrame) -> DataFrame:
        """A result table as a DataFrame."""
        if not isinstance(rows, Rows | pa.Table):
            return rows
        schema = from_arrow_schema(rows.schema)
        if isinstance(rows, pa.Table):
            return self.spark.createDataFrame(rows, schema)
        blocks = rows.blocks
        assert isinstance(blocks, SparkBlocks)
        step = partial(tasks.unwrap, steps=blocks.steps, schema=rows.schema)
        return blocks.source.mapInArrow(step, schema)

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

    def cells(self, name: str, values: Sequence[bytes]) -> DataFrame:
        table = pa.table({"part": np.arange(len(values), dtype=np.int32), name: values})
        return self.spark.createDataFrame(table)


@dataclass(frozen=True)
class SparkBlocks(Blocks):
    backend: SparkBackend
    source: DataFrame
    steps: tuple[Step, ...] = ()

    def map(self, step: Step) -> Blocks:
        return replace(self, steps=(*self.steps, step))

    def join(
        self, parts: Sequence[Any], step: Callable[[pa.RecordBatch, Any], pa.RecordBatch]
    ) -> Blocks:
        small = self.backend.cells("pickled", [pickle.dumps(part) for part in parts]).drop("part")
        pairs = self._computed().crossJoin(F.broadcast(small))
        return SparkBlocks(self.backend, pairs.mapInPandas(partial(tasks.pair, step=step), _BLOCK))

    def keep(self) -> Blocks:
        return SparkBlocks(self.backend, self.backend.keep(self._computed()))

    def spread(self, batch: pa.RecordBatch) -> Blocks:
        return self.backend.spread(batch)

    def batches(self) -> list[pa.RecordBatch]:
        frame = self._computed()
        with explained():
            try:
                cells = [cell.as_buffer() for cell in frame.toArrow()["block"]]
            except Exception as error:
                if TOO_LARGE not in str(error):
                    raise
                cells = [row.block for row in frame.toLocalIterator()]
        return list(tasks.from_cells(cells))

    def _computed(self) -> DataFrame:
        if not self.steps:
            return self.source
        return self.source.mapInPandas(partial(tasks.run, steps=self.steps), _BLOCK)


def count_cores(spark: SparkSession) -> int:
    """A Spark Connect session has no context to ask, but splits a range the same way."""
    if hasattr(spark, "_jsc"):
        return spark.sparkContext.defaultParallelism
    return spark.range(100_000).select(F.spark_partition_id()).tail(1)[0][0] + 1


def _size_in_bytes(frame: DataFrame) -> int:
    """The size of the files behind a frame, or failing that an estimate from counting its rows."""
    with redirect_stdout(io.StringIO()) as plan:
        frame.explain("cost")
    leaves = re.findall(r"Relation.*sizeInBytes=([\d.]+) (\w+)", plan.getvalue())
    if leaves and all(unit in _UNITS for _, unit in leaves):
        return int(sum(float(number) * 2 ** _UNITS[unit] for number, unit in leaves))
    return frame.count() * _BYTES_AN_EVENT
