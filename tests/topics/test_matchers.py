"""The themes' kernel against the same rule in plain NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from wakeline.topics import Posts, Vocabulary
from wakeline.topics.matchers import ThemeMatcher

WORDS = np.array([f"w{number}" for number in range(40)])


@pytest.mark.parametrize("n_posts", [0, 1, 500])
def test_a_post_has_its_strongest_theme_and_those_that_it_clearly_points_to(n_posts):
    random = np.random.default_rng(n_posts)
    vectors = random.normal(scale=0.2, size=(len(WORDS), 13)).astype(np.float32)
    centres, priors = random.normal(size=(7, 13)), random.random(7) / 5
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    uses = random.poisson(0.08, (n_posts, len(WORDS)))
    texts = pa.array([" ".join(WORDS.repeat(row)) for row in uses], pa.string())
    matcher = ThemeMatcher(Vocabulary(WORDS.tolist()), vectors, centres, priors, 1, 0.25, 0.45)

    sums = (uses > 0) @ vectors.astype(float)
    cosines = sums @ centres.T / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1)
    strengths = (cosines + priors) * (cosines >= 0.25)
    has = (cosines >= 0.45) | (strengths == strengths.max(axis=1, keepdims=True))
    np.testing.assert_allclose(matcher.strengths(Posts.of_texts(texts)).toarray(), strengths * has)
