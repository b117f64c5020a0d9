"""Steps called directly, with no JVM."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from wakeline.backends.blocks import Blocks, Rows, Step, apply


class LocalBlocks(Blocks):
    def __init__(self, produce: Callable[[], Iterable[pa.RecordBatch]]) -> None:
        self._produce = produce

    @classmethod
    def of(cls, *batches: pa.RecordBatch) -> "LocalBlocks":
        return cls(lambda: filter(len, batches))

    def map(self, step: Step) -> Blocks:
        return LocalBlocks(lambda: apply(step, self._produce()))

    def join(
        self, parts: Sequence[Any], step: Callable[[pa.RecordBatch, Any], pa.RecordBatch]
    ) -> Blocks:
        return self.map(lambda batch: (step(batch, part) for part in parts))

    def keep(self) -> Blocks:
        return LocalBlocks(cache(self.batches))

    def spread(self, batch: pa.RecordBatch) -> Blocks:
        return LocalBlocks.of(batch)

    def batches(self) -> list[pa.RecordBatch]:
        return list(self._produce())


def to_table(rows: Rows | pa.Table) -> pa.Table:
    """A result table in this process's memory."""
    if isinstance(rows, pa.Table):
        return rows
    batches = (b.select(rows.schema.names).cast(rows.schema) for b in rows.blocks.batches())
    return pa.Table.from_batches(batches, rows.schema)
