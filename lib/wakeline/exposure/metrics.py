"""How good an estimate is. Each array has a row for each user and a column for each topic."""

import numpy as np

Z_95 = 1.96
_CALIBRATION_BINS = 10


def is_exposed(probability: np.ndarray) -> np.ndarray:
    """The 0/1 estimate with the lowest expected L1."""
    return probability > 0.5


def l1(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of each row's 0/1 estimates that are wrong.

    >>> l1(np.array([[0.9, 0.2, 0.6, 0.1]]), np.array([[1, 1, 0, 0]])).tolist()
    [0.5]
    """
    return (is_exposed(probability) != truth).mean(axis=1)


def average_precision(scores: np.ndarray, truth: np.ndarray, silent: np.ndarray) -> np.ndarray:
    """How well each row ranks the true topics among its silent ones; NaN where none is true."""
    from scipy.stats import rankdata

    def as_high_among(cells: np.ndarray) -> np.ndarray:
        return rankdata(np.where(cells, -scores.astype(float), np.inf), "max", axis=1)

    hits = truth & silent
    precision = as_high_among(hits) / as_high_among(silent)
    return (precision * hits).sum(axis=1) / np.where(hits.any(axis=1), hits.sum(axis=1), np.nan)


def reliability(probability: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """For each occupied tenth of the scale: its `cells`, their `predicted` and `observed` means."""
    tenth = np.minimum(probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    _, tenth, cells = np.unique(tenth, return_inverse=True, return_counts=True)
    return {
        "predicted": np.bincount(tenth, probability) / cells,
        "observed": np.bincount(tenth, truth) / cells,
        "cells": cells,
    }


def calibration_error(probability: np.ndarray, truth: np.ndarray) -> float:
    """The expected calibration error of some cells.

    >>> calibration_error(np.array([0.25, 0.25, 1.0, 1.0]), np.array([0, 1, 1, 1]))
    0.125
    """
    bins = reliability(probability, truth)
    gaps = abs(bins["predicted"] - bins["observed"])
    return float(gaps @ bins["cells"] / max(len(truth), 1))


def mean_and_error(values: np.ndarray, users: np.ndarray) -> tuple[float, float]:
    """The mean of the values that are not NaN, and its standard error.

    Rows of one user are not independent, so the error is taken between users.
    """
    known = ~np.isnan(values)
    if not known.any():
        return np.nan, np.nan
    mean = values[known].mean()
    totals = np.bincount(np.unique(users[known], return_inverse=True)[1], values[known] - mean)
    if len(totals) < 2:
        return float(mean), np.nan
    return float(mean), float(np.sqrt(totals.var(ddof=1) * len(totals)) / known.sum())
