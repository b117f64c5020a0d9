"""Arrow columns of any type as the standard ones. `spark.expressions` is its counterpart."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.columns import as_lists
from wakeline.ragged import offsets_of
from wakeline.sources import rules
from wakeline.sources.timestamps import INSTANT

TOPICS = pa.list_(pa.string())


def from_objects(values: Any) -> pa.Array:
    """A list or pandas Series as one array; values of mixed types become text."""
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([_spelled(value) for value in values], pa.string())
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def is_list(type: pa.DataType) -> bool:
    return pa.types.is_list(type) or pa.types.is_large_list(type)


def is_time(type: pa.DataType) -> bool:
    return pa.types.is_timestamp(type) or pa.types.is_date(type)


def as_text(values: pa.Array) -> pa.Array:
    """Text, null where it is empty. Whole numbers become plain digits."""
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        exact = abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        whole = exact & (numbers == np.floor(numbers))
        digits = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        text = pc.if_else(whole, digits, values.cast(pa.string()))
        rounded = pa.array(np.char.mod("%.16e", numbers[~exact]), pa.string())
        return pc.if_else(np.isnan(numbers), None, pc.replace_with_mask(text, ~exact, rounded))
    if pa.types.is_nested(values.type):
        values = pa.array([_spelled(value) for value in values.to_pylist()], pa.string())
    text = values.cast(pa.string())
    if pa.types.is_decimal(values.type):
        text = pc.replace_substring_regex(text, r"\.0+$", "")
    return pc.if_else(pc.equal(text, ""), None, text)


def as_name(values: pa.Array) -> pa.Array:
    """An id or a label: text without the spaces around it."""
    return as_text(pc.ascii_trim(as_text(values), " "))


def as_instants(times: pa.Array) -> pa.Array:
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("s"))
    return times.cast(INSTANT, safe=False)


def as_topics(values: pa.Array) -> pa.Array:
    """Lists of names, null where there are none."""
    if not is_list(values.type):
        text = as_text(values).dictionary_encode()
        values = pa.array(map(_split, text.dictionary.to_pylist()), TOPICS).take(text.indices)
    names = as_name(values.flatten())
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    bounds = offsets_of(names.is_valid().to_numpy(zero_copy_only=False).astype(np.int64))
    bounds = bounds[offsets_of(lengths)]
    return pc.if_else(np.diff(bounds) > 0, as_lists(bounds, names.drop_null()), None)


def _split(text: str) -> Sequence[str | None]:
    if text.startswith("[") and not re.search(r"'\s+'", text):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError):
                return [_spelled(item) for item in parse(text)]
    return [re.sub(rules.TOPIC_WRAPPING, "", t) for t in re.split(rules.TOPIC_SEPARATOR, text)]


def _spelled(value: Any) -> str | None:
    import pandas as pd

    if isinstance(value, list | tuple | set | np.ndarray):
        return json.dumps([_spelled(item) for item in value])
    if pd.isna(value):
        return None
    if isinstance(value, float | np.floating):
        return as_text(pa.array([value]))[0].as_py()
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, date) else str(value)
