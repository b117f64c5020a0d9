"""Finding fitted topics in posts, with Arrow, NumPy, SciPy and Numba alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from wakeline.compiled import compiled
from wakeline.topics.posts import Posts
from wakeline.topics.vocabulary import Vocabulary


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
        words = self.vocabulary.counts(posts)
        # A sum's product with a centre is the sum of its words' products, which are far fewer.
        products = self.vectors @ self.centres.T
        limits = float(self.min_length), self.first_cosine, self.further_cosine
        found = _themes(words.indices, words.indptr, self.vectors, products, self.priors, *limits)
        return sparse.csr_array(found, (len(posts), len(self.centres)))


@compiled
def _themes(
    words: Any,
    bounds: Any,
    vectors: Any,
    products: Any,
    priors: Any,
    min_length: float,
    first_cosine: float,
    further_cosine: float,
) -> tuple[Any, Any, Any]:
    """The three arrays of a CSR matrix of strengths, from two of a CSR matrix of words."""
    n_posts, n_themes, n_dimensions = len(bounds) - 1, len(priors), vectors.shape[1]
    total, cosines = np.empty(n_dimensions), np.empty(n_themes)
    strengths, themes, ends = [], [], np.zeros(n_posts + 1, np.int64)
    for post in range(n_posts):
        total[:], cosines[:], square = 0, 0, 0.0
        for place in range(bounds[post], bounds[post + 1]):
            word = np.uint64(words[place])
            for dimension in range(n_dimensions):
                total[dimension] += vectors[word, dimension]
            for theme in range(n_themes):
                cosines[theme] += products[word, theme]
        for dimension in range(n_dimensions):
            square += total[dimension] ** 2
        length, strongest, best = max(np.sqrt(square), min_length), 0, 0.0
        for theme in range(n_themes):
            cosines[theme] /= length
        for theme in range(n_themes):
            if cosines[theme] >= first_cosine and cosines[theme] + priors[theme] > best:
                strongest, best = theme, cosines[theme] + priors[theme]
        for theme in range(n_themes):
            if cosines[theme] >= (first_cosine if theme == strongest else further_cosine):
                strengths.append(cosines[theme] + priors[theme])
                themes.append(theme)
        ends[post + 1] = len(themes)
    return np.array(strengths), np.array(themes), ends
