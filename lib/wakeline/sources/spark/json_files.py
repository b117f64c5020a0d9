"""JSON Lines and JSON documents. Spark hands over their bytes, and `json_records` parses them."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import functions as F

from wakeline.errors import WakelineError
from wakeline.sources import json_records, objects, sniffing
from wakeline.sources.json_records import FOLDER, JsonDecoder
from wakeline.sources.layout import OURS
from wakeline.sources.objects import Nesting
from wakeline.sources.platforms import Platform
from wakeline.sources.spark.columns import leaves
from wakeline.sources.spark.file_set import FileSet, look_at, spread
from wakeline.sources.spark.frame_layout import FrameLayout
from wakeline.storage.files import Entry

_CONTENT = f"{OURS}content"
_HEAD_BYTES = (262_144, 4_000_000)
_USUAL = Nesting.at(
    "", replies="replies comments answers children replies.comments replies.data comments.data"
)
_SAMPLED_FILES = 24
_SMALL_BYTES = 1_000_000
_MOST_WHOLE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class _Head:
    values: list[Any]
    is_document: bool
    is_whole: bool
    line_bytes: float


def open_json(files: FileSet, platform: Platform | None) -> Iterator[FrameLayout]:
    for size in _HEAD_BYTES:
        heads = look_at(spread(files.files, _SAMPLED_FILES), partial(_head, files, size=size))
        values = [value for head in heads.values() for value in head.values]
        nesting = _nesting(files, values, platform)
        shape = objects.shape_of([r for r, _, nested in nesting.records(values) if not nested])
        # The records may follow a long preamble.
        if _are_records(files, platform, shape):
            break
    is_sampled = len(heads) < len(files.files) or not all(h.is_whole for h in heads.values())
    whole = _read_whole(files, heads)
    for members in filter(None, (whole, set(files.files) - whole)):
        part, whole_files = replace(files, files=sorted(members)), members is whole
        frame = part.load("text", wholetext=whole_files)
        folder = [(FOLDER,)] if platform and platform.reads_folders else []
        if folder:
            frame = frame.withColumn(
                FOLDER, F.expr("element_at(split(input_file_name(), '/'), -2)")
            )
        layout = part.layout(
            frame.withColumn(_CONTENT, F.col("value").cast("binary")).drop("value"),
            format="json",
            decode=JsonDecoder(files.settings.encoding, nesting, whole_files),
            shape=shape,
            is_sampled=is_sampled,
            row_bytes=math.inf if whole_files else max(head.line_bytes for head in heads.values()),
        )
        paths = objects.paths_in(shape)
        if files.of_profiles and is_sampled and not nesting.pages:  # Any key may be a column.
            inferred = part.load("json", multiLine=whole_files).drop("_corrupt_record")
            paths += [path for path, _ in leaves(inferred.schema) if path not in paths]
        own = [path for path in paths if path not in layout.paths]
        yield replace(
            layout, parsed=[*layout.paths, *folder, (_CONTENT,)], paths=[*own, *layout.paths]
        )


def _nesting(files: FileSet, values: list[Any], platform: Platform | None) -> Nesting:
    """Where the records are: as the settings say, or the platform, or else where they are found."""
    nesting = platform.nesting if platform else Nesting() if files.of_profiles else _USUAL
    if named := files.settings.records:
        if named == ["."]:
            return Nesting()
        pages = [tuple(name.split(".")) for name in named]
    else:
        records = [record for record, _, _ in nesting.records(values) if type(record) is dict]

        def are_records(found: list[Any]) -> bool:
            return _are_records(files, platform, objects.shape_of(found))

        pages = [] if are_records(records) else objects.find_pages(records, are_records)
        if len(pages) > 1:
            names = [".".join(path) for path in pages]
            raise WakelineError(
                f"{files.origin} has records under {' and '.join(names[:5])}. Name those to read, "
                f"as in input.records={names[0]} or input.records={json.dumps(names[:2])!r}."
            )
    return replace(nesting, pages=(*nesting.pages, *pages))


def _are_records(files: FileSet, platform: Platform | None, shape: objects.Shape) -> bool:
    return (platform.recognises if platform else files.has_columns)(objects.paths_in(shape))


def _head(files: FileSet, file: Entry, size: int = _HEAD_BYTES[0]) -> _Head:
    start = files.head(file, size)
    # Bad bytes make a record faulty, and those are looked into when they are counted.
    text = sniffing.decode(start, files.settings.encoding, file.path, errors="replace")
    values, is_document = json_records.first_values(text), json_records.is_document(text)
    return _Head(values, is_document, len(start) < size, sniffing.line_length(text))


def _read_whole(files: FileSet, heads: dict[Entry, _Head]) -> set[Entry]:
    """The files that cannot be cut at their line ends, and small ones that may be like them."""
    if "\n".encode(files.settings.encoding) != b"\n":
        whole = set(files.files)
    elif any(head.is_document for head in heads.values()):
        whole = {
            file
            for file in files.files
            if file.size < _SMALL_BYTES or (heads.get(file) or _head(files, file)).is_document
        }
    else:
        return set()
    for file in whole:
        if file.size > _MOST_WHOLE_BYTES:
            raise WakelineError(
                f"{sniffing.shown(file.path)} is over 1 GB, and can only be read whole. Rewrite it "
                "in UTF-8 with one record a line, as `jq -c '.[]' FILE` does for an array."
            )
    return whole
