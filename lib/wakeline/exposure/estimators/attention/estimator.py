"""The share of a user's attention that each topic takes, and exposure at any horizon from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, softmax

from wakeline.exposure.estimators.attention.features import Features
from wakeline.exposure.estimators.attention.learning import (
    LOG_LIMIT,
    Targets,
    learn,
    usual_and_freedom,
)
from wakeline.exposure.estimators.attention.network import Outputs, forward, initial_layers
from wakeline.exposure.estimators.contract import Estimator, Examples
from wakeline.exposure.estimators.networks import one_thread
from wakeline.exposure.histories import Evidence

MOCKS = 10_000
_MOCK_CELLS = 2_000_000
_LENGTH_CLASSES = 8


@dataclass(frozen=True)
class Attention(Estimator):
    """A topic comes up within H more posts with probability 1 - (1 + Hθ/κ)^-κ.

    That is a Poisson count whose rate θ is known only up to a Gamma distribution of shape κ.
    """

    name = "attention"
    quick = False
    reads_words = True
    columns = ("probability", "attention", "lift")

    features: Features
    layers: list[np.ndarray]
    freedom: np.ndarray
    log_limit: float
    lengths: np.ndarray
    """Classes of contributors' numbers of posts, as multiples of the median."""
    mean_posts: float
    mean_days: float
    """Of the engagers in training."""
    horizon: int
    """This and the last two fields play no part in training, and may be replaced afterwards."""
    horizon_kind: str = "auto"
    threshold: float = 0

    @classmethod
    @one_thread()
    def fit(cls, examples: Examples, seed: int) -> Self:
        random, whole = np.random.default_rng(seed), examples.contributors
        real = examples.engagers or examples.among(np.zeros(len(whole), bool))
        fitting = _MOCK_CELLS // whole.counts.shape[1]
        mock = examples.first(max(min(MOCKS, fitting), len(whole)))
        real = real.first(fitting)
        usual, freedom = usual_and_freedom(
            np.vstack([whole.counts, real.contributors.counts]),
            np.append(whole.posts, real.contributors.posts),
        )
        features, inputs = Features.fit(mock, real, usual, seed)

        cuts = np.quantile(whole.posts, np.arange(1, _LENGTH_CLASSES) / _LENGTH_CLASSES)
        _, length = np.unique(np.searchsorted(cuts, whole.posts, "right"), return_inverse=True)
        lengths = np.bincount(length, whole.posts) / np.bincount(length)
        targets = Targets(
            np.vstack([e.contributors.counts[e.source] - e.mocks.counts for e in (mock, real)]),
            np.hstack([e.contributors.posts[e.source] - e.mocks.posts for e in (mock, real)]),
            length[mock.source],
        )
        start = initial_layers(inputs, len(lengths), random)
        layers = learn(start, inputs, targets, freedom, len(whole), random)

        quiet = real.contributors if len(real.contributors) else mock.mocks
        median = int(np.percentile(whole.posts, 50, method="nearest"))
        means = float(quiet.posts.mean()), float(quiet.days.mean())
        return cls(features, layers, freedom, LOG_LIMIT, lengths / median, *means, median)

    def at_horizons(self, users: Evidence, horizons: Sequence[int]) -> np.ndarray:
        """Horizons × users × topics: `predict` for a few users, from one pass of the network."""
        out = self._outputs(users)
        return np.stack([self._probability(users, out, horizon) for horizon in horizons])

    def _predict(self, users: Evidence) -> np.ndarray:
        out = self._outputs(users)
        attention = -np.expm1(-out.rate)
        lift = attention / np.where(users.around[:, 0] > 0, users.around[:, 0], np.nan)
        return np.stack([self._probability(users, out, self.horizon), attention, lift])

    def _outputs(self, users: Evidence) -> Outputs:
        return forward(np, self.layers, self.features.of(users), self.freedom, self.log_limit)

    def _probability(self, users: Evidence, out: Outputs, horizon: int) -> np.ndarray:
        if self.horizon_kind == "presence":
            more = max(horizon - self.mean_posts, 1) * users.days / self.mean_days
            probability = self._within(more, users, out)
        elif self.horizon_kind == "fixed":
            probability = self._within((horizon - users.posts).clip(min=0), users, out)
        else:
            rests = (self.lengths[:, None] * horizon - users.posts).clip(min=1)
            by_length = [self._within(more, users, out) for more in rests]
            chances = softmax(out.lengths, axis=1)
            probability = np.einsum("cut,uc->ut", by_length, chances).clip(max=1)
        return np.where(users.active, 1.0, probability)

    def _within(self, more: np.ndarray, users: Evidence, out: Outputs) -> np.ndarray:
        """The chance that each user is active on each topic after so many more posts."""
        odds = more[:, None] * out.rate / out.shape
        if not self.threshold:
            return -np.expm1(-out.shape * np.log1p(odds))
        needed = np.floor(self.threshold * (users.posts + more))[:, None] + 1 - users.counts
        return betainc(needed.clip(min=1), out.shape, odds / (1 + odds))
