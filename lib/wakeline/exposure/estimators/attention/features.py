"""From evidence to the network's inputs. The panel and the profile effect are the ensemble's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wakeline.exposure.estimators.attention.associations import Associations, Tastes
from wakeline.exposure.estimators.attention.network import Inputs
from wakeline.exposure.estimators.contract import Examples, chunks
from wakeline.exposure.estimators.ensemble.inputs import (
    SCALES,
    InputScales,
    topic_inputs,
    user_inputs,
)
from wakeline.exposure.estimators.ensemble.panel import Panel
from wakeline.exposure.estimators.ensemble.profile_effect import (
    fit_profile_effect,
    with_some_hidden,
)
from wakeline.exposure.histories import Evidence


@dataclass(frozen=True)
class Features:
    panel: Panel
    associations: Associations
    profile_weights: np.ndarray
    scales: InputScales
    usual: np.ndarray
    """Each topic's share of the posts in training."""
    centres: list[np.ndarray]
    spreads: list[np.ndarray]
    """They standardise the first three inputs."""
    usual_limit: float = 3
    """In use, `usual` counts for at most this many times the share that circulated."""

    @classmethod
    def fit(
        cls, mock: Examples, real: Examples, usual: np.ndarray, seed: int
    ) -> tuple[Self, Inputs]:
        """Also gives the inputs of the mocks and then of the real engagers.

        Whatever was learned from a row's own user is taken out of that row's inputs.
        """
        profile_weights, effects = fit_profile_effect(mock.contributors)
        tastes = Tastes.of([mock.contributors, real.contributors])
        panel = Panel.of(mock.contributors, seed)
        features = cls(panel, Associations.of(tastes), profile_weights, SCALES, usual, [], [])
        effects = np.vstack([effects, features._effects(real.contributors)])
        parts = features._training_inputs(mock, real, effects, tastes, seed)
        raw = _stacked(parts, len(mock.mocks) + len(real.mocks))
        cells = raw.cells.reshape(-1, raw.cells.shape[-1])
        centres = [values.mean(axis=0, dtype=float) for values in (raw.user, raw.context, cells)]
        spreads = [
            np.ones(1),
            raw.context.std(axis=0).clip(min=0.1),
            cells.std(axis=0).clip(min=0.002),
        ]
        centres, spreads = ([v.astype(np.float32) for v in own] for own in (centres, spreads))
        features = replace(features, centres=centres, spreads=spreads)
        return features, features._standardised(raw)

    def of(self, users: Evidence) -> Inputs:
        elsewhere = np.minimum(self.usual, self.usual_limit * users.around[:, 1])
        return self._standardised(self._raw(users, self._effects(users), elsewhere, None, None))

    def _training_inputs(
        self, mock: Examples, real: Examples, effects: np.ndarray, tastes: Tastes, seed: int
    ) -> Iterator[Inputs]:
        random = np.random.default_rng(seed)
        for examples, first in ((mock, 0), (real, len(mock.contributors))):
            for rows in chunks(len(examples.mocks)):
                users, source = examples.mocks[rows], first + examples.source[rows]
                # Hidden posts may come from other periods than kept ones; `usual` explains those.
                elsewhere = np.broadcast_to(self.usual, users.counts.shape)
                effect = with_some_hidden(effects[source], random)
                yield self._raw(users, effect, elsewhere, source, tastes[source])

    def _effects(self, users: Evidence) -> np.ndarray:
        return users.profile @ self.profile_weights[:-1] + self.profile_weights[-1]

    def _raw(
        self,
        users: Evidence,
        effects: np.ndarray,
        elsewhere: np.ndarray,
        source: np.ndarray | None,
        tastes: Tastes | None,
    ) -> Inputs:
        lifts = self.panel.lifts(users, source)
        cells, context = topic_inputs(self.panel, users, lifts, effects, source, self.scales)
        # The panel's two votes count by how far they lie from the topic's popularity.
        cells[..., :2] -= cells[..., 2:3]
        shares = users.counts / users.posts[:, None]
        posted = np.sqrt(np.stack([users.counts, shares], axis=-1))
        return Inputs(
            user=user_inputs(self.panel, users, lifts, effects, self.scales),
            context=np.column_stack([context, np.log(users.days)]),
            cells=np.concatenate([cells, posted, self.associations.votes(users, tastes)], axis=-1),
            around=np.concatenate([users.around, elsewhere[:, None]], axis=1, dtype=float),
            own=shares,
        )

    def _standardised(self, raw: Inputs) -> Inputs:
        """In place."""
        for values, centre, spread in zip(raw[:3], self.centres, self.spreads, strict=True):
            values -= centre
            values /= spread
        return raw


def _stacked(parts: Iterator[Inputs], rows: int) -> Inputs:
    """In float32. Concatenating the parts would hold everything twice."""
    whole: list[np.ndarray] = []
    start = 0
    for part in parts:
        whole = whole or [np.empty((rows, *values.shape[1:]), np.float32) for values in part]
        for column, values in zip(whole, part, strict=True):
            column[start : start + len(values)] = values
        start += len(part.user)
    return Inputs(*whole)
