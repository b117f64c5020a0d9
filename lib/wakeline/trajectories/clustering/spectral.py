"""Spectral embeddings, solved on the landmarks and extended to any user (Nyström's method)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

_SAME = 1e-7
"""A distance below this is a landmark meeting itself, or an exact copy of itself."""
_LEAST_SIMILARITY = 1e-12
"""Keeps every degree above zero, however far a user is from the rest."""
_SMALLEST_EIGENVALUE = 1e-6
_SINKHORN_ROUNDS = 20
_SPARE_DIMENSIONS = 48
# The least kernel scale: a multiple of the usual distance to a nearest neighbour, which is noise,
# plus a share of the mean distance, which keeps near-identical users from setting the scale.
_FLOOR_OF_NOISE = 12
_FLOOR_OF_MEAN = 0.03


@dataclass(frozen=True, eq=False)
class Embedding(ABC):
    """Turns a user's distances to the landmarks into coordinates."""

    per_event: ClassVar[bool]
    """Whether it takes distances per event, or between whole sequences."""
    weights: np.ndarray
    """The share of users that each landmark stands for."""
    projection: np.ndarray
    """Landmarks × dimensions."""
    eigenvalues: np.ndarray

    @classmethod
    @abstractmethod
    def fit(
        cls, distances: np.ndarray, landmarks: np.ndarray, weights: np.ndarray, dimensions: int
    ) -> Self:
        """From the distances of users × landmarks; `landmarks` says which rows those are."""

    @abstractmethod
    def similarities(self, distances: np.ndarray) -> np.ndarray:
        """Users × landmarks, from 0 to 1."""

    @abstractmethod
    def coordinates(self, distances: np.ndarray) -> np.ndarray:
        """Users × dimensions, from users × landmarks. Each row depends on that row alone."""

    @property
    def eigengaps(self) -> np.ndarray:
        """For 1, 2, ... clusters, the drop from that eigenvalue to the next."""
        return -np.diff(self.eigenvalues)

    def _project(self, similarities: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, `vecdot` rounds the same way whatever the number of rows.
        return np.vecdot(similarities[:, None], np.ascontiguousarray(self.projection.T))


@dataclass(frozen=True, eq=False)
class PaperEmbedding(Embedding):
    """The top eigenvectors of K^-½ S K^-½, where S = exp(−D/2) with a zero diagonal."""

    per_event = False

    @classmethod
    def fit(
        cls, distances: np.ndarray, landmarks: np.ndarray, weights: np.ndarray, dimensions: int
    ) -> Self:
        square = cls(weights, np.empty(0), np.empty(0)).similarities(distances[landmarks])
        square = (square + square.T) / 2
        root = np.sqrt(weights / (square @ weights))
        values, vectors = _top_eigenpairs(square * np.outer(root, root), dimensions)
        return cls(weights, root[:, None] * vectors / _divisors(values), values)

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        similar = np.exp(distances / -2)
        similar[_diagonal(distances)] = 0
        return similar + _LEAST_SIMILARITY

    def coordinates(self, distances: np.ndarray) -> np.ndarray:
        similar = self.similarities(distances)
        return self._project(similar) / np.sqrt(np.vecdot(similar, self.weights))[:, None]


@dataclass(frozen=True, eq=False)
class AdaptiveEmbedding(Embedding):
    """A kernel scale for each user (local scaling), and equal degrees (Sinkhorn balancing)."""

    per_event = True
    nearest: np.ndarray
    """Each landmark's distance to the nearest other user."""
    scales: np.ndarray
    """Each landmark's kernel scale."""
    floor: float
    """Added to distances before their harmonic mean is taken."""
    scale_share: float = 0.25
    """A user's scale is this share of the harmonic mean of their distances."""
    noise_share: float = 0.49
    """The share of a user's distance to their nearest neighbour that is put down to their own
    noise. It is under a half, so that two users still differ when there is no one else."""

    @classmethod
    def fit(
        cls, distances: np.ndarray, landmarks: np.ndarray, weights: np.ndarray, dimensions: int
    ) -> Self:
        square = distances[landmarks]
        nearest = np.partition(distances, 1, axis=0)[1]
        noise = np.quantile(nearest, 0.5, weights=weights, method="inverted_cdf")
        floor = _FLOOR_OF_NOISE * noise + _FLOOR_OF_MEAN * (weights @ square @ weights) + _SAME
        unsolved = np.empty(0)
        kernel = cls(weights, unsolved, unsolved, nearest, unsolved, float(floor))
        kernel = replace(kernel, scales=kernel._scales(kernel._denoised(square)))
        similar = kernel.similarities(distances)
        square = similar[landmarks]
        square = (square + square.T) / 2

        balance = 1 / np.sqrt(square @ weights)
        for _ in range(_SINKHORN_ROUNDS):
            balance = np.sqrt(balance / (square @ (weights * balance)))
        root = np.sqrt(weights) * balance
        square *= np.outer(root, root)
        values, vectors = _top_eigenpairs(square, dimensions + _SPARE_DIMENSIONS)
        # Each dimension ends up weighted by the root of its eigenvalue, so spare ones do no harm.
        projection = root[:, None] * vectors / np.sqrt(_divisors(values))
        factors = similar @ projection / (similar @ (weights * balance))[:, None]
        values, rotation = _orthogonalise(factors, dimensions)
        return replace(kernel, projection=projection @ rotation, eigenvalues=values)

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        exponent = self._denoised(distances)
        exponent /= -np.sqrt(self._scales(exponent))[:, None]
        exponent /= np.sqrt(self.scales)
        return np.exp(exponent, out=exponent) + _LEAST_SIMILARITY

    def coordinates(self, distances: np.ndarray) -> np.ndarray:
        points = self._project(self.similarities(distances))
        return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)

    @property
    def eigengaps(self) -> np.ndarray:
        # The top eigenvector of a balanced matrix is constant, with eigenvalue 1, and is not kept.
        return -np.diff(self.eigenvalues, prepend=1.0)

    def _denoised(self, distances: np.ndarray) -> np.ndarray:
        """A model overfits a short sequence, which adds to all that user's distances."""
        excess = distances.copy()
        rows, itself = _diagonal(distances)
        excess[rows, itself] = 2 * self.noise_share * self.nearest[itself]
        excess -= self.noise_share * excess.min(axis=1, keepdims=True)
        excess -= self.noise_share * self.nearest
        return np.maximum(excess, 0, out=excess)

    def _scales(self, denoised: np.ndarray) -> np.ndarray:
        return self.scale_share / np.vecdot(1 / (denoised + self.floor), self.weights)


@dataclass(frozen=True, eq=False)
class WideEmbedding(AdaptiveEmbedding):
    """For short sequences. Many are the same, and a narrow kernel would join only the copies."""

    scale_share: float = 1.0


def equal_weights(count: int) -> np.ndarray:
    return np.full(count, 1 / count)


def _diagonal(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the users who are landmarks, and the column of each."""
    rows = np.flatnonzero(distances.min(axis=1) < _SAME)
    return rows, distances[rows].argmin(axis=1)


def _orthogonalise(factors: np.ndarray, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of `factors @ factors.T` once balanced, and the rotation to its axes.

    That matrix is Nyström's estimate of the similarities of all users. Its eigenvectors depend
    less on the choice of landmarks than those of the landmarks' own matrix do.
    """
    balance = np.ones(len(factors))
    for _ in range(_SINKHORN_ROUNDS):
        degrees = factors @ (balance @ factors) / len(factors)
        balance = np.sqrt(balance / degrees.clip(0.5, 2))
    covariance = np.cov(factors * balance[:, None], rowvar=False, bias=True)
    values, rotation = _top_eigenpairs(covariance, dimensions)
    return values, rotation * (values > _SMALLEST_EIGENVALUE)


def _divisors(eigenvalues: np.ndarray) -> np.ndarray:
    """Dividing by these turns a dimension whose eigenvalue is only rounding error into zeros."""
    return np.where(eigenvalues > _SMALLEST_EIGENVALUE, eigenvalues, np.inf)


def _top_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest first, each vector with its largest entry positive."""
    from scipy.linalg import eigh

    top = [max(len(matrix) - count, 0), len(matrix) - 1]
    values, vectors = eigh(matrix, subset_by_index=top, driver="evx", overwrite_a=True)
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    return values[::-1].copy(), vectors[:, ::-1]
