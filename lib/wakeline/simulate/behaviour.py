"""Planted behaviour: who belongs to which group, and the labels of their events."""

import numpy as np
from numpy.typing import ArrayLike

from wakeline.hmm import HMMBank, Sequences
from wakeline.ragged import ranges

COHORTS = ("science", "conspiracy", "mixed")
POLARISED_SHARE = 0.95

# The labels fall into two sides. A rhythm is the chance of changing side right after a change,
# and after a repeat; both sides are treated alike, so every rhythm has the same label shares.
_CHANGES: dict[str, tuple[float, float] | None] = {
    "long runs": (0.04, 0.04),
    "alternating": (0.94, 0.94),
    "no memory": (0.5, 0.5),
    "cycle of three": None,
    "short runs": (0.24, 0.24),
    "pairs": (0.06, 0.94),
    "spells": (0.9, 0.12),
    "never thrice": (0.6, 0.98),
}
RHYTHMS = tuple(_CHANGES)
_STRAY = 0.01
_SHORTEST_FOR_COHORTS = 21


def rhythm_models(n_labels: int) -> HMMBank:
    """One four-state model for each of `RHYTHMS`."""
    weight = 1 / np.sqrt(1 + np.arange(n_labels) // 2)
    sides = np.stack([weight * (np.arange(n_labels) % 2 == side) for side in (0, 1)])
    sides /= sides.sum(axis=1, keepdims=True)
    left, right = (1 - _STRAY) * sides + _STRAY * sides[::-1]
    transition: list[ArrayLike] = []
    start, emission = [], []
    for changes in _CHANGES.values():
        if changes is None:
            start.append([1 / 3, 1 / 3, 1 / 3, 0])
            transition.append(0.97 * np.eye(4)[[1, 2, 0, 0]] + [0.01, 0.01, 0.01, 0])
            emission.append([left, right, (left + right) / 2, left])
        else:
            new, old = changes
            start.append([0.25] * 4)
            transition.append(
                [
                    [0, 1 - new, new, 0],
                    [0, 1 - old, old, 0],
                    [new, 0, 0, 1 - new],
                    [old, 0, 0, 1 - old],
                ]
            )
            emission.append([left, left, right, right])
    return HMMBank(np.array(start), np.array(transition), np.array(emission))


def cohort_sequences(
    cohort: np.ndarray, lengths: np.ndarray, random: np.random.Generator
) -> Sequences:
    """Two labels; users are drawn again until their shares fit the definition of their cohort."""
    sequences = _leaning_models(cohort, random).sample(lengths, random)
    while True:
        shares = sequences.counts(2) / lengths[:, None]
        found = np.where(shares.max(axis=1) > POLARISED_SHARE, shares.argmax(axis=1), 2)
        wrong = np.flatnonzero((found != cohort) & (lengths >= _SHORTEST_FOR_COHORTS))
        if not len(wrong):
            return sequences
        again = _leaning_models(cohort[wrong], random).sample(lengths[wrong], random)
        sequences.symbols[ranges(sequences.offsets[wrong], lengths[wrong])] = again.symbols


def _leaning_models(cohort: np.ndarray, random: np.random.Generator) -> HMMBank:
    """Each user has their own share of the second label, and their own tendency to repeat."""
    stray = random.uniform(0, 1 - POLARISED_SHARE, len(cohort))
    share = np.choose(cohort, [stray, 1 - stray, random.beta(2, 2, len(cohort))])
    shares = np.stack([1 - share, share], axis=1)
    repeat = random.uniform(0, 0.8, len(cohort))[:, None, None]
    transition = repeat * np.eye(2) + (1 - repeat) * shares[:, None]
    return HMMBank(shares, transition, np.broadcast_to(np.eye(2), transition.shape))
