"""Cutting the embedded users into parts, and measuring the parts."""

import warnings
from dataclasses import dataclass

import numpy as np

from wakeline.trajectories.clustering.gaps import merge_cells
from wakeline.trajectories.clustering.mixture import log_likelihood, mixture_score
from wakeline.trajectories.clustering.signatures import Signatures, centroids
from wakeline.trajectories.clustering.users import Fitters, Histories

JUDGED_USERS = 1000
_CELLS = 24
_USERS_A_CELL = 3


@dataclass(frozen=True, eq=False)
class EmbeddedUsers:
    """The users that clusters are learned from, in random order."""

    histories: Histories
    points: np.ndarray
    """Users × dimensions of the embedding."""
    signatures: Signatures
    fitters: Fitters

    @property
    def seed(self) -> int:
        return self.fitters.lead.seed

    def take(self, rows: np.ndarray) -> "EmbeddedUsers":
        parts = self.histories.take(rows), self.points[rows], self.signatures.take(rows)
        return EmbeddedUsers(*parts, self.fitters)


def find_groups(points: np.ndarray, signatures: Signatures, seed: int) -> np.ndarray:
    """Far more cells than there are likely to be groups, merged until only gaps divide them."""
    count = min(_CELLS, -(-len(points) // _USERS_A_CELL))
    return merge_cells(k_means(points, count, seed, starts=1), signatures)


def needed_groups(histories: Histories, groups: np.ndarray, fitters: Fitters) -> np.ndarray:
    """The groups, with any joined to another that a mixture of their pooled HMMs does not need.

    A group must raise the log-likelihood by more than its number of parameters (Akaike's
    criterion). The far tail of one population can look like a group, but does not do that.
    """
    while groups.max() > 0:
        sizes, others = np.bincount(groups), ~np.eye(groups.max() + 1, dtype=bool)
        scores, parameters = log_likelihood(fitters.pool(histories, groups), histories), 0
        for fitter, sequences in fitters.paired(histories):
            n_states, n_symbols = fitter.shape
            used = np.count_nonzero(centroids(sequences.counts(n_symbols), groups), axis=1)
            parameters += n_states * (n_states + used - 1)
        without = [mixture_score(scores[:, kept], sizes[kept]) for kept in others]
        gains = (mixture_score(scores, sizes) - np.array(without)) / parameters
        weakest = gains.argmin()
        if gains[weakest] > 1:
            break
        fits = np.where(others[weakest], scores[groups == weakest].sum(axis=0), -np.inf)
        joined = np.where(groups == weakest, fits.argmax(), groups)
        groups = np.unique(joined, return_inverse=True)[1]
    return groups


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


def settled(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels after k-means from their own centres, which only moves the borders."""
    from sklearn.cluster import k_means as lloyd

    return lloyd(points.round(9), labels.max() + 1, init=centroids(points, labels), n_init=1)[1]


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean over the first users; 0 where it is not defined."""
    from sklearn.metrics import silhouette_score

    points, labels = points[:JUDGED_USERS], labels[:JUDGED_USERS]
    defined = 1 < len(np.unique(labels)) < len(labels)
    return float(silhouette_score(points, labels)) if defined else 0.0


def explained_share(values: np.ndarray, labels: np.ndarray) -> float:
    """The share of the variance of `values` that lies between the clusters (η²)."""
    fitted = centroids(values[:, None], labels)[labels]
    return float(fitted.var() / values.var()) if np.ptp(values) else 0.0
