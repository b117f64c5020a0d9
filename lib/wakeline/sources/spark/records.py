"""An input's own columns, with what accounting needs to know about each record."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, reduce

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.errors import WakelineError
from wakeline.sources import rules
from wakeline.sources.matching import Path

OURS = "_wakeline_"
RECORD, CORRUPT = f"{OURS}record", f"{OURS}corrupt"
SWALLOWED = f"{OURS}swallowed"
"""How many lines an unclosed quote added to the record."""

_NULL_ONLY_WITH_ANOTHER = {rules.IMPLAUSIBLE_TIME, rules.OUTSIDE_WINDOW, rules.ROUNDED_USER}
"""Faults that are null only for a record without a time or a user, which fails anyway."""

# Remarks that may end the run once the whole input has been seen.
GARBLED = "garbled"
"""Has U+FFFD, which Spark silently puts for bytes that it cannot decode."""
LATE = "late_"
"""Begins the name of a standard column that the first records did not have."""


def current_file() -> Column:
    """The file that a record is being read from; it does not survive a shuffle."""
    # Spark gives a URI, in which a plus sign is itself.
    path = F.try_url_decode(F.replace(F.input_file_name(), F.lit("+"), F.lit("%2B")))
    return F.regexp_replace(path, "^file:/+", "/")


@dataclass(frozen=True)
class Records:
    """Records that share a layout. Conditions are on `frame`, and null counts as false."""

    frame: DataFrame
    """The input's columns, and `RECORD`."""
    origin: str
    faults: Mapping[str, Column] = field(default_factory=dict)
    remarks: Mapping[str, Column] = field(default_factory=dict)
    format: str | None = None
    """Set if the records are parsed from text."""
    separator: str | None = None
    lines: Callable[[], DataFrame | None] = lambda: None
    """The undecoded lines of files that should be UTF-8."""
    verify: Callable[[], None] = lambda: None
    """Raises if the parser passes over records without a trace. It may read the whole input."""
    declared: Mapping[str, Path] | None = None
    """The standard columns, where a platform's declaration has made them."""
    profile: Mapping[str, str] = field(default_factory=dict)
    """The columns in which the declaration has put the author's profile."""
    file: Callable[[], Column] = current_file

    @classmethod
    def of(cls, frame: DataFrame, origin: str, name: str | None = None) -> "Records":
        """Records of a table or a DataFrame, whose files are not known."""
        return cls(with_record(frame), origin, file=lambda: F.lit(name).cast("string"))

    @cached_property
    def types(self) -> dict[Path, T.DataType]:
        return dict(leaves(self.frame.schema))

    @property
    def paths(self) -> list[Path]:
        return [path for path in self.types if not path[0].startswith(OURS)]


@dataclass(frozen=True)
class Judged:
    """Records in standard columns, with `RECORD`. Conditions are on `frame`."""

    frame: DataFrame
    columns: Sequence[str]
    faults: Mapping[str, Column]
    remarks: Mapping[str, Column]
    source: Records
    chosen: Mapping[str, str] = field(default_factory=dict)
    """The input's name for each standard column."""

    def verdict(self, among: Sequence[str] = rules.VERDICTS) -> Column:
        """Why the record is not accepted; null if it is."""
        reasons = [reason for reason in among if reason in self.faults]
        return F.coalesce(*(F.when(self.faults[reason], reason) for reason in reasons))

    def remarked(self) -> Column:
        return any_of(list(self.remarks.values()))

    def accepted(self) -> DataFrame:
        return self.frame.where(self.passes()).select(*(quoted((name,)) for name in self.columns))

    def passes(self) -> Column:
        """The same as having no verdict, in a form that Spark can push down to the scan."""
        return ~any_of(
            [
                fault if reason in _NULL_ONLY_WITH_ANOTHER else fault.eqNullSafe(True)
                for reason, fault in self.faults.items()
            ]
        )


def with_record(frame: DataFrame) -> DataFrame:
    """Add `RECORD`, which costs nothing until it is used."""
    names = frame.columns
    shown = ", ".join(quoted((name,)) for name in names if not name.startswith(OURS))
    record = f"to_json(struct({shown}))" if shown else "'{}'"
    return frame.withColumn(
        RECORD, F.expr(f"coalesce({CORRUPT}, {record})" if CORRUPT in names else record)
    )


def quoted(path: Path) -> str:
    return ".".join(f"`{name.replace('`', '``')}`" for name in path)


def column_at(path: Path) -> Column:
    return F.col(quoted(path))


def leaves(type: T.DataType, path: Path = ()) -> Iterator[tuple[Path, T.DataType]]:
    """Each column and nested field. A field of the items of a list is itself a list."""
    if isinstance(type, T.StructType):
        for child in type:
            yield from leaves(child.dataType, (*path, child.name))
    elif isinstance(type, T.ArrayType) and isinstance(type.elementType, T.StructType):
        for child in type.elementType:
            yield (*path, child.name), T.ArrayType(child.dataType)
    else:
        yield path, type


def union(frames: Sequence[DataFrame]) -> DataFrame:
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)


def is_in_utc(frame: DataFrame) -> bool:
    return frame.sparkSession.conf.get("spark.sql.session.timeZone") in ("UTC", "Etc/UTC", "GMT")


def any_of(conditions: Sequence[Column]) -> Column:
    return reduce(operator.or_, conditions) if conditions else F.lit(False)


@contextmanager
def explained(what: str = "Cannot read the input") -> Iterator[None]:
    """Turn a failure in Spark or in the file system into one line."""
    try:
        yield
    except (Py4JJavaError, PySparkException, OSError) as error:
        text = str(error)
        if isinstance(error, Py4JJavaError):
            text = error.java_exception.getMessage() or error.java_exception.toString()
        # The innermost error class names the cause; the outer ones name the failed task.
        line = text.strip().partition("\n")[0]
        line = re.sub(r"^.*?(?=\[[A-Z_.]{8,}\])", "", line).partition(" SQLSTATE")[0]
        raise WakelineError(f"{what}: {line[:600]}") from None
