"""Scores turned into probabilities by a logistic fit."""

import numpy as np
from scipy.special import expit, logit

_NEWTON_STEPS = 25
_MAX_CELLS = 300_000
_PENALTY = 0.1
"""Keeps the weights finite when the truth is all alike."""


def log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(probability.clip(1e-4, 1 - 1e-4))


def fit_scaling(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The slope of each column of `scores` and the intercept that fit these cells' truth best."""
    stride = len(scores) // _MAX_CELLS + 1
    design = np.column_stack([scores[::stride], np.ones(len(scores[::stride]))])
    sign = 2.0 * truth[::stride] - 1

    weights = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        miss = expit(-sign * (design @ weights))
        curvature = (design.T * (miss * (1 - miss))) @ design + _PENALTY * np.eye(len(weights))
        step = np.linalg.solve(curvature, design.T @ (sign * miss) - _PENALTY * weights)
        weights += step
        if abs(step).max() < 1e-4:
            break
    return weights


def scaled(scores: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Probabilities from a fit to one column of scores."""
    return expit(scaling[0] * scores + scaling[1])
