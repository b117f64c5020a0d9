"""The default estimator: the mean log-odds of two small networks, trained on silent topics.

The *topic network* is one tiny network for all topics. It weighs the panel's votes on a topic by
what is known of the user, and has so few weights that a few dozen contributors can train it.
The *user network* maps a whole user to every topic. Both have a fixed schedule, so no
contributor is spent on validation, and a weight decay that eases as contributors grow.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from wakeline.exposure.estimators.contract import Estimator, Examples, chunks
from wakeline.exposure.estimators.networks import (
    Schedule,
    forward,
    initial,
    one_thread,
    train_on_cells,
)
from wakeline.exposure.estimators.panel import Panel, damped_odds
from wakeline.exposure.estimators.profile_effect import fit_profile_effect
from wakeline.exposure.histories import Evidence

_VOTED_MOCKS = 9000
_VOTED_TOPICS = 100
_TOPIC_HIDDEN = 24
_USER_HIDDEN = (192, 96)
_USER_WEIGHT_STEPS = 150_000_000
"""Bounds the training time where there are many topics."""
_EMBEDDING_SCALE = 5
_PROFILE_SCALE = 4
_PROFILE_HIDDEN_EVERY = 7


@dataclass(frozen=True)
class Ensemble(Estimator):
    name = "ensemble"
    reads_words = True

    panel: Panel
    profile_weights: np.ndarray
    topic_network: list[np.ndarray]
    user_network: list[np.ndarray]

    @classmethod
    @one_thread()
    def fit(cls, examples: Examples, seed: int) -> Self:
        random, mocks = np.random.default_rng(seed), examples.mocks
        contributors, silent, truth = examples.contributors, ~mocks.active, examples.truth
        panel = Panel.of(contributors, seed)
        profile_weights, effects = fit_profile_effect(contributors)
        effects = effects[examples.source]
        # Some mocks lose their profile, so that a missing one is no surprise.
        effects[random.integers(_PROFILE_HIDDEN_EVERY, size=len(mocks)) == 0] = 0

        wholes, voted = [], []
        for rows in chunks(len(mocks)):
            part, source = mocks[rows], examples.source[rows]
            lifts = panel.lifts(part, source)
            wholes.append(_user_inputs(panel, part, lifts, effects[rows]).astype(np.float32))
            if rows.start < _VOTED_MOCKS:
                cells, context = _topic_inputs(panel, part, lifts, effects[rows], source)
                topics = random.random(part.active.shape).argsort()[:, :_VOTED_TOPICS]
                some = (np.arange(len(part))[:, None], topics)
                voted.append((cells[some], context, truth[rows][some], silent[rows][some]))
        cells, context, wanted, counted = map(np.concatenate, zip(*voted, strict=True))
        return cls(
            panel,
            profile_weights,
            _fit_topic_network([cells, context], wanted, counted, len(contributors), random),
            _fit_user_network(np.concatenate(wholes), truth, silent, len(contributors), random),
        )

    def _predict(self, users: Evidence) -> np.ndarray:
        lifts = self.panel.lifts(users, None)
        effects = users.profile @ self.profile_weights[:-1] + self.profile_weights[-1]
        cells, context = _topic_inputs(self.panel, users, lifts, effects, None)
        by_topic = _topic_odds(self.topic_network, cells, context)
        by_user = forward(self.user_network, _user_inputs(self.panel, users, lifts, effects))
        return np.where(users.active, 1.0, expit((by_topic + by_user) / 2))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return replace(super().from_state(state), panel=Panel(**state["panel"]))


def _habits(users: Evidence) -> np.ndarray:
    """How much the user posts, how often they repeat themselves, and how they write."""
    counts, words = users.counts.astype(float), users.words.astype(float)
    sizes = [users.threads, users.posts, 1 + counts.sum(axis=1), 1 + words.sum(axis=1)]
    threads, posts, topics, used = np.log(sizes, dtype=float)
    variety = 3 * (np.log1p(np.diff(words.indptr)) - used)
    repeats = [
        9 * (users.posts - users.threads),
        (counts * (counts - 1)).sum(axis=1),
        words.power(2).sum(axis=1) - words.sum(axis=1),
    ]
    per_pair = np.sqrt(repeats / (users.posts * (users.posts - 1)).clip(min=1))
    per_post = [posts - threads, topics - posts, used - posts]
    return np.column_stack([threads, *per_post, variety, *per_pair, users.traits])


def _user_inputs(
    panel: Panel, users: Evidence, lifts: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    counts, position = np.sqrt(users.counts, dtype=float), panel.embed(lifts)
    return np.hstack([counts, _EMBEDDING_SCALE * position, effects, _habits(users)])


def _topic_inputs(
    panel: Panel, users: Evidence, lifts: np.ndarray, effects: np.ndarray, source: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """What is known of each user and topic, and what is known of each user."""
    odds, support = panel.votes(users, lifts, source)
    popularity = panel.popularity(len(users), source)
    levels = [values.mean(axis=1) for values in odds]
    cells = np.stack([*odds, popularity, _PROFILE_SCALE * effects], axis=-1)
    profile = [effects.mean(axis=1), effects.std(axis=1)]
    return cells, np.column_stack([*support, *levels, *profile, _habits(users)])


def _topic_odds(network: list[Any], cells: Any, context: Any) -> Any:
    from_context, biases, from_cells, outward, bias, direct = network
    hidden = cells @ from_cells + (context @ from_context + biases)[:, None]
    return (hidden.clip(min=0) @ outward + cells @ direct + bias)[..., 0]


def _fit_topic_network(
    inputs: list[np.ndarray],
    truth: np.ndarray,
    silent: np.ndarray,
    contributors: int,
    random: np.random.Generator,
) -> list[np.ndarray]:
    cells, context = inputs
    centre, spread = context.mean(axis=0), context.std(axis=0).clip(min=0.1)
    from_cells, biases, outward, bias = initial((cells.shape[2], _TOPIC_HIDDEN, 1), random)
    from_context = 0.3 * initial((context.shape[1], _TOPIC_HIDDEN), random)[0]
    start = [from_context, biases, from_cells, outward, bias, np.zeros((cells.shape[2], 1))]
    inputs = [cells, (context - centre) / spread]
    schedule = Schedule(
        steps=min(5 * contributors, 1000), batch=48, rate=1e-2, decay=60 / contributors
    )
    network = train_on_cells(_topic_odds, start, inputs, truth, silent, random, schedule)
    return _for_raw_inputs(network, centre, spread)


def _fit_user_network(
    inputs: np.ndarray,
    truth: np.ndarray,
    silent: np.ndarray,
    contributors: int,
    random: np.random.Generator,
) -> list[np.ndarray]:
    centre = inputs.mean(axis=0)
    start = initial((inputs.shape[1], *_USER_HIDDEN, truth.shape[1]), random)
    start[-2] *= 0.1
    start[-1] = damped_odds((truth & silent).sum(axis=0) / silent.sum(axis=0).clip(min=1))
    steps = min(200 + contributors // 2, _USER_WEIGHT_STEPS // sum(a.size for a in start))
    schedule = Schedule(steps, batch=128, rate=5e-3, decay=1000 / contributors)
    network = train_on_cells(forward, start, [inputs - centre], truth, silent, random, schedule)
    return _for_raw_inputs(network, centre, np.ones(len(centre)))


def _for_raw_inputs(
    network: list[np.ndarray], centre: np.ndarray, spread: np.ndarray
) -> list[np.ndarray]:
    """Fold the inputs' standardisation into the first layer."""
    weights = network[0] / spread[:, None]
    return [weights, network[1] - centre @ weights, *network[2:]]
