"""What the ensemble's networks are told. `lifts` are the panel's, and `effects` the profile's."""

import numpy as np

from wakeline.exposure.estimators.panel import Panel
from wakeline.exposure.histories import Evidence

_EMBEDDING_SCALE = 5
_PROFILE_SCALE = 4


def user_inputs(
    panel: Panel, users: Evidence, lifts: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    counts, position = np.sqrt(users.counts, dtype=float), panel.embed(lifts)
    return np.hstack([counts, _EMBEDDING_SCALE * position, effects, _habits(users)])


def topic_inputs(
    panel: Panel, users: Evidence, lifts: np.ndarray, effects: np.ndarray, source: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """What is known of each user and topic, and what is known of each user."""
    odds, support = panel.votes(users, lifts, source)
    popularity = panel.popularity(len(users), source)
    levels = [values.mean(axis=1) for values in odds]
    cells = np.stack([*odds, popularity, _PROFILE_SCALE * effects], axis=-1)
    profile = [effects.mean(axis=1), effects.std(axis=1)]
    return cells, np.column_stack([*support, *levels, *profile, _habits(users)])


def _habits(users: Evidence) -> np.ndarray:
    """How much the user posts, how often they repeat themselves, and how they write."""
    counts, words = users.counts.astype(float), users.words.astype(float)
    sizes = [users.threads, users.posts, 1 + counts.sum(axis=1), 1 + words.sum(axis=1)]
    threads, posts, topics, used = np.log(sizes, dtype=float)
    # The factors bring each measure's spread near the others', for the user network.
    variety = 3 * (np.log1p(np.diff(words.indptr)) - used)
    repeats = [
        9 * (users.posts - users.threads),
        (counts * (counts - 1)).sum(axis=1),
        words.power(2).sum(axis=1) - words.sum(axis=1),
    ]
    per_pair = np.sqrt(repeats / (users.posts * (users.posts - 1)).clip(min=1))
    per_post = [posts - threads, topics - posts, used - posts]
    return np.column_stack([threads, *per_post, variety, *per_pair, users.traits])
