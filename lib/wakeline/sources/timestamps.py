"""The spellings of time that are understood, and their reading in Arrow.

Arrow's own parser reads ISO 8601. Any other spelling is a pattern with named groups, since general
parsers such as dateutil are fifty times slower, and take `12:30` or `2021-03` for a date.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.columns import as_mask
from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources import arrays, iso, zones

INSTANT = pa.timestamp("us", "UTC")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
CENTURY_PIVOT = 69
NUMBER = r"^[+-]?\d{1,19}(?:[.,]\d+)?(?:[eE][+-]?\d{1,2})?$"
# Below each size, a number counts so many microseconds a unit; above them all, nanoseconds.
EPOCH_UNITS = ((1e11, 1_000_000), (1e14, 1_000), (1e17, 1))
SPREADSHEET_1970 = 25_569
FORMAT_ADVICE = "Give the format, as in input.timestamp_format='%d/%m/%Y' or '%m/%d/%Y'."

_DIGITS = r"^(?:\d{1,18}|[1-8]\d{18})$"
_GAP = r"[\s\xa0" + "\u202f]"
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)"
_DAY, _MONTH = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)"
_NAMED = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_HALF = r"(?P<half>[ap])\.?m\.?"
_OFFSET = r"(?P<zone>z|[a-z]{2,5})?(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?"
_CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"(?:{_GAP}?{_HALF})? ?\(?{_OFFSET}\)?(?: [a-z]{{2,5}}| \((?P<note>[^)]*)\))?"
)
_THEN_CLOCK = rf"(?:(?:t|_|,?{_GAP}+(?:at |- )?){_CLOCK})?"
_ORDINAL = f"{_DAY}(?:st|nd|rd|th|\\.)?"
_SPELLINGS = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_THEN_CLOCK}",
    rf"{_WEEKDAY}{_NAMED} +{_DAY} {_CLOCK} {_YEAR}",
    rf"{_WEEKDAY}{_ORDINAL}[ /-]?{_NAMED}[ ,/-]*{_ANY_YEAR}{_THEN_CLOCK}",
    rf"{_WEEKDAY}{_NAMED}[ /-]+{_ORDINAL}[ ,/-]+{_YEAR}{_THEN_CLOCK}",
    rf"{_YEAR}[ /-]{_NAMED}[ /-]{_DAY}{_THEN_CLOCK}",
)
_PACKED_DATE = rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)"
_PACKED_CLOCK = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
_CODES = {
    "Y": _YEAR,
    "y": r"(?P<year>\d\d)",
    "m": _MONTH,
    "b": _NAMED,
    "B": _NAMED,
    "d": _DAY,
    "e": " ?" + _DAY,
    "a": "[a-z]+",
    "A": "[a-z]+",
    "H": r"(?P<hour>\d\d?)",
    "I": r"(?P<hour>\d\d?)",
    "M": r"(?P<minute>\d\d?)",
    "S": r"(?P<second>\d\d?)",
    "f": r"(?P<fraction>\d+)",
    "p": _HALF,
    "z": _OFFSET,
    "Z": _OFFSET,
    "%": "%",
}

_SMALL, _LARGE = "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])"
_END = r"\d\d(?:\d\d)?(?:\D|$)"
EITHER_ORDER = rf"^{_SMALL}[/-]{_SMALL}[/-]{_END}"
# What a column's values may reveal about how all of them are to be read.
CLUES = {
    "day_first": rf"^{_LARGE}[/.-]{_SMALL}[/.-]{_END}",
    "month_first": rf"^{_SMALL}[/.-]{_LARGE}[/.-]{_END}",
    "either": EITHER_ORDER,
    "dotted": rf"^{_SMALL}\.{_SMALL}\.{_END}",
    "days": r"^[2-6]\d{4}(?:[.,]\d+)?$",
    "packed": r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d[0-5]\d[0-5]\d)?$",
    "number": NUMBER,
}


@dataclass(frozen=True)
class Convention:
    """How one column spells time, where a value alone does not say."""

    format: str | None = None
    zone: str | None = None
    order: Literal["day_first", "month_first"] | None = None
    numbers: Literal["epoch", "days", "packed"] = "epoch"

    def patterns(self) -> list[str]:
        """The spellings, to be tried in this order on text in lower case."""
        spellings = [_pattern_of(self.format)] if self.format else []
        spellings += [*_SPELLINGS, f"{_PACKED_DATE}[t _]{_PACKED_CLOCK}{_OFFSET}"]
        if self.numbers == "packed":
            spellings.append(f"{_PACKED_DATE}(?:{_PACKED_CLOCK})?")
        day = _DAY if self.order else f"(?P<day>{_LARGE})"
        orders = {"day_first": (day, _MONTH), "month_first": (_MONTH, day)}
        for first, second in [orders[self.order]] if self.order else orders.values():
            # 21-03-14 could as well begin with its year.
            spellings.append(f"{first}[/.]{second}[/.]{_ANY_YEAR}{_THEN_CLOCK}")
            spellings.append(f"{first}-{second}-{_YEAR}{_THEN_CLOCK}")
        if not self.order:
            spellings.append(rf"{_DAY}\.{_MONTH}\.{_ANY_YEAR}{_THEN_CLOCK}")
        return [f"^(?:{spelling})$" for spelling in spellings]


def is_open(clues: Mapping[str, int]) -> bool:
    """Whether a sample with these clues leaves a question for the whole column to settle."""
    return any(clues[name] for name in CLUES if name != "number")


def settle(clues: Mapping[str, int], settings: InputSettings, column: str) -> Convention:
    """The convention of a column in which so many values match each of `CLUES`."""
    format = settings.timestamp_format and re.sub("%[-#]", "%", settings.timestamp_format)
    mostly = 0.9 * clues["number"]
    numbers: Literal["epoch", "days", "packed"] = (
        "days" if clues["days"] > mostly else "packed" if clues["packed"] > mostly else "epoch"
    )
    if format and re.search("%d.*%m|%m.*%d", format) and not format.startswith("%Y"):
        day_leads = format.index("%d") < format.index("%m")
        return Convention(
            format, settings.timezone, "day_first" if day_leads else "month_first", numbers
        )
    day_first, month_first = clues["day_first"], clues["month_first"]
    if day_first > 100 * month_first:
        return Convention(format, settings.timezone, "day_first", numbers)
    if month_first > 100 * day_first:
        return Convention(format, settings.timezone, "month_first", numbers)
    if clues["either"]:
        cause = "some put the day first and some the month" if day_first else "none settles it"
        raise WakelineError(
            f"A date like 03/04/2021 can mean March or April, and of those in {column} {cause}. "
            + FORMAT_ADVICE
        )
    return Convention(format, settings.timezone, None, numbers)


def count_clues(values: pa.Array, clues: Mapping[str, str] = CLUES) -> Counter[str]:
    return Counter(
        {
            name: pc.sum(pc.match_substring_regex(values, pattern), min_count=0).as_py()
            for name, pattern in clues.items()
        }
    )


def as_instants(values: pa.Array, convention: Convention) -> pa.Array:
    """Times, numbers or text as instants; null where they are no real time."""
    if arrays.is_time(values.type):
        times = values.cast(pa.timestamp("s")) if pa.types.is_date(values.type) else values
        instants = times.cast(INSTANT, safe=False)
        if times.type.tz or not convention.zone:
            return instants
        micros = zones.from_local(
            instants.view(pa.int64()).fill_null(0).to_numpy(), convention.zone
        )
        return pa.array(micros, INSTANT, mask=as_mask(values.is_null()))
    if values.type == pa.string() or convention.format or convention.numbers == "packed":
        return read_instants(arrays.as_text(values), convention)
    micros, real = _from_numbers(values.fill_null(0).to_numpy(), convention)
    return pa.array(micros, INSTANT, mask=~(real & as_mask(values.is_valid())))


def read_instants(text: pa.Array, convention: Convention) -> pa.Array:
    """Text as instants; null where it spells no real time."""
    usual = [] if convention.format or convention.numbers == "packed" else [*iso.TYPES, _DIGITS]
    if usual and not text.null_count and (times := iso.if_alike(text)):
        return as_instants(times, convention)
    micros, known = np.zeros(len(text), np.int64), np.zeros(len(text), bool)
    rows, rest = np.flatnonzero(as_mask(text.is_valid())), text.drop_null()
    spellings = [f"(?i){spelling}" for spelling in convention.patterns()]
    # Most columns have one spelling, so that of the first value leads.
    usual.sort(key=lambda pattern: not pc.match_substring_regex(rest[:1], pattern).true_count)
    for pattern in [*usual, *spellings, _DIGITS, NUMBER]:
        found = as_mask(pc.match_substring_regex(rest, pattern))
        if found.all():
            micros[rows], known[rows] = _read(rest, pattern, convention)
            break
        if found.any():
            micros[rows[found]], known[rows[found]] = _read(rest.filter(found), pattern, convention)
            rows, rest = rows[~found], rest.filter(~found)
    return pa.array(micros, INSTANT, mask=None if known.all() else ~known)


def _read(text: pa.Array, pattern: str, convention: Convention) -> tuple[np.ndarray, Any]:
    """Microseconds since 1970, and which of them are real."""
    if pattern in iso.TYPES:
        times = as_instants(text.cast(iso.TYPES[pattern]), convention)
        return times.view(pa.int64()).to_numpy(), True
    if pattern == _DIGITS:
        return _from_numbers(text.cast(pa.int64()).to_numpy(), convention)
    if pattern == NUMBER:
        numbers = pc.replace_substring(text, ",", ".").cast(pa.float64())
        return _from_numbers(numbers.to_numpy(), convention)
    return _from_parts(pc.extract_regex(pc.ascii_lower(text), pattern), convention.zone)


def _from_parts(parts: pa.StructArray, zone: str | None) -> tuple[np.ndarray, np.ndarray]:
    def text(name: str) -> pa.Array:
        has = parts.type.get_field_index(name) >= 0
        return parts.field(name) if has else pa.repeat("", len(parts))

    def number(digits: pa.Array) -> np.ndarray:
        return pc.ascii_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()

    year, day, hour, minute, second, zh, zm = (
        number(text(name)) for name in ("year", "day", "hour", "minute", "second", "zh", "zm")
    )
    short = pc.binary_length(text("year")).to_numpy() == 2
    year = year + short * np.where(year < CENTURY_PIVOT, 2000, 1900)
    named = pc.add(pc.index_in(text("month"), pa.array(MONTHS)), 1).cast(pa.string())
    month = number(pc.coalesce(named, text("month")))
    morning, afternoon = (as_mask(pc.equal(text("half"), half)) for half in "ap")
    hour = hour - 12 * (morning & (hour == 12)) + 12 * (afternoon & (hour < 12))
    offset = np.where(as_mask(pc.equal(text("sign"), "-")), -1, 1) * (60 * zh + zm)
    has_offset = as_mask(pc.not_equal(text("sign"), ""))
    names = pc.if_else(pc.equal(text("zone"), ""), text("note"), text("zone"))
    distinct = names.dictionary_encode()
    offsets = [zones.offset_of(name, zone) for name in distinct.dictionary.to_pylist()]
    by_name = pa.array(offsets, pa.int64()).take(distinct.indices)
    # An unknown name makes an offset that is out of range.
    offset = np.where(has_offset, offset, by_name.fill_null(24 * 60).to_numpy())
    fraction = number(pc.utf8_slice_codeunits(pc.ascii_rpad(text("fraction"), 6, "0"), 0, 6))

    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    date = months.astype("datetime64[D]") + day - 1
    real = (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == months)
    real &= (hour < 24) & (minute < 60) & (second <= 60) & (abs(offset) <= 18 * 60)
    seconds = date.astype(np.int64) * 86_400 + 3600 * hour + 60 * (minute - offset) + second
    micros, is_local = seconds * 1_000_000 + fraction, ~has_offset & as_mask(pc.equal(names, ""))
    return np.where(is_local, zones.from_local(micros, zone), micros), real


def _from_numbers(value: np.ndarray, convention: Convention) -> tuple[np.ndarray, np.ndarray]:
    size = abs(value.astype(np.float64))
    real = size < (1e6 if convention.numbers == "days" else 9e18)
    value = np.where(real, value, 0).astype(np.int64 if value.dtype.kind in "iu" else np.float64)
    if convention.numbers == "days":
        seconds = np.floor((value - SPREADSHEET_1970) * 86_400 + 0.5).astype(np.int64)
        return zones.from_local(seconds * 10**6, convention.zone), real
    limits, units = zip(*EPOCH_UNITS, strict=True)
    unit = np.select([size < limit for limit in limits], units, 0)
    if value.dtype == np.int64:  # A double cannot hold nanoseconds.
        return np.where(unit, value * unit, value // 1000), real
    return np.floor(value * np.where(unit, unit, 1e-3) + 0.5).astype(np.int64), real


def _pattern_of(format: str) -> str:
    pieces = re.findall("%[-#]?.|.", format)
    try:
        pattern = "".join(
            _CODES[piece[-1]] if piece[0] == "%" else re.escape(piece.lower()) for piece in pieces
        )
        if re.compile(pattern).groupindex.keys() >= {"year", "month", "day"}:
            return pattern
    except (KeyError, re.error):
        pass
    raise WakelineError(
        f"input.timestamp_format={format!r} should give the year, month and day once each, as in "
        f"'%d/%m/%Y %H:%M'. Its codes are: {' '.join('%' + code for code in _CODES)}."
    )
