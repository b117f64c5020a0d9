"""Users' posts as matrices, and what an estimator is shown of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from wakeline.exposure.circulation import Circulation, PlacedPosts, Windows
from wakeline.ragged import offsets_of, owners, ranges
from wakeline.users.roles import MICROSECONDS_A_DAY


@dataclass(frozen=True)
class Evidence:
    """All that an estimator may know of some users, with one row for each."""

    posts: np.ndarray
    threads: np.ndarray
    """How many threads those posts are in."""
    days: np.ndarray
    """On how many days they were written."""
    counts: np.ndarray
    """Posts on each topic."""
    active: np.ndarray
    words: sparse.csr_array
    """Posts with each word of the vocabulary."""
    traits: np.ndarray
    """Means over the posts: the share of each label, and measures of writing style."""
    profile: np.ndarray
    around: np.ndarray
    """Users × windows × topics, from `Circulation.around`. Only `attention` has any windows."""

    def __len__(self) -> int:
        return len(self.posts)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(**{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    def terms(self) -> sparse.csr_array:
        """Users × terms: posts on each topic, and then with each word."""
        return sparse.hstack([sparse.csr_array(self.counts), self.words], "csr", float)

    @cached_property
    def root_terms(self) -> sparse.csr_array:
        """Their square roots, as a term's second use says less than its first."""
        terms = self.terms()
        np.sqrt(terms.data, out=terms.data)
        return terms

    def without_profiles(self) -> Self:
        return replace(self, profile=self.profile[:, :0])


@dataclass(frozen=True)
class PostSelection:
    """Rows that each hold some of one user's posts. A user can have any number of rows."""

    users: np.ndarray
    lengths: np.ndarray
    posts: np.ndarray
    """The rows' posts end to end, as indices into the histories."""

    def matrix(self, n_posts: int) -> sparse.csr_array:
        """Rows × posts of 0/1."""
        # Products inherit these narrow types, and so need half the memory.
        places = self.posts.astype(np.int32), offsets_of(self.lengths).astype(np.int32)
        ones = np.ones(len(self.posts), np.int16)
        return sparse.csr_array((ones, *places), (len(self.users), n_posts))

    def count_distinct(self, values: np.ndarray) -> np.ndarray:
        """In each row, of `values` that has one integer for every post of the histories."""
        own = values[self.posts]
        own = own - own.min(initial=0)
        size = own.max(initial=0) + 1
        # `np.unique` would hash them, which is far slower.
        pairs = np.sort(owners(offsets_of(self.lengths)) * size + own)
        distinct = pairs[np.diff(pairs, prepend=-1) > 0]
        return np.bincount(distinct // size, minlength=len(self.users))


@dataclass(frozen=True)
class PostHistories:
    """`topics`, `words`, `traits`, `threads`, `time`, `cells` and `weights` have a row for each
    post. A user's posts are in time order."""

    hashes: np.ndarray
    profile: np.ndarray
    offsets: np.ndarray
    topics: sparse.csr_array
    words: sparse.csr_array
    traits: np.ndarray
    threads: np.ndarray
    """Posts of one user in one thread share a number, which is the index of one of them."""
    time: np.ndarray
    threshold: float
    cells: np.ndarray
    weights: np.ndarray
    """Where each post is in `circulation`, and what it weighs there."""
    circulation: Circulation
    windows: Windows | None
    breaks: Sequence[int] = ()
    """Times that no window reaches across."""

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def latest(self, users: np.ndarray, limit: int | None = None) -> PostSelection:
        """These users' posts, or the last `limit` of them."""
        lengths = self.lengths[users].clip(max=limit)
        return PostSelection(users, lengths, ranges(self.offsets[users + 1] - lengths, lengths))

    def shuffled(self, seed: int) -> Self:
        """The same posts dealt out at random, with as many for each user as before."""
        order = np.random.default_rng(seed).permutation(len(self.time))
        order = order[np.lexsort([self.time[order], owners(self.offsets)])]
        names = ("topics", "words", "traits", "time", "cells", "weights")
        moved = {name: getattr(self, name)[order] for name in names}
        return replace(self, threads=np.arange(len(order)), **moved)

    def evidence(self, selection: PostSelection | None = None) -> Evidence:
        """What the selected posts show; nothing of the others can reach it."""
        chosen = selection or self.latest(np.arange(len(self)))
        picks = chosen.matrix(len(self.time))
        counts, words = (picks @ self.topics).toarray().astype(np.int16), picks @ self.words
        words.sort_indices()
        return Evidence(
            posts=chosen.lengths,
            threads=chosen.count_distinct(self.threads),
            days=chosen.count_distinct(self.time // MICROSECONDS_A_DAY),
            counts=counts,
            active=is_active(counts, chosen.lengths, self.threshold),
            words=words,
            traits=picks @ self.traits / chosen.lengths[:, None],
            profile=self.profile[chosen.users],
            around=self._around(chosen),
        )

    def _around(self, chosen: PostSelection) -> np.ndarray:
        if self.windows is None:
            return np.zeros((len(chosen.users), 0, self.topics.shape[1]), np.float32)
        posts = PlacedPosts(self.offsets, self.cells, self.weights, self.topics)
        return self.circulation.around(
            posts, chosen.users, chosen.lengths, chosen.posts, self.windows, self.breaks
        )


def is_active(counts: np.ndarray, posts: np.ndarray, threshold: float) -> np.ndarray:
    """Where a topic's share of a user's posts is above the threshold.

    >>> is_active(np.array([[0, 1, 2]]), np.array([10]), 0.1).tolist()
    [[False, False, True]]
    """
    return counts / posts[:, None] > threshold
