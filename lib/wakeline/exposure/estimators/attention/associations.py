"""Which topics go with a user's topics and words, among contributors and real engagers alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from wakeline.exposure.histories import Evidence
from wakeline.ragged import owners

_MAX_SUMS = 2_000_000


@dataclass(frozen=True)
class Tastes:
    """The users that are learned from."""

    terms: sparse.csr_array
    """Users × terms, which are the topics and then the first words."""
    leanings: np.ndarray
    """Users × topics: the root of its share of their posts, less the mean of their role."""

    @classmethod
    def of(cls, groups: list[Evidence]) -> Self:
        leanings = [np.sqrt(group.counts / group.posts[:, None]) for group in groups]
        centred = [own - own.sum(axis=0) / max(len(own), 1) for own in leanings]
        size = _MAX_SUMS // centred[0].shape[1]
        terms = sparse.vstack([group.root_terms[:, :size] for group in groups], "csr")
        terms.sort_indices()
        return cls(terms, np.vstack(centred))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.terms[rows], self.leanings[rows])


@dataclass(frozen=True)
class Associations:
    """Each term votes with the mean leaning of the users who have it."""

    sums: np.ndarray
    """Terms × topics."""
    users: np.ndarray
    """The weight of each term's users."""
    prior_users: float = 10
    """Shrinks the vote of a rare term."""
    damping: float = 0.75
    """Terms are far from independent, so a user's sum is divided by their number to this power."""

    @classmethod
    def of(cls, tastes: Tastes) -> Self:
        sums = (tastes.terms.T @ tastes.leanings).astype(np.float32)
        return cls(sums, tastes.terms.sum(axis=0))

    def votes(self, users: Evidence, own: Tastes | None = None) -> np.ndarray:
        """Users × topics × 2: the votes of their topics, and of their words.

        In training, `own` has each row's whole history, which is taken out of the votes.
        """
        terms, n_topics = users.root_terms[:, : len(self.sums)], self.sums.shape[1]
        row, term = owners(terms.indptr), terms.indices
        mine = _values_at(own.terms, row, term) if own else np.zeros(len(term))
        # Only the rows in use are widened to float64.
        used, column = np.unique(term, return_inverse=True)
        sums, votes = self.sums[used].astype(float), []
        for kind in (term < n_topics, term >= n_topics):
            weights = terms.data * kind / (self.users[term] - mine + self.prior_users)
            total = (
                sparse.csr_array((weights, column, terms.indptr), (len(users), len(used))) @ sums
            )
            if own:
                total -= np.bincount(row, weights * mine, len(users))[:, None] * own.leanings
            size = 1 + np.bincount(row, terms.data * kind, len(users))
            votes.append(total / size[:, None] ** self.damping)
        return np.stack(votes, axis=-1)


def _values_at(matrix: sparse.csr_array, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """At cells that a sorted matrix stores. SciPy would search a whole row for each."""
    width = matrix.shape[1]
    stored = owners(matrix.indptr) * width + matrix.indices
    return matrix.data[np.searchsorted(stored, row * width + column)]
