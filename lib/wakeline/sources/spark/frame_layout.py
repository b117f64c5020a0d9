"""A layout that Spark scans, and the filters that Spark applies to it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.backends.blocks import Feed, Transform
from wakeline.settings.input import InputSettings
from wakeline.sources import sniffing
from wakeline.sources.layout import (
    FILE,
    OURS,
    SPLIT,
    Decoder,
    Judge,
    Kind,
    Layout,
    Plan,
    Scan,
    decode_table,
)
from wakeline.sources.matching import CLOCK, Path
from wakeline.sources.objects import Shape
from wakeline.sources.spark import filters, steps
from wakeline.sources.spark.columns import column_at, leaves
from wakeline.storage.hadoop import escaped

_BYTES_AN_EVENT = 16
_SHORT_ROW_BYTES, _LARGE_ROW_BYTES = 1_000, 50_000
_KINDS: Mapping[Kind, tuple[type, ...]] = {
    "time": (T.TimestampType, T.TimestampNTZType, T.DateType),
    "number": (T.NumericType,),
    "boolean": (T.BooleanType,),
    "nested": (T.ArrayType, T.MapType, T.StructType),
}


@dataclass(kw_only=True)
class FrameLayout(Layout):
    frame: DataFrame
    decode: Decoder = decode_table
    parsed: Sequence[Path] = ()
    """The columns that `decode` needs, if the records are parsed from text."""
    shape: Shape = field(default_factory=dict)
    """The fields that `decode` finds in JSON, and that `frame` therefore lacks."""
    files: Mapping[int, str | None] = field(default_factory=dict)
    """The names for the numbers in `FILE`, if `frame` has that column already."""
    row_bytes: float | None = None
    """The mean size of some rows, such as the first."""
    stored_bytes: int | None = None
    lines: Callable[[], DataFrame] | None = None
    """The undecoded lines of files that should be UTF-8."""

    @classmethod
    def of(cls, frame: DataFrame, origin: str, **more: Any) -> "FrameLayout":
        paths = [path for path, _ in leaves(frame.schema) if not path[0].startswith(OURS)]
        return cls(frame=frame, origin=origin, paths=paths, **more)

    def kind(self, path: Path) -> Kind:
        type = self._types.get(path)
        return next((kind for kind, types in _KINDS.items() if isinstance(type, types)), "text")

    def feed(self, wanted: Iterable[Path], step: Judge, first: int | None = None) -> Feed:
        paths = self._paths_for(wanted)
        rows = self.frame.select(_numbered(paths))
        if first:  # In one task, or every task would read as many.
            are_large = self.parsed and (self.row_bytes or 0) > _LARGE_ROW_BYTES
            rows = rows.coalesce(1).limit(1 if are_large else first)
        return Feed(rows, self._reader(paths, step))

    def scan(self, plan: Plan, settings: InputSettings) -> Scan:
        condition = filters.Condition(settings.where or "", self.frame, self.shape, plan.schema)
        instant = self._instant(plan, settings)
        is_early = condition.can_precede_judging(has_timestamp=instant is not None)
        paths = self._paths_for([*plan.wanted.values(), *([] if is_early else condition.own)])
        skipped: Callable[[], Mapping[str, int]] = dict
        rows = self.frame
        if not self.parsed:
            rows, skipped = filters.pushed_down(
                rows, instant, condition if is_early else None, settings
            )
        elif is_early:
            rows = rows.withColumn(steps.UNWANTED, condition.fails(rows))
        flag = [steps.UNWANTED] if self.parsed and is_early else []
        rows, files = self._located(rows, [*_numbered(paths), *flag])
        is_short = self.row_bytes is not None and self.row_bytes < _SHORT_ROW_BYTES
        is_short |= not (self.parsed or self.platform or "text" in plan.wanted)
        if condition.text and not is_early:
            judge = partial(steps.judge_with_own, judge=plan.judge, own=condition.own)
            return Scan(
                condition.after_judging(Feed(rows, self._reader(paths, judge))), files, skipped
            )
        read = partial(steps.flagged, read=self._reader(paths, plan.judge))
        return Scan(Feed(rows, read, is_short), files, skipped)

    def size(self) -> int:
        """The size of the files, or where Spark knows of none, an estimate from the rows."""
        if self.stored_bytes is not None:
            return self.stored_bytes
        if paths := [escaped(unquote(uri)) for uri in self._uris]:
            with suppress(PySparkException):  # A catalog may forbid reaching its files by name.
                files = self.frame.sparkSession.read.load(paths, "binaryFile")
                return files.agg(F.sum("length")).collect()[0][0] or 0
        return self.frame.count() * _BYTES_AN_EVENT

    def check_encoding(self) -> None:
        """Sound files have U+FFFD too. `rlike` sees decoded text, and `contains` the bytes."""
        if self.lines:
            line = F.col("value")
            bad = self.lines().where(line.rlike("\ufffd") & ~line.contains("\ufffd"))
            for (uri,) in bad.select(F.input_file_name()).limit(1).collect():
                raise sniffing.not_in_encoding(unquote(uri), "utf-8")

    @cached_property
    def _types(self) -> dict[Path, T.DataType]:
        return dict(leaves(self.frame.schema))

    @cached_property
    def _uris(self) -> list[str]:
        return self.frame.inputFiles()

    def _paths_for(self, wanted: Iterable[Path]) -> list[Path]:
        if self.parsed:
            return list(self.parsed)
        whole = [(name,) for name in self.frame.columns] if self.platform else []
        return [path for path in dict.fromkeys([*whole, *wanted]) if not path[0].startswith(OURS)]

    def _reader(self, paths: Sequence[Path], step: Judge) -> Transform:
        return partial(
            steps.read, paths=paths, decode=self.decode, platform=self.platform, step=step
        )

    def _instant(self, plan: Plan, settings: InputSettings) -> Column | None:
        """The events' time, if it is a column that Spark reads as Wakeline does."""
        path = plan.wanted.get("timestamp", ())
        zone = self.frame.sparkSession.conf.get("spark.sql.session.timeZone")
        in_utc = zone in ("UTC", "Etc/UTC", "GMT") and not settings.timezone
        types = _KINDS["time"] if in_utc else T.TimestampType
        usable = isinstance(self._types.get(path), types) and CLOCK not in plan.wanted
        return column_at(path).cast("timestamp") if usable else None

    def _located(
        self, rows: DataFrame, columns: list[Column | str]
    ) -> tuple[DataFrame, Mapping[int, str | None]]:
        """The columns, with where each row is stored: Spark does not read files in their order."""
        if FILE in rows.columns:
            return rows.select(*columns, FILE), self.files
        if len(self._uris) > 1:
            places = [F.xxhash64(F.input_file_name()).alias(FILE)]
            places += [] if self.format == "csv" else [F.input_file_block_start().alias(SPLIT)]
            with suppress(AnalysisException):  # A join has no one file for each row.
                located = rows.select(*columns, *places)
                _ = located.schema
                return located, _numbered_files(rows.sparkSession, self._uris)
        return rows.select(columns), {0: _shown(self._uris[0]) if len(self._uris) == 1 else None}


def _numbered_files(spark: SparkSession, uris: Sequence[str]) -> dict[int, str | None]:
    """Rows carry a hash of their file's name, which is far shorter. This runs no task."""
    query = "SELECT transform(split(:uris, '\\n'), uri -> xxhash64(uri))"
    hashed = spark.sql(query, {"uris": "\n".join(uris)})
    return dict(zip(hashed.collect()[0][0], map(_shown, uris), strict=True))


def _shown(uri: str) -> str:
    return sniffing.shown(unquote(uri))


def _numbered(paths: Sequence[Path]) -> list[Column]:
    return [column_at(path).alias(f"_{place}") for place, path in enumerate(paths)]
