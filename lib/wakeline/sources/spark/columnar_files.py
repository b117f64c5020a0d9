"""Parquet and ORC."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from wakeline.backends.spark_errors import explained
from wakeline.sources.spark.columns import quoted
from wakeline.sources.spark.file_set import FileSet, look_at
from wakeline.sources.spark.frame_layout import FrameLayout
from wakeline.storage.files import Entry


def open_columnar(files: FileSet, format: str) -> list[FrameLayout]:
    with explained(f"Cannot read {files.origin} as {format}"):
        try:
            return [_read(files, format)]
        except (Py4JJavaError, PySparkException):
            if format != "parquet" or len(files.files) == 1:
                raise
        # Spark merges files with different columns, but not with different types for a column.
        alike = defaultdict(list)
        schemas = look_at(files.files, lambda file: _footer(files, file).schema_arrow)
        for file, schema in schemas.items():
            alike[schema.remove_metadata()].append(file)
        return [_read(replace(files, files=members), format) for members in alike.values()]


def _read(files: FileSet, format: str) -> FrameLayout:
    frame = files.load(format, mergeSchema=len(files.files) > 1)
    numbers = {name for name, type in frame.dtypes if type == "bigint"}
    if format == "parquet" and numbers:
        # Spark presents timestamps in nanoseconds as plain numbers.
        for field in _footer(files, files.files[0]).schema_arrow:
            if field.name in numbers and pa.types.is_timestamp(field.type):
                time = F.expr(f"timestamp_micros({quoted((field.name,))} DIV 1000)")
                frame = frame.withColumn(
                    field.name, time if field.type.tz else time.cast("timestamp_ntz")
                )
    return files.layout(frame, row_bytes=_row_bytes(files) if format == "parquet" else None)


def _row_bytes(files: FileSet) -> float | None:
    """In the largest file, uncompressed; None if only Spark can read it, as when encrypted."""
    with suppress(OSError):
        metadata = _footer(files, max(files.files, key=lambda file: file.size)).metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return max((g.total_byte_size / g.num_rows for g in groups if g.num_rows), default=None)
    return None


def _footer(files: FileSet, file: Entry) -> pq.ParquetFile:
    """A Parquet file ends with its metadata, the length of that, and four letters."""
    length = int.from_bytes(files.storage.read(file.path, 4, max(file.size - 8, 0)), "little")
    footer = files.storage.read(file.path, start=max(file.size - 12 - length, 0))
    try:
        return pq.ParquetFile(pa.BufferReader(footer))
    except pa.ArrowInvalid:
        raise OSError(f"{file.path} is damaged.") from None
