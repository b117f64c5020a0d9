"""Times written as text or numbers, read in Spark by the spellings in `timestamps`.

These are SQL strings, because building them call by call would take longer than a small read.
Nothing here can raise under ANSI mode, or runs Python.
"""

import re

from wakeline.sources import timestamps
from wakeline.sources.timestamps import CENTURY_PIVOT, EPOCH_UNITS, MONTHS, PARTS, Convention

_FROM_PARTS = f"""
    if(<hour> < 24 AND <minute> < 60 AND <second> <= 60 AND 60 * <zh> + <zm> <= 18 * 60,
       timestamp_micros(try_cast(rpad([fraction], 6, '0') AS BIGINT) + 1000000 * (
           86400L * unix_date(try_cast(concat_ws('-',
               concat(if(length([year]) > 2, '', if(<year> < {CENTURY_PIVOT}, '20', '19')), [year]),
               coalesce(string(nullif(find_in_set([month], '{",".join(MONTHS)}'), 0)), [month]),
               [day]) AS DATE))
           + 3600 * CASE WHEN [half] = 'a' AND <hour> = 12 THEN 0
                         WHEN [half] = 'p' AND <hour> < 12 THEN <hour> + 12 ELSE <hour> END
           + 60 * (<minute> - if([sign] = '-', -1, 1) * (60 * <zh> + <zm>))
           + <second>)),
       NULL)
"""
"""`[name]` is the text of that part, and `<name>` its number."""


def from_text(text: str, convention: Convention, in_utc: bool) -> str:
    """SQL for the instant that the column `text` spells, or null."""
    number = f"replace({text}, ',', '.')"
    counted = f"""if({text} RLIKE {_literal(timestamps.NUMBER)}, coalesce(
        {from_integer(f"try_cast({text} AS BIGINT)", convention)},
        {from_double(f"try_cast({number} AS DOUBLE)", convention)}), NULL)"""
    spelled = _once(f"split({_parts(f'lower({text})', convention)}, '[|]')", _from_parts())
    if convention.format or convention.numbers == "packed":
        return f"coalesce({spelled}, {counted})"
    return f"coalesce({_plain_iso(text, in_utc)}, {counted}, {spelled})"


def from_double(value: str, convention: Convention) -> str:
    if convention.numbers == "days":
        seconds = f"floor(({value} - {timestamps.SPREADSHEET_1970}) * 86400 + 0.5D)"
        return f"if(abs({value}) < 1e6, timestamp_seconds({seconds}), NULL)"
    units = " ".join(f"WHEN abs({value}) < {limit}D THEN {unit}D" for limit, unit in EPOCH_UNITS)
    micros = f"floor({value} * CASE {units} ELSE 1e-3 END + 0.5D)"
    return f"if(abs({value}) < 9e18, timestamp_micros({micros}), NULL)"


def from_integer(value: str, convention: Convention) -> str:
    """Without the rounding of a double."""
    if convention.numbers == "days":
        return from_double(f"double({value})", convention)
    scaled = " ".join(
        f"WHEN {value} > -{limit:.0f} AND {value} < {limit:.0f} THEN {value} * {unit}"
        for limit, unit in EPOCH_UNITS
    )
    return f"timestamp_micros(CASE {scaled} ELSE {value} DIV 1000 END)"


def _plain_iso(text: str, in_utc: bool) -> str:
    """The usual case, without a pattern, which would cost as much as parsing the record.

    Spark's cast also takes `2021` or `12:30` for a timestamp, so it sees only what looks right.
    """
    looks_right = f"octet_length({text}) >= 19 AND instr({text}, '-') = 5"
    ending = f"endswith({text}, 'Z')"
    if in_utc:
        ending = f"(octet_length({text}) = 19 OR {ending} OR right({text}, 1) <= '9')"
        text = f"substring_index({text}, 'Z', 1)"  # A zone is slow to look up.
    return f"if({looks_right} AND {ending}, try_cast({text} AS TIMESTAMP), NULL)"


def _parts(text: str, convention: Convention) -> str:
    """The first spelling that fits, rewritten as `PARTS` with bars between them."""
    cases = []
    for pattern in convention.patterns():
        groups = re.compile(pattern).groupindex
        layout = "|".join(f"${groups[part]}" if part in groups else "" for part in PARTS)
        java = _literal(re.sub(r"\?P<\w+>", "", pattern))
        cases.append(f"WHEN {text} RLIKE {java} THEN regexp_replace({text}, {java}, '{layout}')")
    return f"CASE {' '.join(cases)} END"


def _from_parts() -> str:
    sql = re.sub(r"<(\w+)>", r"try_cast(concat('0', [\1]) AS BIGINT)", _FROM_PARTS)
    return re.sub(r"\[(\w+)\]", lambda part: f"it[{PARTS.index(part[1])}]", sql)


def _once(value: str, use: str) -> str:
    """`use`, with `it` standing for `value`.

    Spark generates no code for `zip_with`. That keeps these long, rarely needed expressions out of
    the method that every row runs, which would grow too large for the JVM to compile.
    """
    return f"zip_with(array({value}), array(0), (it, unused) -> {use})[0]"


def _literal(text: str) -> str:
    """In hexadecimal, so that no setting of the SQL parser can change it."""
    return f"string(X'{text.encode().hex()}')"
