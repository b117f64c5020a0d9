"""Partitions of the embedded users for each number of clusters, and how good each one is."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wakeline.clustering.gaps import merge_cells
from wakeline.clustering.signatures import Signatures, centroids

_CELLS = 24
_SMALLEST_CELL = 3
_JUDGED_USERS = 1000
_RESAMPLES = 3
_RESAMPLED_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray
    """Each user's cluster, from 0 up."""
    cells: np.ndarray
    """A finer partition into compact parts, whose centres mark out the clusters."""
    silhouette: float
    separated: bool
    """Whether gaps lie between the clusters."""

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


def k_means(
    points: np.ndarray, k: int, seed: int, starts: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Labels from 0 up; fewer than `k` of them where there are fewer distinct points."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(min(k, len(points)), n_init=starts, random_state=seed)
        labels = means.fit(points.round(9), sample_weight=weights).labels_
    return np.unique(labels, return_inverse=True)[1]


def partitions(
    points: np.ndarray,
    signatures: Signatures | None,
    counts: Sequence[int],
    seed: int,
    starts: int = 10,
) -> tuple[dict[int, Partition], Partition | None]:
    """The better partition for each of `counts`, and the one whose clusters have gaps between them.

    K-means favours clusters of one size, so it competes with the separated groups, merged down to
    the count. Without `signatures` it is alone.
    """
    judge = Silhouette(points)
    found = []
    for k in counts:
        labels = k_means(points, k, seed, starts)
        found.append(Partition(labels, labels, judge(labels), separated=False))
    natural = None
    if signatures is not None:
        cells = k_means(points, min(_CELLS, -(-len(points) // _SMALLEST_CELL)), seed, starts=1)
        groups = merge_cells(cells, points, signatures)
        cells = np.unique(groups * _CELLS + cells, return_inverse=True)[1]
        natural = Partition(groups, cells, judge(groups), separated=True)
        centres, sizes = centroids(points, groups), np.bincount(groups)
        for k in (k for k in counts if k < natural.k):
            labels = k_means(centres, k, seed, starts, sizes)[groups]
            found.append(Partition(labels, cells, judge(labels), separated=True))
        found.append(natural)
    best = {}
    for partition in sorted(found, key=lambda partition: round(partition.silhouette, 9)):
        best[partition.k] = partition
    return dict(sorted(best.items())), natural


def stability(
    points: np.ndarray, signatures: Signatures | None, found: dict[int, Partition], seed: int
) -> dict[int, float]:
    """For each count, the mean adjusted Rand index against partitions made afresh from subsets."""
    from sklearn.metrics import adjusted_rand_score

    random = np.random.default_rng(seed)
    size = min(int(np.ceil(_RESAMPLED_SHARE * len(points))), _JUDGED_USERS)
    scores = dict.fromkeys(found, 0.0)
    for _ in range(_RESAMPLES):
        rows = random.choice(len(points), size, replace=False)
        again, _ = partitions(points[rows], signatures and signatures.take(rows), [*found], seed, 2)
        for k in found.keys() & again.keys():
            scores[k] += adjusted_rand_score(found[k].labels[rows], again[k].labels) / _RESAMPLES
    return scores


class Silhouette:
    """The mean silhouette of the first users, for any number of partitions of the same points."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial.distance import cdist

        self._distances = cdist(points[:_JUDGED_USERS], points[:_JUDGED_USERS])

    def __call__(self, labels: np.ndarray) -> float:
        labels = np.unique(labels[:_JUDGED_USERS], return_inverse=True)[1]
        sizes, rows = np.bincount(labels), np.arange(len(labels))
        if len(sizes) == 1:
            return 0.0
        means = centroids(self._distances, labels).T
        within = means[rows, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
        means[rows, labels] = np.inf
        between = means.min(axis=1)
        widths = (between - within) / np.maximum(np.maximum(between, within), 1e-300)
        return float(np.where(sizes[labels] > 1, widths, 0).mean())


def explained_share(values: np.ndarray, labels: np.ndarray) -> float:
    """The share of the variance of `values` that lies between the clusters."""
    fitted = centroids(values[:, None], labels)[labels]
    return float(fitted.var() / values.var()) if np.ptp(values) else 0.0
