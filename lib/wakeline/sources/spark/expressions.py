"""Spark columns of any type as the standard ones; `arrays` and `timestamps` do this in Arrow.

Nothing here can raise under ANSI mode, depends on the session's time zone, or runs Python.
"""

import re
from collections.abc import Callable

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from wakeline.sources import rules, timestamps
from wakeline.sources.timestamps import Convention

TIMES = (T.TimestampType, T.TimestampNTZType, T.DateType)
NESTED = (T.ArrayType, T.MapType, T.StructType)

_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(?:\.\d{1,9})?+(?:Z|[+-]\d\d:\d\d)"
_MICROS_A_DAY = 86_400_000_000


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


def read_instants(text: Column, convention: Convention, in_utc: bool) -> Column:
    """Text as instants; null where it spells no real time."""
    # Spark's cast is quick, but too forgiving to be given anything other than plain ISO 8601.
    iso = text.rlike(_ISO + ("?$" if in_utc else "$"))
    number = F.replace(text, F.lit(","), F.lit("."))
    counted = F.coalesce(
        F.when(F.length(text) > 17, read_whole_numbers(number.try_cast("long"), convention)),
        read_numbers(number.try_cast("double"), convention),
    )
    spelled = _with(F.split(_parts(F.lower(text), convention), r"\|"), _from_parts)
    is_number = text.rlike(timestamps.NUMBER)
    if convention.format or convention.numbers == "packed":
        return F.coalesce(spelled, F.when(is_number, counted))
    return F.when(iso, text.try_cast("timestamp")).when(is_number, counted).otherwise(spelled)


def read_numbers(value: Column, convention: Convention) -> Column:
    """Doubles as instants."""
    size = F.abs(value)
    if convention.numbers == "days":
        seconds = F.floor((value - timestamps.SPREADSHEET_1970) * 86_400 + 0.5)
        return F.when(size < 1e6, F.timestamp_seconds(seconds))
    unit = F.coalesce(
        *(F.when(size < top, float(u)) for top, u in timestamps.EPOCH_UNITS), F.lit(1e-3)
    )
    return F.when(size < 9e18, F.timestamp_micros(F.floor(value * unit + 0.5)))


def read_whole_numbers(value: Column, convention: Convention) -> Column:
    """Integers as instants, without the rounding of a double."""
    if convention.numbers == "days":
        return read_numbers(value.cast("double"), convention)
    scaled = (
        F.when(value.between(1 - int(top), int(top) - 1), value * unit)
        for top, unit in timestamps.EPOCH_UNITS
    )
    return F.timestamp_micros(F.coalesce(*scaled, F.call_function("div", value, F.lit(1000))))


def _parts(text: Column, convention: Convention) -> Column:
    """The first spelling that fits, rewritten as `PARTS` with bars between them."""
    choices = []
    for pattern in convention.patterns():
        groups = re.compile(pattern).groupindex
        layout = "|".join(f"${groups[p]}" if p in groups else "" for p in timestamps.PARTS)
        java = re.sub(r"\?P<\w+>", "", pattern)
        choices.append(F.when(text.rlike(java), F.regexp_replace(text, java, layout)))
    return F.coalesce(*choices)


def _from_parts(parts: Column) -> Column:
    text = {name: parts[place] for place, name in enumerate(timestamps.PARTS)}
    year, day, hour, minute, second, zh, zm = (
        F.concat(F.lit("0"), text[name]).try_cast("long")
        for name in ("year", "day", "hour", "minute", "second", "zh", "zm")
    )
    century = F.when(year < timestamps.CENTURY_PIVOT, 2000).otherwise(1900)
    year = F.when(F.length(text["year"]) == 2, year + century).otherwise(year)
    named = F.find_in_set(text["month"], F.lit(",".join(timestamps.MONTHS)))
    month = F.when(named > 0, named).otherwise(text["month"].try_cast("int"))
    half = text["half"]
    shift = F.when((half == "a") & (hour == 12), -12).when((half == "p") & (hour < 12), 12)
    offset = (60 * zh + zm) * F.when(text["sign"] == "-", -1).otherwise(1)
    date = F.concat_ws("-", F.lpad(year.cast("string"), 4, "0"), month, day).try_cast("date")
    seconds = 3600 * (hour + F.coalesce(shift, F.lit(0))) + 60 * (minute - offset) + second
    fraction = F.rpad(text["fraction"], 6, "0").try_cast("long")
    micros = F.unix_date(date).cast("long") * _MICROS_A_DAY + seconds * 1_000_000 + fraction
    real = (hour < 24) & (minute < 60) & (second <= 60) & (F.abs(offset) <= 18 * 60)
    return F.when(real, F.timestamp_micros(micros))


def _with(value: Column, use: Callable[[Column], Column]) -> Column:
    """`use(value)`, computing `value` once however often it is used."""
    return F.transform(F.array(value), use)[0]
