"""Delimited text, as programs and spreadsheets write it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.sources import matching, rules, sniffing
from wakeline.sources.matching import Path
from wakeline.sources.sniffing import Dialect
from wakeline.sources.spark.batch import Batch
from wakeline.sources.spark.records import (
    CORRUPT,
    GARBLED,
    OURS,
    SWALLOWED,
    Records,
    any_of,
    column_at,
    with_record,
)

_HEAD_BYTES = 16_384
_BLANK = " \t\r\ufeff"


def open_csv(batch: Batch) -> Iterator[Records]:
    """Each file is read by its own header, so files may differ in the order of their columns."""
    settings = batch.settings

    def is_header(paths: list[Path]) -> bool:
        if batch.of_profiles:
            return bool(matching.find(matching.profile_user_names(settings), paths))
        return all(
            matching.find(matching.names_for(c, settings), paths) for c in rules.STANDARD[:2]
        )

    given = settings.options.get("sep") or settings.options.get("delimiter")
    separator = str(given).replace("\\t", "\t") if given else None
    dialects = defaultdict(list)
    for file in batch.files:
        text = sniffing.decode(
            batch.peeker.head(file.path, _HEAD_BYTES), settings.encoding, file.path
        )
        if dialect := sniffing.sniff_table(text, is_header, separator):
            dialects[dialect].append(file)
    for dialect, files in dialects.items():
        yield _read(replace(batch, files=files), dialect)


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


def _read(batch: Batch, dialect: Dialect) -> Records:
    schema = T.StructType([T.StructField(n, T.StringType()) for n in (*dialect.names, CORRUPT)])
    frame = batch.load(
        "csv",
        schema,
        encoding=batch.settings.encoding,
        columnNameOfCorruptRecord=CORRUPT,
        **parser_options(dialect),
    )
    cells = [column_at((name,)) for name in dialect.names]
    last = cells[-1]
    # A time with anything odd in it is rejected anyway, and searching it would cost the most.
    time = matching.find(
        matching.names_for("timestamp", batch.settings), [(n,) for n in dialect.names]
    )
    searched = [cell for name, cell in zip(dialect.names, cells, strict=True) if (name,) != time]
    broken = any_of([cell.contains("\n") for cell in searched])
    garbled = any_of([cell.contains("\ufffd") for cell in searched])
    without_return = F.when(last.endswith("\r"), F.left(last, F.length(last) - 1)).otherwise(last)
    frame = frame.withColumns(
        {
            dialect.names[-1]: without_return,
            SWALLOWED: F.when(
                broken | F.col(CORRUPT).isNotNull(), _swallowed_lines(cells, dialect)
            ),
            OURS + GARBLED: garbled,
        }
    )
    frame = with_record(frame)
    frame = frame.where(
        any_of([cells[0] >= "!", F.btrim(F.concat_ws("", *cells), F.lit(_BLANK)) > ""])
    )
    if dialect.preamble:
        blank = f"[{_BLANK}\n]"
        above = [re.sub(blank, "", "".join(row[: len(cells)])) for row in dialect.preamble]
        frame = frame.where(~F.regexp_replace(F.concat_ws("", *cells), blank, "").isin(above))
    faults = {
        rules.UNCLOSED_QUOTE: F.col(SWALLOWED) > 0,
        rules.MALFORMED: F.col(CORRUPT).isNotNull(),
    }
    remarks = {GARBLED: F.col(OURS + GARBLED)}
    return Records(frame, batch.origin, faults, remarks, "csv", dialect.separator, batch.lines)


def _swallowed_lines(cells: list[Column], dialect: Dialect) -> Column:
    """Lines inside a field that look like records: several, or those that end the file."""
    gap = f"\\x{{{ord(dialect.separator):x}}}"
    record = rf"\n(?=[^\n]*?\d{{4}})(?:[^{gap}\n]*+{gap}){{{len(cells) - 1}}}[^\n]*+"
    row = F.concat_ws("\0", *cells)
    lines = F.regexp_count(row, F.lit(record))
    return F.when((lines >= 3) | row.rlike(record + r"\n\z"), lines)
