"""Parquet and ORC."""

import re
from collections import defaultdict
from dataclasses import replace

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from wakeline.sources.spark.batch import Batch
from wakeline.sources.spark.records import Records, explained, quoted, with_record


def open_columnar(batch: Batch, format: str) -> list[Records]:
    with explained(f"Cannot read {batch.origin} as {format}"):
        try:
            return [_read(batch, format)]
        except (Py4JJavaError, PySparkException):
            if format != "parquet" or len(batch.files) == 1:
                raise
        # Spark merges files with different columns, but not with different types for a column.
        alike = defaultdict(list)
        for file in batch.files:
            alike[batch.peeker.parquet_schema(file.path)].append(file)
        return [_read(replace(batch, files=files), format) for files in alike.values()]


def _read(batch: Batch, format: str) -> Records:
    frame = batch.load(format, mergeSchema=len(batch.files) > 1)
    if format == "parquet" and "bigint" in dict(frame.dtypes).values():
        # Spark presents timestamps in nanoseconds as plain numbers.
        schema = batch.peeker.parquet_schema(batch.files[0].path)
        for name in re.findall(r"(?m)^  \w+ int64 (.+) \(TIMESTAMP\(NANOS", schema):
            frame = frame.withColumn(name, F.expr(f"timestamp_micros({quoted((name,))} DIV 1000)"))
    return Records(with_record(frame), batch.origin)
