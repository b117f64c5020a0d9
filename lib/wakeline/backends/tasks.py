"""What runs inside Spark's Python workers: blocks in and out of cells, and the shuffle."""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import TaskContext

from wakeline.backends.blocks import Receiver, Sender, Transform
from wakeline.backends.cells import Writer, batches_in, content

SENT = "key int, message binary"
RECEIVED = "output string, block binary"


def run(
    frames: Iterable[pd.DataFrame], steps: Sequence[Transform], scratch: str | None
) -> Iterator[pd.DataFrame]:
    cells = (cell for frame in frames for cell in frame["block"])
    return _in_cells(_through(steps, batches_in(cells)), scratch)


def pair(
    frames: Iterable[pd.DataFrame], step: Callable[[pa.RecordBatch, Any], pa.RecordBatch]
) -> Iterator[pd.DataFrame]:
    return _in_cells(
        step(batch, pickle.loads(pickled))
        for frame in frames
        for cell, pickled in zip(frame["block"], frame["pickled"], strict=True)
        for batch in batches_in([cell])
    )


def scan(
    rows: Iterable[pa.RecordBatch], read: Transform, steps: Sequence[Transform], scratch: str | None
) -> Iterator[pa.RecordBatch]:
    cells = map(Writer(scratch).block, _through(steps, filter(len, read(rows))))
    return (pa.record_batch({"block": [cell]}) for cell in cells)


def unwrap(
    batches: Iterable[pa.RecordBatch], steps: Sequence[Transform], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    cells = (cell.as_buffer() for batch in batches for cell in batch["block"])
    return (b.select(schema.names).cast(schema) for b in _through(steps, batches_in(cells)))


def send(
    rows: Iterable[pa.RecordBatch],
    read: Transform,
    sender: Sender,
    n_parts: int,
    scratch: str | None,
) -> Iterator[pa.RecordBatch]:
    """Spark shuffles a few large messages far faster than many rows, and compresses them itself."""
    gc.freeze()
    keys, context, writer = keys_of_parts(n_parts), TaskContext.get(), Writer(scratch)
    for part, message in sender(read(rows), n_parts, context.partitionId() if context else 0):
        cell = writer.cell(pickle.dumps(message, 5))
        yield pa.record_batch({"key": keys[part : part + 1], "message": [cell]})


def receive(
    rows: Iterable[pa.RecordBatch], receiver: Receiver, scratch: str | None
) -> Iterator[pa.RecordBatch]:
    cells = (cell.as_buffer() for batch in rows for cell in batch["message"])
    messages, writer = [pickle.loads(content(cell)) for cell in cells], Writer(scratch)
    for output, batch in receiver(messages):
        yield pa.record_batch({"output": [output], "block": [writer.block(batch)]})


def keys_of_parts(n_parts: int) -> np.ndarray:
    """For each part, an int32 that `repartition(n_parts, key)` sends there.

    Spark takes the key's 32-bit MurmurHash3 with seed 42, which its bucketed tables keep fixed.
    Were that to change, some parts would share a task, and results would stay the same.
    """

    def rotated(bits: np.ndarray, by: int) -> np.ndarray:
        return bits << by | bits >> (32 - by)

    keys = np.arange(50 * n_parts, dtype=np.uint32)
    bits = rotated(rotated(keys * 0xCC9E2D51, 15) * 0x1B873593 ^ 42, 13) * 5 + 0xE6546B64 ^ 4
    bits = (bits ^ bits >> 16) * 0x85EBCA6B
    bits = (bits ^ bits >> 13) * 0xC2B2AE35
    parts = (bits ^ bits >> 16).view(np.int32) % n_parts
    return np.unique(parts, return_index=True)[1].astype(np.int32)


def _through(
    steps: Sequence[Transform], batches: Iterable[pa.RecordBatch]
) -> Iterable[pa.RecordBatch]:
    # PySpark collects garbage after every task; this spares it the libraries loaded so far.
    gc.freeze()
    for step in steps:
        batches = step(batches)
    return batches


def _in_cells(
    batches: Iterable[pa.RecordBatch], scratch: str | None = None
) -> Iterator[pd.DataFrame]:
    return (pd.DataFrame({"block": [cell]}) for cell in map(Writer(scratch).block, batches))
