"""The ways to cluster."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from wakeline.trajectories.clustering.fitter import Fitter
from wakeline.trajectories.clustering.landmarks import thin_copies
from wakeline.trajectories.clustering.latent_classes import (
    classes_from,
    count_classes,
    crisper_classes,
    fit_classes,
    useful,
)
from wakeline.trajectories.clustering.mixture import Mixture, refine
from wakeline.trajectories.clustering.partition import (
    EmbeddedUsers,
    find_groups,
    k_means,
    needed_groups,
    settled,
    silhouette,
)
from wakeline.trajectories.clustering.signatures import centroids
from wakeline.trajectories.clustering.spectral import (
    AdaptiveEmbedding,
    Embedding,
    PaperEmbedding,
    WideEmbedding,
)
from wakeline.trajectories.clustering.users import Histories

_FEW_EVENTS = 30
_MOST_EM_STARTS = 10
_EM_EVENTS = 1000
_HARDLY_REAL = 0.2


class Method(ABC):
    """The steps in which the methods differ."""

    embedding: ClassVar[type[Embedding]] = AdaptiveEmbedding
    finds_groups_by: ClassVar[Literal["gaps", "likelihood"]] = "gaps"

    def fitter(self, smoothed: Fitter) -> Fitter:
        """How each user's HMM is fitted."""
        return smoothed

    def learned_from(self, histories: Histories) -> tuple[np.ndarray, np.ndarray]:
        """The rows to learn from, and for each row of `histories` the one that stands for it."""
        return thin_copies(histories)

    def groups(self, sample: EmbeddedUsers) -> np.ndarray:
        """The groups that the users fall into by themselves, as labels from 0 up."""
        found = find_groups(sample.points, sample.signatures, sample.seed)
        return needed_groups(sample.histories, found, sample.fitters)

    def regrouped(self, subset: EmbeddedUsers) -> np.ndarray:
        """Likewise but more quickly, for a subset of users who had groups."""
        return find_groups(subset.points, subset.signatures, subset.seed)

    @abstractmethod
    def partition(
        self, sample: EmbeddedUsers, groups: np.ndarray, k: int, starts: int
    ) -> np.ndarray:
        """Each user's cluster, from 0 up; fewer than `k` clusters if users are too alike."""

    @abstractmethod
    def mixture(self, sample: EmbeddedUsers, labels: np.ndarray) -> Mixture | None:
        """Models that place every user by likelihood, or None to place them in the embedding."""


class Paper(Method):
    """Maximum likelihood from a uniform start, and k-means (arXiv 1611.05778)."""

    embedding = PaperEmbedding

    def fitter(self, smoothed: Fitter) -> Fitter:
        n_states, n_symbols = smoothed.shape
        uniform = np.ones((n_states, n_states)), np.ones((n_states, n_symbols)) / n_symbols
        return smoothed.unsmoothed().starting_at(*uniform)

    def partition(
        self, sample: EmbeddedUsers, groups: np.ndarray, k: int, starts: int
    ) -> np.ndarray:
        return k_means(sample.points, k, sample.seed, starts)

    def mixture(self, sample: EmbeddedUsers, labels: np.ndarray) -> None:
        return None


class Adaptive(Method):
    """The default. `docs/methods.md` gives the reason for each departure from the paper."""

    def partition(
        self, sample: EmbeddedUsers, groups: np.ndarray, k: int, starts: int
    ) -> np.ndarray:
        """K-means favours clusters of one size, so the groups with gaps between them come first."""
        points, seed = sample.points, sample.seed
        if k == groups.max() + 1:
            is_final = k == 1 or sample.signatures.homogeneous(groups)
            return groups if is_final else settled(points, groups)
        plain = k_means(points, k, seed, starts)
        if k > groups.max() + 1:
            return self._or_classes(sample, plain) if starts >= _MOST_EM_STARTS else plain
        joined = k_means(centroids(points, groups), k, seed, starts, np.bincount(groups))[groups]
        return max(joined, plain, key=lambda labels: round(silhouette(points, labels), 9))

    def _or_classes(self, sample: EmbeddedUsers, plain: np.ndarray) -> np.ndarray:
        """Latent classes instead, if they are kinds of user whose members hardly differ.

        Where small groups overlap, k-means would rather split a large one.
        """
        if not sample.signatures.homogeneous(plain):
            return plain
        histories, k = sample.histories.latest(_EM_EVENTS), int(plain.max()) + 1
        classes = fit_classes(histories, sample.fitters, k, _MOST_EM_STARTS).labels
        left, by_k_means = map(sample.signatures.real_share, (classes, plain))
        return classes if classes.max() + 1 == k and left < min(by_k_means, _HARDLY_REAL) else plain

    def mixture(self, sample: EmbeddedUsers, labels: np.ndarray) -> Mixture | None:
        """Where one model describes a whole cluster, its likelihood is the best rule there is."""
        if not sample.signatures.homogeneous(labels):
            return None
        return refine(sample.histories, labels, sample.fitters)


class LatentClasses(Method):
    """The default where most users have few events.

    It learns from a few events of every user, or the longest histories would decide alone.
    """

    embedding = WideEmbedding
    finds_groups_by = "likelihood"

    def learned_from(self, histories: Histories) -> tuple[np.ndarray, np.ndarray]:
        """All of them: short sequences are often the same, and how often is what counts."""
        return np.arange(len(histories)), np.arange(len(histories))

    def groups(self, sample: EmbeddedUsers) -> np.ndarray:
        histories = sample.histories.latest(_FEW_EVENTS)
        return count_classes(histories, sample.fitters, _MOST_EM_STARTS // 2).labels

    def regrouped(self, subset: EmbeddedUsers) -> np.ndarray:
        return np.zeros(len(subset.points), np.int64)

    def partition(
        self, sample: EmbeddedUsers, groups: np.ndarray, k: int, starts: int
    ) -> np.ndarray:
        plain = k_means(sample.points, k, sample.seed, starts)
        if k == 1 or self._has_several_channels(sample):
            return plain
        histories, fitters = sample.histories.latest(_FEW_EVENTS), sample.fitters
        classes = crisper_classes(histories, fitters, plain, min(starts, _MOST_EM_STARTS))
        return classes.labels if classes else plain

    def mixture(self, sample: EmbeddedUsers, labels: np.ndarray) -> Mixture | None:
        if labels.any() and self._has_several_channels(sample):
            return None
        histories = sample.histories.latest(_FEW_EVENTS)
        classes = classes_from(histories, sample.fitters, labels, _MOST_EM_STARTS)
        used = np.unique(classes.mixture.posterior(sample.histories).argmax(axis=1))
        is_whole = len(used) == labels.max() + 1
        is_useful = not labels.any() or useful([classes], histories, sample.fitters)
        return classes.mixture if is_whole and is_useful else None

    def _has_several_channels(self, sample: EmbeddedUsers) -> bool:
        """Then classes give only the number of clusters: by likelihood, the hours of one sitting
        would outvote every other channel."""
        return len(sample.fitters.channels) > 1


def method_for(name: str, lengths: np.ndarray) -> Method:
    """By its name in `trajectories.method`, for users with so many events."""
    if name == "paper":
        return Paper()
    return LatentClasses() if np.median(lengths) < _FEW_EVENTS else Adaptive()
