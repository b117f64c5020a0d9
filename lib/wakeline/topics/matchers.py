"""Finding fitted topics in posts, with Arrow, NumPy and SciPy alone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from wakeline.topics.posts import Posts
from wakeline.topics.vocabulary import Vocabulary

_POSTS_AT_ONCE = 2048
"""Their vectors then stay in the processor's cache."""


@dataclass(frozen=True)
class TermMatcher:
    """Each topic is one term. Its strength in a post is how often the post has it."""

    kind: str
    """The attribute of `Posts` that is read: `given`, `words` or `hashtags`."""
    terms: list[str]

    def strengths(self, posts: Posts) -> sparse.csr_array:
        return getattr(posts, self.kind).counts(pa.array(self.terms, pa.string()))


@dataclass(frozen=True, eq=False)
class WeightMatcher:
    """Each word adds weight to some topics. A post has its strongest and those that come near."""

    vocabulary: Vocabulary
    weights: np.ndarray
    """Words × topics."""
    near: float
    """A share of the strongest topic's weight."""

    def strengths(self, posts: Posts) -> sparse.csr_array:
        sums = self.vocabulary.counts(posts).sign() @ self.weights
        return sparse.csr_array(sums * (sums > self.near * sums.max(axis=1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class ThemeMatcher:
    """A post is the sum of its words' vectors, and has the themes that it points towards."""

    vocabulary: Vocabulary
    vectors: np.ndarray
    """Words × dimensions. The more a word says of the subject, the longer its vector."""
    centres: np.ndarray
    """Themes × dimensions, of unit length."""
    priors: np.ndarray
    """Added to each theme's cosine to give its strength, so a close call goes to the commoner."""
    min_length: float
    """A shorter sum is divided by this, so a post of vague words has small cosines."""
    first_cosine: float
    """What a post's strongest theme must reach."""
    further_cosine: float
    """What its other themes must reach."""

    def strengths(self, posts: Posts) -> sparse.csr_array:
        words = self.vocabulary.counts(posts).sign()
        starts = range(0, max(len(posts), 1), _POSTS_AT_ONCE)
        return sparse.vstack(
            [self._strengths(words[n : n + _POSTS_AT_ONCE]) for n in starts], "csr"
        )

    def _strengths(self, words: sparse.csr_array) -> sparse.csr_array:
        sums = (words @ self.vectors).astype(np.float64)
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        cosines = sums @ (self.centres.T) / np.maximum(lengths, self.min_length)[:, None]
        strengths = (cosines + self.priors) * (cosines >= self.first_cosine)
        has = cosines >= self.further_cosine
        has[np.arange(len(has)), strengths.argmax(axis=1)] = True
        found = np.divmod(np.flatnonzero(has & (strengths > 0)), len(self.centres))
        return sparse.csr_array((strengths[found], found), cosines.shape)
