"""How posts are written, whatever they are about."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MARKS = ("http", "#", "@", " ", "?", "!", ":", ".", ",", '"')


def style_of(text: pa.Array) -> np.ndarray:
    """For each post, the logarithms of its characters, its bytes and its count of each mark."""
    counts = [pc.utf8_length(text), pc.binary_length(text)]
    counts += [pc.count_substring(text, mark) for mark in _MARKS]
    return np.log1p(np.column_stack([count.fill_null(0) for count in counts]), dtype=np.float64)
