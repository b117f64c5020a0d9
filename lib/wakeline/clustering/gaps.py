"""Groups that are really apart: small cells are merged until a gap lies between every two.

Two sets of users are apart when, along the line that best tells them apart, their density has a
significant valley and they differ by far more than the noise of a single user. Neither test
assumes a shape or size for a group, so a varied group stays whole and a small one stays separate.
"""

import numpy as np

from wakeline.clustering.signatures import Signatures

# The log-likelihood ratio that a valley needs, on each side, against a flat density.
_EVIDENCE = 7.0
# The distance between the two means, in standard deviations of one user's noise.
_SEPARATION = 3.0
_EDGES_A_SIDE = 14
_SHRINKAGE = 0.02


def merge_cells(cells: np.ndarray, points: np.ndarray, signatures: Signatures) -> np.ndarray:
    """Labels from 0 up. Cells that are nearest in `points` are compared first."""
    groups = {cell: np.flatnonzero(cells == cell) for cell in range(cells.max() + 1)}
    groups = {cell: rows for cell, rows in groups.items() if len(rows)}
    apart: set[tuple[int, int]] = set()
    unused = cells.max() + 1
    while True:
        centres = {name: points[rows].mean(axis=0) for name, rows in groups.items()}
        pairs = [(a, b) for a in groups for b in groups if a < b and (a, b) not in apart]
        if not pairs:
            break
        a, b = min(pairs, key=lambda pair: np.square(centres[pair[0]] - centres[pair[1]]).sum())
        sides = split_at_gap(groups[a], groups[b], signatures)
        if sides is None:
            groups[unused] = np.concatenate([groups.pop(a), groups.pop(b)])
            unused += 1
        else:
            groups[a], groups[b] = sides
            apart.add((a, b))
    labels = np.empty(len(cells), np.int64)
    for label, rows in enumerate(groups.values()):
        labels[rows] = label
    return labels


def split_at_gap(
    first: np.ndarray, second: np.ndarray, signatures: Signatures
) -> tuple[np.ndarray, np.ndarray] | None:
    """The users of both sets, divided where the gap between them lies; None if there is none."""
    line = _discriminant(signatures.points[first], signatures.points[second])
    both = np.concatenate([first, second])
    position = signatures.points[both] @ line
    evidence, cut = deepest_valley(position[: len(first)], position[len(first) :])
    if evidence < _EVIDENCE:
        return None
    low = position < cut
    noise = np.square(signatures.noise[both] @ line)
    separation = position[~low].mean() - position[low].mean()
    if separation < _SEPARATION * np.sqrt((noise[low].mean() + noise[~low].mean()) / 2):
        return None
    return both[low], both[~low]


def deepest_valley(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The strongest evidence that an interval is emptier than both its neighbours, and its middle."""
    values = np.sort(np.concatenate([first, second]))
    resolution = 1e-3 * (values[-1] - values[0])
    if resolution < 1e-12:
        return 0.0, 0.0
    # Spreading ties a little gives identical users a width, and so a density.
    values = values + np.linspace(-resolution, resolution, len(values))
    levels = (1 - np.cos(np.linspace(0, np.pi, _EDGES_A_SIDE))) / 2
    ranks = np.concatenate([levels * (len(first) - 1), len(first) + levels * (len(second) - 1)])
    ranks = np.unique(np.append(ranks.round().astype(int), np.diff(values).argmax() + np.arange(2)))
    steps = (ranks - ranks[:, None]).clip(0)
    widths = np.abs(values[ranks] - values[ranks, None]) + 1e-300
    # [i, j, h]: the valley from edge i to edge j, against the hill from h to i, or from j to h.
    valley = (steps[:, :, None], widths[:, :, None])
    left = _denser(steps.T[:, None], widths.T[:, None], *valley).max(axis=2)
    right = _denser(steps[None], widths[None], *valley).max(axis=2)
    evidence = np.where(steps > 0, np.minimum(left, right), 0)
    i, j = np.unravel_index(evidence.argmax(), evidence.shape)
    inside = values[ranks[i] : max(ranks[j], ranks[i] + 1) + 1]
    reach = max(len(inside) // 4, 1)
    emptiest = (inside[reach:] - inside[:-reach]).argmax()
    return float(evidence[i, j]), float(inside[emptiest] + inside[emptiest + reach]) / 2


def _denser(
    count: np.ndarray, width: np.ndarray, other_count: np.ndarray, other_width: np.ndarray
) -> np.ndarray:
    """The log-likelihood ratio for one interval being denser than another."""

    def fit(count: np.ndarray, width: np.ndarray) -> np.ndarray:
        return count * np.log(np.maximum(count, 1) / width)

    ratio = fit(count, width) + fit(other_count, other_width)
    ratio -= fit(count + other_count, width + other_width)
    return np.where(count * other_width > other_count * width, ratio, 0)


def _discriminant(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Fisher's direction from the first set to the second, shrunk so that few users cannot fake it."""
    deviations = np.concatenate([first - first.mean(axis=0), second - second.mean(axis=0)])
    scatter = deviations.T @ deviations / len(deviations)
    size = len(scatter)
    ridge = (_SHRINKAGE + size / len(deviations)) * np.trace(scatter) / size + 1e-12
    line = np.linalg.solve(scatter + ridge * np.eye(size), second.mean(axis=0) - first.mean(axis=0))
    return line / max(np.linalg.norm(line), 1e-300)
