"""The seam between the pipeline and whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.columns import as_lists, chunks, concatenate
from wakeline.hashing import unit_interval

Step = Callable[[pa.RecordBatch], pa.RecordBatch | Iterable[pa.RecordBatch]]
Reduction = Callable[[pa.RecordBatch], pa.RecordBatch | None]
Transform = Callable[[Iterable[Any]], Iterable[pa.RecordBatch]]

_PENDING_BYTES = 32 * 2**20


class Blocks(ABC):
    """Record batches, computed when they are needed.

    How rows fall into batches differs from run to run, so a step must treat each row on its own.
    A step is never given an empty batch; it may return one batch or yield several.
    """

    def map(self, step: Step) -> "Blocks":
        """Apply `step` to every batch."""
        return self.map_tasks(partial(apply, step))

    def map_on_all_cores(self, step: Step) -> "Blocks":
        """Likewise, for a slow step that threads can share. Spark uses all cores in any case."""
        return self.map(step)

    @abstractmethod
    def map_tasks(self, transform: Transform) -> "Blocks":
        """Apply `transform` to the batches of each task together. It must yield no empty one."""

    @abstractmethod
    def join(
        self, parts: Sequence[Any], step: Callable[[pa.RecordBatch, Any], pa.RecordBatch]
    ) -> "Blocks":
        """Apply `step` to every pair of a batch and one of `parts`, which go to every worker."""

    @abstractmethod
    def keep(self) -> "Blocks":
        """The same batches, computed once however often they are used."""

    @abstractmethod
    def spread(self, batch: pa.RecordBatch) -> "Blocks":
        """The rows of a batch on the driver, divided among the workers that hold these blocks."""

    @abstractmethod
    def batches(self) -> list[pa.RecordBatch]:
        """Bring every batch that has rows to the driver, in no particular order."""

    def collect(self, *order: str) -> pa.RecordBatch | None:
        """All rows, sorted by these columns; None if there are none."""
        batches = self.batches()
        return concatenate(batches).sort_by([(n, "ascending") for n in order]) if batches else None

    def gather(self, steps: Mapping[str, Reduction]) -> dict[str, pa.RecordBatch]:
        """The rows that each step gives, in no particular order, from a single pass.

        A step that gives None for every batch is left out.
        """
        parts = self.map(partial(_side_by_side, steps=steps)).batches()
        if not parts:
            return {}
        table = pa.Table.from_batches(parts)
        return {
            name: pa.RecordBatch.from_struct_array(pc.list_flatten(table[name]).combine_chunks())
            for name in table.column_names
        }

    def sample(self, size: int, among: int) -> pa.RecordBatch | None:
        """The `size` rows with the smallest `hash`, in order, when there are `among` in all."""
        rows = self.map(partial(likely_sampled, size=size, among=among)).collect("hash")
        return None if rows is None else rows.slice(0, size)

    def sum(self, *keys: str) -> pa.RecordBatch | None:
        """Totals of every other column for each key, sorted by key; None if there are no rows.

        Only integer sums are the same to the last digit under any partitioning.
        """
        batches = self.map_tasks(partial(_task_totals, keys=keys)).batches()
        return totals(concatenate(batches), keys) if batches else None


@dataclass(frozen=True)
class Rows:
    """A result table that stays where it was computed. Each batch is cast to `schema`."""

    blocks: Blocks
    schema: pa.Schema


Sender = Callable[[Iterable[pa.RecordBatch], int, int], Iterable[tuple[int, Any]]]
"""From a task's batches, the number of parts and the task's number, to (part, message) pairs."""
Receiver = Callable[[Sequence[Any]], Iterable[tuple[str, pa.RecordBatch]]]
"""From all the messages to one part, in any order, to (output, batch) pairs."""


@dataclass(frozen=True)
class Feed:
    """Rows that a backend can scan, and what turns those of one task into batches."""

    rows: Any
    """A Spark DataFrame, or in this process any iterable."""
    read: Transform
    has_short_rows: bool = False


class Backend(Protocol):
    """Where blocks come from."""

    def stream(self, feeds: Sequence[Feed]) -> Blocks:
        """The batches of all the feeds."""

    def shuffle(
        self,
        senders: Sequence[tuple[Feed, Sender]],
        receive: Receiver,
        outputs: Sequence[str],
        size: int,
    ) -> Mapping[str, Blocks]:
        """Run at once, and keep the outputs; the first comes to the driver.

        `size` is that of the stored input in bytes, from which the number of parts follows.
        """


def apply(step: Step, batches: Iterable[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
    for batch in batches:
        result = step(batch)
        yield from filter(len, [result] if isinstance(result, pa.RecordBatch) else result)


def _side_by_side(batch: pa.RecordBatch, steps: Mapping[str, Reduction]) -> pa.RecordBatch:
    """One row, in which each step's result is a list."""
    results = {name: step(batch) for name, step in steps.items()}
    return pa.record_batch(
        {
            name: as_lists(np.array([0, len(rows)]), rows.to_struct_array())
            for name, rows in results.items()
            if rows is not None
        }
    )


def one_each(users: pa.RecordBatch, keys: Sequence[str]) -> pa.RecordBatch:
    """The `keys` beside a column `users` of ones, so that `Blocks.sum` counts rows."""
    return users.select(keys).append_column("users", pa.array(np.ones(len(users), np.int64)))


def likely_sampled(batch: pa.RecordBatch, size: int, among: int) -> pa.RecordBatch:
    """A few more rows than the smallest `size` hashes of `among`: six standard deviations more."""
    share = (size + 6 * np.sqrt(size) + 20) / max(among, 1)
    return batch.filter(unit_interval(batch["hash"].to_numpy()) < share)


def _task_totals(batches: Iterable[pa.RecordBatch], keys: Sequence[str]) -> list[pa.RecordBatch]:
    """One batch at most, so that the driver gets each key once a task."""
    so_far: list[pa.RecordBatch] = []
    for chunk in chunks(batches, _PENDING_BYTES):
        so_far = [totals(concatenate([*so_far, chunk]), keys)]
    return so_far


def totals(batch: pa.RecordBatch, keys: Sequence[str]) -> pa.RecordBatch:
    values = [name for name in batch.schema.names if name not in keys]
    groups = pa.table(batch).group_by(list(keys), use_threads=False)
    summed = groups.aggregate([(name, "sum") for name in values])
    result = pa.record_batch(
        {name: summed[name if name in keys else f"{name}_sum"].combine_chunks()
         for name in batch.schema.names}
    )  # fmt: skip
    return result.sort_by([(key, "ascending") for key in keys]) if keys else result
