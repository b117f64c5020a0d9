"""Shares with 95% intervals, from sums that are the same in any order."""

import numpy as np
import pyarrow as pa

from wakeline.exposure.metrics import Z_95

ONE = 2**30
"""Fractions are summed as whole multiples of 1 / ONE."""

Sums = dict[str, np.ndarray]


def fixed(values: np.ndarray) -> np.ndarray:
    return np.rint(values * ONE).astype(np.int64)


def wilson(name: str, share: np.ndarray, n: np.ndarray, extra: np.ndarray | float = 0) -> Sums:
    """Wilson's interval for a share of `n` users.

    `extra` is any further variance, in multiples of `share * (1 - share)`, as 1 / n is.
    """
    spread = 1 / n + extra
    pull = Z_95**2 * spread
    centre = (share + pull / 2) / (1 + pull)
    margin = Z_95 * np.sqrt((share * (1 - share) + pull / 4) * spread) / (1 + pull)
    return around(name, centre, margin) | {name: share}


def around(name: str, share: np.ndarray, margin: np.ndarray) -> Sums:
    low, high = (share - margin).clip(0, 1), (share + margin).clip(0, 1)
    return {name: share, f"{name}_low": low, f"{name}_high": high}


def with_nulls(columns: Sums) -> dict[str, pa.Array]:
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
