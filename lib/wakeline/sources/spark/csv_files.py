"""Delimited text, as programs and spreadsheets write it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.sources import sniffing
from wakeline.sources.csv_records import CORRUPT, csv_records
from wakeline.sources.sniffing import Dialect
from wakeline.sources.spark.columns import column_at
from wakeline.sources.spark.file_set import FileSet, look_at
from wakeline.sources.spark.frame_layout import FrameLayout
from wakeline.storage.files import Entry

_HEAD_BYTES = 16_384
_BLANK = " \t\r\ufeff"


def open_csv(files: FileSet) -> Iterator[FrameLayout]:
    """Each file is read by its own header, so files may differ in the order of their columns."""
    settings = files.settings
    given = settings.options.get("sep") or settings.options.get("delimiter")
    separator = str(given).replace("\\t", "\t") if given else None

    def sniff(file: Entry) -> tuple[Dialect | None, float]:
        text = sniffing.decode(files.head(file, _HEAD_BYTES), settings.encoding, file.path)
        return sniffing.sniff_table(text, files.has_columns, separator), sniffing.line_length(text)

    dialects, row_bytes = defaultdict(list), 0.0
    for file, (dialect, line_length) in look_at(files.files, sniff).items():
        if dialect:
            dialects[dialect].append(file)
            row_bytes = max(row_bytes, line_length)
    for dialect, members in dialects.items():
        yield replace(_read(replace(files, files=members), dialect), row_bytes=row_bytes)


def parser_options(dialect: Dialect) -> dict[str, str | bool]:
    return {
        "sep": dialect.separator,
        # Spark's own detection would take a line that ends otherwise for part of a field.
        "lineSep": dialect.line_end,
        "escape": dialect.escape,
        "header": not dialect.preamble,
        "multiLine": True,
        "ignoreLeadingWhiteSpace": dialect.spaced,
    }


def _read(files: FileSet, dialect: Dialect) -> FrameLayout:
    schema = T.StructType([T.StructField(n, T.StringType()) for n in (*dialect.names, CORRUPT)])
    frame = files.load(
        "csv",
        schema,
        encoding=files.settings.encoding,
        columnNameOfCorruptRecord=CORRUPT,
        **parser_options(dialect),
    )
    cells = [column_at((name,)) for name in dialect.names]
    last = cells[-1]
    without_return = F.when(last.endswith("\r"), F.left(last, F.length(last) - 1)).otherwise(last)
    frame = frame.withColumn(dialect.names[-1], without_return)
    # The first test spares nearly every row the second.
    frame = frame.where((cells[0] >= "!") | (F.btrim(F.concat_ws("", *cells), F.lit(_BLANK)) > ""))
    if dialect.preamble:
        blank = f"[{_BLANK}\n]"
        above = [re.sub(blank, "", "".join(row[: len(cells)])) for row in dialect.preamble]
        frame = frame.where(~F.regexp_replace(F.concat_ws("", *cells), blank, "").isin(above))
    decode = partial(csv_records, separator=dialect.separator, width=len(cells))
    layout = files.layout(frame, format="csv", separator=dialect.separator, decode=decode)
    return replace(layout, parsed=[*layout.paths, (CORRUPT,)])
