"""A panel of contributors, who vote on a user's topics by how alike their words are."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from wakeline.compiled import compiled
from wakeline.exposure.histories import Evidence

_MEMBERS = 2000
_TERMS_A_MEMBER = 1200
_DIMENSIONS = 64
_SMOOTHING = 4.0
"""A member's terms are mixed with this many average histories."""


@dataclass(frozen=True)
class Panel:
    """Terms are topics and words. Each member has a smoothed unigram model of them."""

    activity: np.ndarray
    """Members × topics."""
    lift: np.ndarray
    """With `members` and `starts`, a sparse terms × members matrix: the log of how much likelier
    a term is for a member than it would be had they never used it."""
    members: np.ndarray
    starts: np.ndarray
    unused: np.ndarray
    """The log of how much less likely than average a member makes a term they never used."""
    axes: np.ndarray
    """Projects a user's total lift under each member onto the leading directions."""
    positions: np.ndarray
    """The members in that embedding."""
    embedding_sharpness: float = 15
    likelihood_sharpness: float = 2
    """The inverse temperatures of the softmax that turns likeness into a member's weight."""
    damping: float = 0.01
    """A share of the votes is kept this far from 0 and 1."""

    @classmethod
    def of(cls, contributors: Evidence, seed: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        chosen = contributors[:_MEMBERS]
        terms = chosen.terms()
        sizes, overall = terms.sum(axis=1), terms.sum(axis=0)
        prior = _SMOOTHING * max(sizes.mean(), 1)
        terms.data = np.log1p(terms.data * overall.sum() / (prior * overall[terms.indices]))
        lift = _strongest_in_rows(terms).astype(np.float32)
        scale = 1 / np.sqrt(lift.power(2).sum(axis=1)).clip(min=1e-9)[:, None]
        left, spread, _ = randomized_svd(
            lift.multiply(scale).tocsr(), _DIMENSIONS, n_iter=2, random_state=seed
        )
        # One member alone gives a singular value of 1, so directions near that are shrunk.
        shared = spread**2 / (spread**2 + 1)
        axes = scale * left * spread / (spread**2 + 1)
        by_term, unused = lift.T.tocsr(), -np.log1p(sizes / prior)
        matrix = by_term.data, by_term.indices.astype(np.int32), by_term.indptr.astype(np.int32)
        return cls(chosen.active, *matrix, unused, axes, _unit_rows(left * spread * shared))

    def lifts(self, users: Evidence, source: np.ndarray | None) -> np.ndarray:
        """Users × members: the sum of `lift` over the user's terms.

        A mock's own contributor (`source`) knows its dropped posts, so gets the others' mean.
        """
        terms = users.root_terms
        lifts = np.zeros((len(users), len(self.activity)), np.result_type(terms.dtype, self.lift))
        by_term = self.lift, self.members, self.starts
        _add_product(terms.data, terms.indices, terms.indptr, *by_term, lifts)
        rows, own = self._own(source)
        lifts[rows, own] = 0
        lifts[rows, own] = lifts[rows].sum(axis=1) / (len(self.activity) - 1)
        return lifts

    def embed(self, lifts: np.ndarray) -> np.ndarray:
        return _unit_rows(lifts @ self.axes)

    def votes(
        self, users: Evidence, lifts: np.ndarray, source: np.ndarray | None
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each way of weighting the members, two arrays.

        They are the votes as log-odds (users × topics), and the log of the total weight.
        """
        cosine = self.embed(lifts) @ self.positions.T
        size = users.root_terms.sum(axis=1)[:, None]
        # Words in one post are far from independent, so the likelihood is tempered.
        likelihood = (lifts + size * self.unused) * (self.likelihood_sharpness / np.sqrt(size + 1))
        odds, support = [], []
        for score in (likelihood, self.embedding_sharpness * cosine):
            score[self._own(source)] = -np.inf
            best = score.max(axis=1, keepdims=True)
            weights = np.exp(score - best)
            total = weights.sum(axis=1, keepdims=True)
            odds.append(damped_log_odds(weights @ self.activity / total, self.damping))
            support.append(best + np.log(total))
        return odds, support

    def popularity(self, n_users: int, source: np.ndarray | None) -> np.ndarray:
        """The log-odds of every topic when the members count the same."""
        totals = np.tile(self.activity.sum(axis=0), (n_users, 1))
        voters = np.full((n_users, 1), len(self.activity))
        rows, own = self._own(source)
        totals[rows] -= self.activity[own]
        voters[rows] -= 1
        return damped_log_odds(totals / voters, self.damping)

    def _own(self, source: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        source = np.zeros(0, int) if source is None else source
        rows = np.flatnonzero(source < len(self.activity))
        return rows, source[rows]


def damped_log_odds(share: np.ndarray, damping: float) -> np.ndarray:
    """Log-odds that stay finite at 0 and 1."""
    return logit(damping + (1 - 2 * damping) * share)


@compiled
def _add_product(
    weights: Any, terms: Any, bounds: Any, lift: Any, members: Any, starts: Any, out: Any
) -> None:
    """Of two CSR matrices. SciPy would first build it as a sparse one, though it is nearly full."""
    for user in range(len(out)):
        for place in range(bounds[user], bounds[user + 1]):
            weight, term = weights[place], terms[place]
            for entry in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                out[user, np.uint64(members[entry])] += weight * lift[entry]


def _unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-9)


def _strongest_in_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Of equal values the first are kept. The matrix is changed in place."""
    for start, end in pairwise(matrix.indptr):
        if end - start > _TERMS_A_MEMBER:
            row = matrix.data[start:end]
            least = np.partition(row, -_TERMS_A_MEMBER)[-_TERMS_A_MEMBER]
            row[row < least] = 0
            row[np.flatnonzero(row == least)[_TERMS_A_MEMBER - (row > least).sum() :]] = 0
    matrix.eliminate_zeros()
    return matrix
