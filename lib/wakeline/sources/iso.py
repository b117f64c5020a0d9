"""The times in ISO 8601 that Arrow's own parser is given."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

# Arrow refuses a whole column for one bad value, so it is given only times that surely exist.
_ISO = (
    r"^\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    r"|(?:0[13578]|1[02])-31)(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
)
TYPES = {
    _ISO + r"(?:Z|[+-](?:0\d|1[0-4]):?[0-5]\d))$": pa.timestamp("us", "UTC"),
    _ISO + ")?$": pa.timestamp("us"),
}


def if_alike(text: pa.Array) -> pa.Array | None:
    """The times, if all are real and have the form of the first. That spares a pattern for each.

    In ISO 8601 the length and the zone settle the form.
    """
    for pattern, type in TYPES.items():
        if pc.match_substring_regex(text[:1], pattern).true_count:
            first = text[0].as_py()
            zone = re.sub(r"^.{10}[T \d:.]*", "", first)
            alike = pc.and_(pc.equal(pc.binary_length(text), len(first)), pc.ends_with(text, zone))
            with suppress(pa.ArrowInvalid):
                return None if alike.false_count else text.cast(type)
    return None
