"""Training the network to foresee the topics of hidden posts."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from wakeline.exposure.estimators.attention.network import ENCODER_ARRAYS, Inputs, forward
from wakeline.exposure.estimators.networks import optimise, tensor

LOG_LIMIT = 5.0

_FULLY_FREE = 0.1
"""The dispersion from which the network has its full say on a topic."""
_BATCH_CELLS = 12_800
_MAX_STEPS = 600
_LEARNING_RATE = 0.03
_ENGAGER_SHARE = 0.7
_SHORTENED_SHARE = 0.3
_LENGTH_WEIGHT = 0.05


class Targets(NamedTuple):
    """What was hidden from each row of the inputs. Mocks come first, then real engagers."""

    counts: np.ndarray
    """Rows × topics: hidden posts on each."""
    posts: np.ndarray
    lengths: np.ndarray
    """For mocks alone, the class of their contributor's number of posts."""


def usual_and_freedom(counts: np.ndarray, posts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From users × topics: each topic's share, and from 0 to 1 how clearly users differ in it.

    That is the negative binomial dispersion 1 / κ, less two standard errors. It is 0 for a topic
    that falls on posts at random. It is estimated from the covariance between two posts of one
    user: unlike the variance of counts, that has little noise on a rare topic.
    """
    weights = 1 / np.sqrt(posts)
    usual = (weights @ counts + 0.1) / (weights @ posts + 0.2)
    expected, pairs = posts[:, None] * usual, posts * (posts - 1.0)
    # Each user's sum, over ordered pairs of posts, of (on the topic - usual) × (on it - usual).
    products = np.square(counts - expected) - counts * (1 - 2 * usual) - expected * usual
    error = np.sqrt(2 * weights**4 @ pairs) * usual * (1 - usual)
    dispersion = (weights**2 @ products - 2 * error) / (max(weights**2 @ pairs, 1) * usual**2)
    return usual, np.sqrt((dispersion / _FULLY_FREE).clip(0, 1))


def learn(
    start: list[np.ndarray],
    inputs: Inputs,
    targets: Targets,
    freedom: np.ndarray,
    contributors: int,
    random: np.random.Generator,
) -> list[np.ndarray]:
    """Minimise the cross-entropy of whether each topic comes up within H hidden posts.

    H is mostly all of them, and sometimes fewer, so that the network learns every horizon.
    """
    import torch

    n_mocks = len(targets.lengths)
    n_real = len(targets.posts) - n_mocks
    batch = int(np.clip(min(_BATCH_CELLS // len(freedom), contributors), 32, 128))
    real = int(batch * min(_ENGAGER_SHARE, n_real / (n_real + 4 * contributors)))
    columns, free = [tensor(values) for values in inputs], tensor(freedom)
    log_factorial = gammaln(np.arange(targets.posts.max() + 1) + 1)

    def loss(layers: list[Any], _step: int) -> Any:
        mocks = random.integers(n_mocks, size=batch - real)
        rows = np.append(mocks, n_mocks + random.integers(max(n_real, 1), size=real))
        hidden = targets.posts[rows, None]
        shorter = np.ceil(hidden ** random.random(hidden.shape)).astype(int).clip(max=hidden)
        horizon = np.where(random.random(hidden.shape) < _SHORTENED_SHARE, shorter, hidden)
        # The hypergeometric chance that so many of the hidden posts all miss the topic.
        others = hidden - targets.counts[rows]
        ways = log_factorial[others] - log_factorial[(others - horizon).clip(min=0)]
        ways -= log_factorial[hidden] - log_factorial[hidden - horizon]
        missed = tensor(np.exp(ways) * (others >= horizon))

        given = Inputs(*(column[rows] for column in columns))
        out = forward(torch, layers, given, free, LOG_LIMIT)
        log_miss = -out.shape * torch.log1p(tensor(horizon) * out.rate / out.shape) - 1e-6
        likelihood = missed * log_miss + (1 - missed) * torch.log(-torch.expm1(log_miss))
        # Whether a topic comes up says little of how often, so its share is a target too.
        share, rate = tensor(targets.counts[rows] / hidden.clip(min=1)), out.rate + 1e-6
        of_share = share * torch.log(-torch.expm1(-rate)) - (1 - share) * rate
        cells = likelihood * (given.own == 0) + of_share
        lengths = out.lengths.log_softmax(1)[np.arange(len(mocks)), targets.lengths[mocks]]
        return -cells.mean() - _LENGTH_WEIGHT * lengths.mean()

    # The fewer the contributors, the more weight decay is needed, above all in the encoder.
    strong, weak = min(3 * (1000 / contributors) ** 2, 20), min(100 / contributors, 1)
    decays = [
        (strong if place < ENCODER_ARRAYS else weak) * (layer.ndim == 2)
        for place, layer in enumerate(start)
    ]
    steps = min(200 + contributors // 2 + n_real // 40, _MAX_STEPS)
    return optimise(loss, start, decays, steps, _LEARNING_RATE)
