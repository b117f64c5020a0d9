"""Spark columns of any type as the standard ones; `arrays` does this in Arrow.

Nothing here can raise under ANSI mode, depends on the session's time zone, or runs Python.
"""

from collections.abc import Callable

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.sources import rules

TIMES = (T.TimestampType, T.TimestampNTZType, T.DateType)
NESTED = (T.ArrayType, T.MapType, T.StructType)


def as_text(values: Column, type: T.DataType) -> Column:
    """Text, null where it is empty. Whole numbers become plain digits."""
    if isinstance(type, T.FloatType | T.DoubleType):
        exact = F.abs(values) < 2.0 ** (24 if isinstance(type, T.FloatType) else 53)
        digits = F.when(exact & (values == F.rint(values)), values.try_cast("long").cast("string"))
        return F.coalesce(digits, F.when(~F.isnan(values), values.cast("string")))
    if isinstance(type, T.DecimalType) and type.scale:
        return F.regexp_replace(values.cast("string"), r"\.0+$", "")
    text = F.to_json(values) if isinstance(type, NESTED) else values.cast("string")
    return text if isinstance(type, T.NumericType) else F.when(text != "", text)


def as_name(values: Column, type: T.DataType) -> Column:
    """An id or a label: text without the spaces around it."""
    textual = isinstance(type, T.StringType | T.BinaryType)
    return as_text(F.trim(values.cast("string")) if textual else values, type)


def is_rounded(ids: Column) -> Column:
    # The two searches spare nearly every id the pattern, which costs more than reading it.
    return (ids.contains(".") | ids.contains("+")) & ids.rlike(rules.ROUNDED_ID)


def as_id(values: Column, type: T.DataType) -> Column:
    """Rounding gives different events one id, so such an id is worse than none."""
    ids = as_name(values, type)
    return ids if isinstance(type, T.IntegralType) else F.when(~is_rounded(ids), ids)


def as_topics(values: Column, type: T.DataType) -> Column:
    """Lists of names, null where there are none."""
    if isinstance(type, T.ArrayType):
        item = type.elementType
    else:
        text, item = as_text(values, type), T.StringType()
        listed = F.when(text.startswith("["), F.from_json(text, "array<string>"))
        pieces = F.split(text, rules.TOPIC_SEPARATOR)
        bare = F.transform(pieces, lambda t: F.regexp_replace(t, rules.TOPIC_WRAPPING, ""))
        values = F.coalesce(listed, bare)
    names = F.array_compact(F.transform(values, lambda topic: as_name(topic, item)))
    return _with(names, lambda names: F.when(F.size(names) > 0, names))


def as_instants(times: Column, type: T.DataType, in_utc: bool) -> Column:
    """`in_utc` says whether the session's time zone is UTC."""
    if in_utc or isinstance(type, T.TimestampType):
        return times.cast("timestamp")
    return F.concat(times.cast("timestamp_ntz").cast("string"), F.lit("Z")).try_cast("timestamp")


def with_clock(date: Column, type: T.DataType, clock: Column) -> Column:
    """A date and a time of day as one text; either may be a whole timestamp already."""
    day = as_name(date, type)
    joined = F.when(clock.rlike(rules.CLOCK_ONLY), F.concat(day, F.lit(" "), clock))
    return F.coalesce(F.when(day.contains(":"), day), joined, clock, day)


def _with(value: Column, use: Callable[[Column], Column]) -> Column:
    """`use(value)`, computing `value` once however often it is used."""
    return F.transform(F.array(value), use)[0]
