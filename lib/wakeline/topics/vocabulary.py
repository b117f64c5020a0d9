"""The words that matter most in a sample of posts."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from scipy import sparse

from wakeline.topics.posts import Posts
from wakeline.topics.stopwords import is_stop_word

MIN_USERS = 2
"""What one user alone writes is no topic, and could identify them."""
# The topics and the estimators each take a vocabulary of the same posts.
_RANKED: WeakKeyDictionary[Posts, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    """The weightiest first."""

    @classmethod
    def fit(cls, posts: Posts, size: int) -> "Vocabulary":
        """Up to `size` words by TF-IDF, without stop words; none if the posts have no text."""
        if posts not in _RANKED:
            _RANKED[posts] = _ranked_words(posts)
        return cls(_RANKED[posts][:size])

    def counts(self, posts: Posts) -> sparse.csr_array:
        """Posts × words."""
        return posts.words.counts(pa.array(self.words, pa.string()))

    def state(self) -> dict[str, Any]:
        return {"words": self.words}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Vocabulary":
        return cls(list(state["words"]))


def _ranked_words(posts: Posts) -> list[str]:
    words = posts.words.distinct()
    counts = posts.words.counts(words)
    shared = np.flatnonzero(posts.users_of(counts) >= MIN_USERS)
    kept = shared[~is_stop_word(words.take(shared), counts[:, shared])]
    counts = counts[:, kept]
    weights = posts.by_user(tf_idf(counts, inverse_frequencies(counts)))
    # The root keeps a few prolific users from choosing the words for everyone.
    return strongest_terms(words.take(kept), weights.sqrt().sum(axis=0), len(kept))


def strongest_terms(terms: pa.Array, weights: np.ndarray, size: int) -> list[str]:
    """Ties, also those that rounding in a sum has split, fall to the order of `terms`."""
    return terms.take(np.argsort(-np.round(weights, 6), kind="stable")[:size]).to_pylist()


def inverse_frequencies(counts: sparse.csr_array) -> np.ndarray:
    posts_with = np.bincount(counts.indices, minlength=counts.shape[1])
    return 1 + np.log((1 + counts.shape[0]) / (1 + posts_with))


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Rows of unit length, with repeats within a post damped."""
    weights = counts.astype(np.float64)
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
    weights.data /= np.repeat(np.sqrt(weights.power(2).sum(axis=1)), np.diff(weights.indptr))
    return weights
