"""The binary cells in which Spark moves blocks and messages.

The JVM copies a cell many times over whenever it passes through, so cells are compressed. Where
the driver and the workers share a `scratch` folder, a cell only says where its content lies there.
"""

import json
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

_REFERENCE = b"["
"""Neither an Arrow stream nor a pickle begins like a JSON list."""
_ALIGNMENT = 64


class Writer:
    """Makes the cells of one task. One that is run again writes a new file."""

    def __init__(self, scratch: str | None = None) -> None:
        self._path = scratch and Path(scratch, secrets.token_hex(8))

    def block(self, batch: pa.RecordBatch) -> bytes:
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression=None if self._path else "zstd")
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write(batch)
        return self.cell(sink.getvalue())

    def cell(self, content: bytes | pa.Buffer) -> bytes:
        if not self._path:
            return bytes(content)
        with self._path.open("ab") as file:
            start = file.tell()
            file.writelines([content, bytes(-len(content) % _ALIGNMENT)])
        return json.dumps([str(self._path), start, len(content)]).encode()


def to_cell(batch: pa.RecordBatch) -> bytes:
    return Writer().block(batch)


def content(cell: Any) -> Any:
    """A file is mapped, so that only the columns and rows that are used are read."""
    if bytes(cell[:1]) != _REFERENCE:
        return cell
    path, start, size = json.loads(bytes(cell))
    with pa.memory_map(path) as file:
        file.seek(start)
        return file.read_buffer(size)


def batches_in(cells: Iterable[Any]) -> Iterator[pa.RecordBatch]:
    return filter(len, (batch for cell in cells for batch in pa.ipc.open_stream(content(cell))))
