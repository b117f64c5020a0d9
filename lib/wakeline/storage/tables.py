"""A run's tables as folders of Parquet files, written and read in this process."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wakeline.backends.blocks import Blocks, Rows
from wakeline.backends.local import LocalBlocks, pieces, to_table
from wakeline.columns import chunks
from wakeline.storage.files import Files, LocalFiles

_PART_BYTES = 64 * 2**20


class Tables(Protocol):
    """The tables that grow with the users, which stay with whoever holds the users."""

    @property
    def files(self) -> Files: ...

    def require_shared(self, folder: str) -> None:
        """Refuse a folder that the driver has made, unless those who write tables see it too."""

    def write(self, folder: str, rows: Rows) -> None: ...

    def read(self, folder: str, columns: list[str]) -> Blocks: ...

    def outer_join(self, folder: str, renamed: Mapping[str, str], rows: Rows) -> Blocks:
        """One row for each `user_id` in either, with these columns of the stored table."""


@dataclass(frozen=True)
class LocalTables:
    files: Files = field(default_factory=LocalFiles)

    def require_shared(self, folder: str) -> None:
        pass

    def write(self, folder: str, rows: Rows) -> None:
        write_table(self.files, folder, rows.schema.empty_table())
        write_parts(self.files, folder, rows)

    def read(self, folder: str, columns: list[str]) -> Blocks:
        return LocalBlocks.of(*read_table(folder, columns).to_batches())

    def outer_join(self, folder: str, renamed: Mapping[str, str], rows: Rows) -> Blocks:
        stored = read_table(folder, ["user_id", *renamed]).rename_columns(dict(renamed))
        # Arrow joins no lists, so the ids are joined alone and the other columns looked up.
        tables = to_table(rows), stored
        ids = pa.chunked_array(
            [c for table in tables for c in table["user_id"].chunks], pa.string()
        )
        joined = pa.table({"user_id": ids.unique()})
        for table in tables:
            found = table.take(pc.index_in(joined["user_id"], table["user_id"]))
            for name in found.drop_columns("user_id").column_names:
                joined = joined.append_column(name, found[name])
        return LocalBlocks.of(*joined.combine_chunks().to_batches())


def write_parts(files: Files, folder: str, rows: Rows, prefix: str = "") -> None:
    """One file at a time, so that a table need not fit in memory."""
    for number, batch in enumerate(chunks(pieces(rows), _PART_BYTES)):
        write_table(files, folder, pa.table(batch), f"{prefix}{number:05d}")


def write_table(files: Files, folder: str, table: pa.Table, part: str = "00000") -> None:
    pq.write_table(table, sink := pa.BufferOutputStream())
    files.write(f"{folder}/part-{part}.parquet", sink.getvalue().to_pybytes())


def read_table(local_folder: str, columns: list[str] | None = None, **equal: object) -> pa.Table:
    """Only the rows in which the named columns have these values are read."""
    filters = [(column, "=", value) for column, value in equal.items()] or None
    return pq.read_table(local_folder, columns=columns, filters=filters, partitioning=None)
