"""JSON Lines and JSON arrays.

Spark would read every record once more to infer a schema. Here the keys come from the first
records instead, and every value is read as text, so that no record fails for its types.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.sources import matching, partitions, rules, sniffing
from wakeline.sources.sniffing import ITEMS, Shape
from wakeline.sources.spark.batch import Batch, spread
from wakeline.sources.spark.records import (
    CORRUPT,
    LATE,
    OURS,
    Records,
    column_at,
    current_file,
    leaves,
    with_record,
)
from wakeline.storage.files import Entry

_HEAD_BYTES = (262_144, 16_000_000)
_SAMPLED_FILES = 24


@dataclass(frozen=True)
class _Head:
    records: list[Any]
    is_document: bool
    is_whole: bool


def open_json(batch: Batch, declared: Shape) -> Iterator[Records]:
    """`declared` has the fields that a platform's declaration uses."""
    heads = {f: _head(batch, f) for f in spread(batch.files, _SAMPLED_FILES)}
    if any(head.is_document for head in heads.values()):
        heads = {file: heads.get(file) or _head(batch, file) for file in batch.files}
    documents = {file for file, head in heads.items() if head.is_document}
    seen = sniffing.shape_of([record for head in heads.values() for record in head.records])
    complete = len(heads) == len(batch.files) and all(head.is_whole for head in heads.values())
    for files in filter(None, (documents, set(batch.files) - documents)):
        part, is_document = replace(batch, files=sorted(files)), files is documents
        unseen: list[str] = []
        if not complete and batch.of_profiles:
            inferred = part.load("json", multiLine=is_document).drop("_corrupt_record").schema
            seen = merged(seen, *(shape_with(path) for path, _ in leaves(inferred)))
        elif not complete and not declared:
            seen, unseen = _with_unseen(seen, batch)
        records = _read(part, seen, declared, unseen, is_document)
        looked_at = complete or is_document
        yield records if looked_at else replace(records, verify=partial(_require_one_a_line, part))


def shape_with(path: Sequence[str]) -> Shape:
    return {path[0]: shape_with(path[1:])} if path else {}


def merged(*shapes: Shape) -> Shape:
    """Where two disagree on a key's case, or on whether it holds a list, the first decides."""
    names: dict[str, str] = {}
    children = defaultdict(list)
    for shape in shapes:
        for name, child in shape.items():
            if not names or (name == ITEMS) == (ITEMS in names):
                children[names.setdefault(name.lower(), name)].append(child)
    return {name: merged(*alike) for name, alike in children.items()}


def type_of(shape: Shape) -> Any:
    if ITEMS in shape:
        return T.ArrayType(type_of(shape[ITEMS]))
    fields = [T.StructField(name, type_of(child)) for name, child in shape.items()]
    return T.StructType(fields) if fields else T.StringType()


def _head(batch: Batch, file: Entry) -> _Head:
    encoding = batch.settings.encoding
    for size in _HEAD_BYTES:
        start = batch.peeker.head(file.path, size)
        # Bad bytes make a record malformed, and those are looked into when they are counted.
        text = sniffing.decode(start, encoding, file.path, errors="replace")
        records, is_document = sniffing.sniff_json(text, len(start) < size, file.path)
        if records or len(start) < size:
            break
    return _Head(records, is_document, len(start) < size)


def _with_unseen(seen: Shape, batch: Batch) -> tuple[Shape, list[str]]:
    """Add the columns that the settings name, and find standard ones that may yet turn up."""
    settings = batch.settings
    paths = [path for path, _ in leaves(type_of(seen))] if seen else []
    paths += [(key,) for key in partitions.split_base(batch.files[0].path)[1]]
    lacking = [
        c for c in rules.OPTIONAL if not matching.find(matching.names_for(c, settings), paths)
    ]
    chosen = {column: getattr(settings.columns, column) for column in lacking}
    seen = merged(seen, *(shape_with(name.split(".")) for name in chosen.values() if name))
    taken = set(map(str.lower, seen))
    return seen, [column for column in lacking if chosen[column] is None and column not in taken]


def _read(
    batch: Batch, seen: Shape, declared: Shape, unseen: list[str], is_document: bool
) -> Records:
    # Other objects stay text until they are used, so that an odd one cannot spoil its record.
    ours = set(map(str.lower, declared))
    lazy = {name: shape for name, shape in seen.items() if shape and name.lower() not in ours}
    asks = batch.settings.where or batch.settings.lookup or batch.settings.columns.model_fields_set
    shape = merged(declared, seen if asks or not declared else {})
    shape |= {name: {} for name in (*(lazy.keys() & shape.keys()), *unseen, CORRUPT)}
    frame = _parsed(batch, type_of(shape), is_document)
    frame = frame.withColumnsRenamed({name: OURS + LATE + name for name in unseen})
    frame = with_record(frame)
    frame = frame.withColumns(
        {n: F.from_json(column_at((n,)), type_of(s)) for n, s in lazy.items() if n in shape}
    )
    return Records(
        frame,
        batch.origin,
        {rules.MALFORMED: F.col(CORRUPT).isNotNull()},
        {LATE + name: F.col(OURS + LATE + name).isNotNull() for name in unseen},
        format="json",
        lines=batch.lines,
    )


def _require_one_a_line(batch: Batch) -> None:
    """Spark keeps only the first of two records on a line, which joining files easily makes."""
    if (lines := batch.lines()) is not None:
        crowded = lines.where(
            "(contains(value, '}{') OR contains(value, '} {')) "
            "AND json_array_length('[' || value || ']') IS NULL "
            "AND get_json_object(value, '$') IS NOT NULL"
        )
        if file := crowded.select(current_file().alias("file")).agg(F.min("file")).collect()[0][0]:
            raise sniffing.not_one_a_line(file)


def _parsed(batch: Batch, schema: T.StructType, is_document: bool) -> DataFrame:
    encoding, corrupt = batch.settings.encoding, {"columnNameOfCorruptRecord": CORRUPT}
    if is_document:
        # A fault would turn the whole file into a single rejected record.
        given = {} if encoding == "utf-8" else {"encoding": encoding}
        return batch.load("json", schema, multiLine=True, mode="FAILFAST", **corrupt, **given)
    if encoding == "utf-8":
        return batch.load("json", schema, **corrupt)
    # Only the CSV reader decodes a whole file before it looks for the ends of lines.
    line = f"{OURS}line"
    lines = batch.load(
        "csv",
        T.StructType().add(line, "string"),
        encoding=encoding,
        multiLine=True,
        lineSep="\n",
        sep="\x01",
        quote="",
    ).where(F.col(line).rlike(r"\S"))
    parsed = lines.withColumn(OURS, F.from_json(line, schema, corrupt))
    return parsed.select("*", f"{OURS}.*").drop(line, OURS)
