"""Latent classes: a mixture of Markov chains or of HMMs, fitted by EM.

A few events cannot support a model for each user, but can say which of a few models they fit. BIC
chooses how many there are, as it errs towards too few; AIC then chooses their kind.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from wakeline.trajectories.clustering.chains import MarkovChains, ngrams, orders
from wakeline.trajectories.clustering.fitter import restarting
from wakeline.trajectories.clustering.mixture import Mixture, log_likelihood, mixture_score, softmax
from wakeline.trajectories.clustering.users import Fitters, Histories

_MOST_CLASSES = 10
_STRONG_EVIDENCE = 10
"""The fall in BIC that one more class needs."""
_HIGHEST_ORDER = 2
_TRIAL_ROUNDS = 10
_HMM_ROUNDS = 4
_MOST_ROUNDS = 200
_TOLERANCE = 1e-4
"""EM stops once a round adds less than this to a user's mean log-likelihood."""


@dataclass(frozen=True, eq=False)
class Classes:
    mixture: Mixture
    posterior: np.ndarray
    """Users × classes."""
    log_likelihood: float
    parameters: int

    @property
    def labels(self) -> np.ndarray:
        """From 0 up, leaving out any class that is nobody's likeliest."""
        return np.unique(self.posterior.argmax(axis=1), return_inverse=True)[1]

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def icl(self) -> float:
        """AIC with a penalty for unsure memberships (Biernacki, Celeux and Govaert, 2000)."""
        return self.aic - 2 * (self.posterior * np.log(self.posterior + 1e-300)).sum()

    @property
    def bic(self) -> float:
        return self.parameters * np.log(len(self.posterior)) - 2 * self.log_likelihood


def count_classes(histories: Histories, fitters: Fitters, starts: int) -> Classes:
    """Classes are added for as long as BIC clearly improves."""
    best = min(_candidates(histories, fitters, 1, 1), key=attrgetter("bic"))
    for k in range(2, _MOST_CLASSES + 1):
        more = min(_candidates(histories, fitters, k, starts), key=attrgetter("bic"))
        if more.bic > best.bic - _STRONG_EVIDENCE:
            break
        best = more
    return best


def fit_classes(histories: Histories, fitters: Fitters, k: int, starts: int) -> Classes:
    return min(_candidates(histories, fitters, k, starts), key=attrgetter("aic"))


def crisper_classes(
    histories: Histories, fitters: Fitters, labels: np.ndarray, starts: int
) -> Classes | None:
    """Those that EM finds from `labels` or from random starts, whichever ICL prefers.

    A sticky chain fits users who each keep to another label as well as one chain for each label
    does. Random starts end in the former, which does not tell those users apart.
    """
    from_labels = classes_from(histories, fitters, labels, starts)
    rivals = [fit_classes(histories, fitters, labels.max() + 1, starts), from_labels]
    return min(useful(rivals, histories, fitters), key=attrgetter("icl"), default=None)


def useful(found: list[Classes], histories: Histories, fitters: Fitters) -> list[Classes]:
    """Those that fit no worse than one class, and in which each class is someone's likeliest."""
    one = fit_classes(histories, fitters, 1, 1)
    return [c for c in found if c.aic <= one.aic and c.labels.max() + 1 == c.posterior.shape[1]]


def _candidates(histories: Histories, fitters: Fitters, k: int, starts: int) -> list[Classes]:
    """Chains of each order start from the best of some short runs; HMMs from those of order 1."""
    random, found = np.random.default_rng(fitters.lead.seed), []
    for em in _chains_by_order(histories, fitters):
        drawn = (random.dirichlet(np.ones(k), len(histories)) for _ in range(starts))
        trials = (em.run(posterior, _TRIAL_ROUNDS) for posterior in drawn)
        found.append(em.run(max(trials, key=lambda c: c.log_likelihood).posterior, _MOST_ROUNDS))
    return [*found, *_hmm_rounds(histories, fitters, found[:2][-1].posterior, starts)]


def classes_from(
    histories: Histories, fitters: Fitters, labels: np.ndarray, starts: int
) -> Classes:
    """EM from these labels, with one class for each, and as much effort as for so many `starts`."""
    members = np.eye(labels.max() + 1)[labels]
    chains = (em.run(members, _MOST_ROUNDS) for em in _chains_by_order(histories, fitters))
    hmms = _hmm_rounds(histories, fitters, members, starts)
    return min([*chains, *hmms], key=attrgetter("aic"))


def _hmm_rounds(
    histories: Histories, fitters: Fitters, posterior: np.ndarray, starts: int
) -> Iterator[Classes]:
    """Stochastic EM: each round draws every user's class, and fits an HMM to each class.

    HMMs need far fewer parameters than chains where there are many symbols. They also explain one
    population with hidden streaks, for which chains would need several classes.
    """
    random, k = np.random.default_rng(fitters.lead.seed), posterior.shape[1]
    for _ in range(min((starts + 1) // 2, _HMM_ROUNDS)):
        labels = (posterior.cumsum(axis=1) > random.random((len(posterior), 1))).argmax(axis=1)
        if not (sizes := np.bincount(labels, minlength=k)).all():
            return
        banks = [restarting(bank) for bank in fitters.pool(histories, labels)]
        scores, mixture = (
            log_likelihood(banks, histories),
            Mixture(banks, np.diag(sizes / sizes.sum())),
        )
        posterior = softmax(scores + np.log(sizes))
        each = sum(bank.n_states * (bank.n_states + bank.n_symbols - 1) - 1 for bank in banks)
        yield Classes(mixture, posterior, mixture_score(scores, sizes), k * (each + 1) - 1)


def _chains_by_order(histories: Histories, fitters: Fitters) -> list["_ChainEM"]:
    highest = min(max(orders(*fitter.shape)[-1] for fitter in fitters.channels), _HIGHEST_ORDER)
    return [_ChainEM(histories, fitters, order) for order in range(highest + 1)]


class _ChainEM:
    """EM on n-gram counts, with chains of `order` in the channels that allow it."""

    def __init__(self, histories: Histories, fitters: Fitters, order: int) -> None:
        self.channels = []
        for fitter, sequences in fitters.paired(histories):
            n_symbols, own_order = fitter.shape[1], min(order, orders(*fitter.shape)[-1])
            counts = ngrams(sequences, n_symbols, own_order)
            counts.sum_duplicates()
            self.channels.append((counts, n_symbols, own_order))

    def run(self, posterior: np.ndarray, rounds: int) -> Classes:
        before = -np.inf
        for _ in range(rounds):
            sizes, chains, scores = posterior.sum(axis=0) + 1e-9, [], np.zeros_like(posterior)
            for counts, n_symbols, order in self.channels:
                chains.append(MarkovChains.from_counts(counts.T @ posterior, n_symbols, order))
                scores += counts @ chains[-1].log_probabilities.reshape(len(sizes), -1).T
            posterior, score = softmax(scores + np.log(sizes)), mixture_score(scores, sizes)
            # Random starts begin with classes that are nearly equal, and part only slowly.
            if rounds > _TRIAL_ROUNDS and score - before < _TOLERANCE * len(posterior):
                break
            before = score
        mixture = Mixture(chains, np.diag(sizes / sizes.sum()))
        return Classes(mixture, posterior, score, self._count_parameters(posterior))

    def _count_parameters(self, posterior: np.ndarray) -> int:
        """Counted for each class over the contexts and symbols that it uses.

        Groups that share no symbol fit one chain that never crosses between them just as well as
        one chain each. It is by having fewer parameters that the several chains win.
        """
        count = posterior.shape[1] - 1
        for counts, n_symbols, _ in self.channels:
            used = (counts.T @ posterior > 0.5).reshape(-1, n_symbols, posterior.shape[1])
            contexts, symbols = used.any(axis=1).sum(axis=0), used.any(axis=0).sum(axis=0)
            count += contexts @ (symbols - 1)
        return int(count)
