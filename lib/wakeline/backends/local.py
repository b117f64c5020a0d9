"""Steps called directly, with no JVM."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from wakeline.backends.blocks import Blocks, Feed, Receiver, Rows, Sender, Step, Transform, apply

_KEPT_BYTES = 256 * 2**20
_ROWS_A_THREAD = 400


class LocalBlocks(Blocks):
    def __init__(
        self, produce: Callable[[], Iterable[pa.RecordBatch]], is_kept: bool = False
    ) -> None:
        self._produce, self._is_kept = produce, is_kept

    @classmethod
    def of(cls, *batches: pa.RecordBatch) -> "LocalBlocks":
        return cls(lambda: filter(len, batches), is_kept=True)

    def map_on_all_cores(self, step: Step) -> Blocks:
        return self.map(partial(_in_threads, step))

    def map_tasks(self, transform: Transform) -> Blocks:
        return LocalBlocks(lambda: transform(self._produce()))

    def join(
        self, parts: Sequence[Any], step: Callable[[pa.RecordBatch, Any], pa.RecordBatch]
    ) -> Blocks:
        return self.map(lambda batch: (step(batch, part) for part in parts))

    def keep(self) -> Blocks:
        return self if self._is_kept else LocalBlocks(_Kept(self).read, is_kept=True)

    def spread(self, batch: pa.RecordBatch) -> Blocks:
        return LocalBlocks.of(batch)

    def batches(self) -> list[pa.RecordBatch]:
        return list(self)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return iter(self._produce())


def _in_threads(step: Step, batch: pa.RecordBatch) -> Iterable[pa.RecordBatch]:
    """The threads divide one batch, so they need no more memory than one would."""
    count = min(pa.cpu_count(), len(batch) // _ROWS_A_THREAD)
    if count < 2:
        return apply(step, [batch])
    size = -(-len(batch) // count)
    # Each thread's matrix products would otherwise start threads of their own.
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        parts = (batch.slice(start, size) for start in range(0, len(batch), size))
        return chain(*pool.map(lambda part: list(apply(step, [part])), parts))


class _Kept:
    """Batches computed once. Beyond `_KEPT_BYTES` they wait in files, which go with this object."""

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._batches = batches

    def read(self) -> Iterator[pa.RecordBatch]:
        for stored in self._stored:
            if isinstance(stored, str):
                with pa.OSFile(stored) as file:
                    stored = pa.ipc.open_stream(file).read_next_batch()
            yield stored

    @cached_property
    def _stored(self) -> list[pa.RecordBatch | str]:
        stored: list[pa.RecordBatch | str] = []
        size = 0
        for batch in self._batches:
            size += batch.nbytes
            stored.append(batch if size <= _KEPT_BYTES else self._written(batch, len(stored)))
        return stored

    def _written(self, batch: pa.RecordBatch, number: int) -> str:
        path, options = f"{self._folder.name}/{number}", pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(path, batch.schema, options=options) as writer:
            writer.write(batch)
        return path

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="wakeline-")


class LocalBackend:
    """See `blocks.Backend`. There is one task, and one part."""

    def stream(self, feeds: Sequence[Feed]) -> Blocks:
        return LocalBlocks(lambda: (b for feed in feeds for b in feed.read(feed.rows) if len(b)))

    def shuffle(
        self,
        senders: Sequence[tuple[Feed, Sender]],
        receive: Receiver,
        outputs: Sequence[str],
        size: int,
    ) -> Mapping[str, Blocks]:
        messages = [m for feed, send in senders for _, m in send(feed.read(feed.rows), 1, 0)]
        received = list(receive(messages))
        return {name: LocalBlocks.of(*(b for n, b in received if n == name)) for name in outputs}


def to_table(rows: Rows | pa.Table) -> pa.Table:
    """A result table in this process's memory."""
    if isinstance(rows, pa.Table):
        return rows
    return pa.Table.from_batches(pieces(rows), rows.schema)


def pieces(rows: Rows) -> Iterator[pa.RecordBatch]:
    """The batches of a result table, computed one by one if they lie in this process."""
    batches = rows.blocks if isinstance(rows.blocks, LocalBlocks) else rows.blocks.batches()
    return (batch.select(rows.schema.names).cast(rows.schema) for batch in batches)
