"""Applying a platform's declaration to its records."""

import re
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.errors import WakelineError
from wakeline.sources import matching
from wakeline.sources.platforms import Platform
from wakeline.sources.sniffing import ITEMS, Shape
from wakeline.sources.spark.json_files import merged, shape_with
from wakeline.sources.spark.records import CORRUPT, OURS, RECORD, Records, column_at, quoted

_FIELD = re.compile(r"\$([A-Za-z](?:\w|\[\]|\.(?=\w))*)")
_PAGE, _ITEM = "page", f"{OURS}item"
_MARKUP = {
    "html": [
        (r"(?i)</?(?:p|br|div|li|tr|td|th|h\d|hr|pre|blockquote)\b[^<>]*>", " "),
        (r"</?[a-zA-Z][^<>]*>|<!--[^<>]*-->", ""),
    ],
    "markdown": [
        (r"!?\[([^\[\]]*)\]\([^()\s]*(?:\([^()\s]*\)[^()\s]*)?\)?", "$1"),
        (r"(?m)^[ \t]*(?:>+|# |#{2,6})", ""),
        (r"(?<!\\)(?:\*{2,3}|~~|`+|(?<!\S)\*(?=\w)|(?<=\w)\*(?!\w))", ""),
        (r"\\(\p{Punct})", "$1"),
    ],
}


def shape_of(platform: Platform) -> Shape:
    """The fields to read from a line, which is either a record or a page of them."""
    fields = _fields(platform)
    return merged(fields.pop(_PAGE, {}), fields, {key: {} for key in platform.pages})


def declare(records: Records, platform: Platform) -> Records:
    frame = records.frame
    if records.format != "json" and any(ITEMS in sql for sql in platform.events.values()):
        raise WakelineError(
            f"This --source reads the platform's JSON, which {records.origin} is not. Leave it "
            "out, and name the columns with input.columns."
        )
    if records.format == "json" and platform.pages:
        frame = _unpaged(frame, platform)

    def resolved(found: re.Match[str]) -> str:
        path = _path(found[1])
        path = path[1:] if path[0] == _PAGE else path
        if records.format == "json":
            return _access(path)
        column = matching.find([".".join(path)], records.paths)
        return f"CAST({quoted(column) if column else 'NULL'} AS STRING)"

    values: dict[str, Column] = {}

    def computed(kind: str, declared: dict[str, str]) -> dict[str, str]:
        """Standard columns will replace the record's own of the same name, so compute it now."""
        names = {name: f"{OURS}{kind}_{place}" for place, name in enumerate(declared)}
        values.update({names[n]: F.expr(_FIELD.sub(resolved, sql)) for n, sql in declared.items()})
        return names

    events = platform.events
    if records.format != "json":
        present = [
            n for n, sql in events.items() if "`" in _FIELD.sub(resolved, sql) or n == "label"
        ]
        events = {name: events[name] for name in present}
        if not {"user_id", "timestamp"} <= events.keys():
            raise WakelineError(
                f"{records.origin} is not the export that --source names. Its columns are: "
                f"{', '.join('.'.join(path) for path in records.paths[:40])}."
            )
    columns = computed("event", events)
    filters, remarks = computed("filter", platform.filters), computed("remark", platform.remarks)
    profile = computed("profile", platform.profile)
    frame = frame.withColumns(values)
    if text := columns.get("text"):
        frame = frame.withColumn(text, _plain(F.col(text), platform))
    return replace(
        records,
        frame=frame,
        faults={**records.faults, **{reason: F.col(name) for reason, name in filters.items()}},
        remarks={**records.remarks, **{remark: F.col(name) for remark, name in remarks.items()}},
        declared={column: (name,) for column, name in columns.items()},
        profile=profile,
    )


def _path(field: str) -> list[str]:
    return re.findall(r"\w+|\[\]", field)


def _fields(platform: Platform) -> Shape:
    parts = (platform.events, platform.profile, platform.filters, platform.remarks)
    sql = " ".join(value for part in parts for value in part.values())
    return merged(*(shape_with(_path(field)) for field in _FIELD.findall(sql)))


def _access(path: list[str], within: str = "") -> str:
    """SQL for a field, going through every item of the lists on the way."""
    if ITEMS not in path:
        return within + quoted(tuple(path))
    cut, item = path.index(ITEMS), f"item{len(path)}"
    inner = _access(path[cut + 1 :], f"{item}.")
    return f"transform({_access(path[:cut], within)}, {item} -> {inner})"


def _unpaged(frame: DataFrame, platform: Platform) -> DataFrame:
    """One row for each record, whether it came alone or in a page."""
    context = {*_fields(platform).get(_PAGE, {}), *platform.pages}
    own = [f for f in frame.schema if f.name not in context and not f.name.startswith(OURS)]
    page = F.coalesce(*(column_at((key,)) for key in platform.pages))
    items = F.from_json(page, T.ArrayType(T.StructType(own)))
    rows = frame.select("*", F.explode_outer(items).alias(_ITEM))
    item = F.col(_ITEM)
    fields = {f.name: F.coalesce(item[f.name], column_at((f.name,))) for f in own}
    return rows.withColumns(fields | {RECORD: F.coalesce(CORRUPT, F.to_json(item), RECORD)})


def _plain(text: Column, platform: Platform) -> Column:
    for kind in platform.markup:
        if kind == "entities":
            text = F.replace(F.coalesce(text, F.lit("")), F.lit("&apos;"), F.lit("'"))
            unescape = F.lit("org.apache.commons.text.StringEscapeUtils"), F.lit("unescapeHtml4")
            text = F.coalesce(F.try_reflect(*unescape, text), text)
        for pattern, replacement in _MARKUP.get(kind, ()):
            text = F.regexp_replace(text, pattern, replacement)
    return F.trim(F.regexp_replace(text, r"[\s\u00a0\u200b\ufeff]+", " "))
