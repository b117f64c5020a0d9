"""How much each channel counts in the distance, and how much it gave to the clusters."""

from dataclasses import replace

import numpy as np

from wakeline.trajectories.clustering.distance import distances
from wakeline.trajectories.clustering.signatures import Signatures, joined, signatures_of
from wakeline.trajectories.clustering.users import Users

_MEASURED_USERS = 300
_LEAST_REAL_SHARE = 0.01


def weighted(users: Users) -> tuple[Users, Signatures]:
    """The users with weights for their channels, and their signatures in all channels.

    Each channel is scaled to the same mean distance, and then counts by the share of its
    variation that is more than chance.
    """
    signatures = [signatures_of(fitted) for fitted in users.channels]
    if len(signatures) == 1:
        return users, signatures[0]
    real = np.array([each.real_share(np.zeros(len(users), np.int64)) for each in signatures])
    means = np.array([terms.mean() for terms in _terms(users)])

    def over(scales: np.ndarray) -> np.ndarray:
        # A channel in which everyone is alike has no scale to divide by.
        weights = np.where(means > 1e-3, (real + _LEAST_REAL_SHARE) / (scales + 1e-6), 1e-6)
        return weights / weights.sum()

    combined = joined(signatures, over(means ** (1 / users.power)))
    return replace(users, weights=over(means)), combined


def contributions(users: Users, labels: np.ndarray) -> np.ndarray:
    """Each channel's share of the amount by which distances between clusters exceed those within.

    With one cluster, its share of the mean distance.
    """
    if users.weights is None:
        return np.ones(1)
    labels = labels[:_MEASURED_USERS]
    between = labels[:, None] != labels
    excess = [
        terms[between].mean() - terms[~between].mean() if between.any() else terms.mean()
        for terms in _terms(users)
    ]
    shares = users.weights * np.maximum(excess, 1e-12)
    return shares / shares.sum()


def _terms(users: Users) -> list[np.ndarray]:
    """For each channel, what it adds to the distances among the first users, before its weight."""
    some = users.first(_MEASURED_USERS)
    return [distances(fitted, fitted) ** users.power for fitted in some.channels]
