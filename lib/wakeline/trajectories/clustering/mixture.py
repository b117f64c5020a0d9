"""Clusters as a mixture of sequence models, which places a user by Bayes' rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wakeline.hmm import HMMBank, Sequences
from wakeline.trajectories.clustering.chains import MarkovChains, orders
from wakeline.trajectories.clustering.fitter import Fitter
from wakeline.trajectories.clustering.signatures import centroids
from wakeline.trajectories.clustering.users import Fitters, Histories

_ROUNDS = 3
_LEAST_AGREEMENT = 0.85

Models = HMMBank | MarkovChains


@dataclass(frozen=True, eq=False)
class Mixture:
    components: Sequence[Models]
    """For each channel, a model for each component."""
    weights: np.ndarray
    """Clusters × components: the prior probability of each, summing to 1 in all."""

    def posterior(self, histories: Histories) -> np.ndarray:
        """Users × clusters: the probability of each cluster, given the user's events."""
        likelihood = softmax(log_likelihood(self.components, histories))
        joint = np.vecdot(likelihood[:, None], self.weights)
        return joint / joint.sum(axis=1, keepdims=True)


def log_likelihood(models: Sequence[Models], histories: Histories) -> np.ndarray:
    """Users × models, taking the channels as independent."""
    pairs = zip(models, histories.channels, strict=True)
    return np.ascontiguousarray(sum(each.log_likelihood(sequences).T for each, sequences in pairs))


def mixture_score(scores: np.ndarray, sizes: np.ndarray) -> float:
    """The log-likelihood of a mixture, from users × components and the components' sizes."""
    return np.logaddexp.reduce(scores + np.log(sizes / sizes.sum()), axis=1).sum()


def refine(histories: Histories, labels: np.ndarray, fitters: Fitters) -> Mixture | None:
    """One model for each cluster, by classification EM from `labels`.

    None if a cluster loses many of its users, for then the models cannot tell the clusters apart.
    """
    moved = labels
    for _ in range(_ROUNDS):
        models = [best_models(each, moved, fitter) for fitter, each in fitters.paired(histories)]
        mixture, before = Mixture(models, np.diag(np.bincount(moved) / len(moved))), moved
        moved = mixture.posterior(histories).argmax(axis=1)
        if centroids((moved == labels)[:, None] * 1.0, labels).min() < _LEAST_AGREEMENT:
            return None
        if (moved == before).all():
            break
    return mixture


def best_chains(
    sequences: Sequences, labels: np.ndarray, fitter: Fitter
) -> tuple[MarkovChains, float]:
    """A chain for each label, of the order that predicts every second user best, and that score."""
    members, n_symbols = np.eye(labels.max() + 1)[labels], fitter.shape[1]
    training = sequences.take(np.arange(0, len(labels), 2))
    scores = {
        order: _held_out(
            MarkovChains.fit(training, members[::2], n_symbols, order), sequences, labels
        )
        for order in orders(*fitter.shape)
    }
    order = max(scores, key=scores.__getitem__)
    return MarkovChains.fit(sequences, members, n_symbols, order), scores[order]


def best_models(sequences: Sequences, labels: np.ndarray, fitter: Fitter) -> Models:
    """Chains can hold patterns that a few hidden states cannot, but need far more events."""
    pooled, (chains, score) = fitter.pool(sequences, labels), best_chains(sequences, labels, fitter)
    return pooled if _held_out(pooled, sequences, labels) >= score else chains


def _held_out(models: Models, sequences: Sequences, labels: np.ndarray) -> float:
    rows = np.arange(1, len(labels), 2)
    return models.log_likelihood(sequences.take(rows))[labels[rows], np.arange(len(rows))].sum()


def softmax(scores: np.ndarray) -> np.ndarray:
    """Of each row. SciPy's would add its import to every executor's start."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
