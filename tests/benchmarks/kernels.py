"""Scoring and fitting on one core, beside hmmlearn and dynamax."""

import logging

import numpy as np
from hmmlearn import _hmmc
from threadpoolctl import threadpool_limits

from tests.benchmarks.measuring import best_of, show
from tests.hmm.oracles import random_bank
from wakeline import fit_hmms

USERS, RESTARTS, ITERATIONS = 1500, 4, 20
SHAPES = [(3, 2), (3, 16), (3, 64), (2, 2), (5, 2), (8, 2), (2, 64), (5, 64), (8, 64)]
# The peers do a share of the work, and are compared by the event.
PEER_MODELS, PEER_USERS = 20, 60


def sequences_for(n_states, n_symbols):
    lengths = 100 / (1 - 0.98 * np.random.default_rng(1).random(USERS)) ** (1 / 1.15)
    return list(random_bank(USERS, n_states, n_symbols, seed=2).sample(lengths.astype(int)))


def events_in(sequences):
    return sum(map(len, sequences))


def fitting_rate(sequences, n_states, n_symbols):
    """Event-iterations a second, and the bank."""
    seconds, bank = best_of(
        3, lambda: fit_hmms(sequences, n_states, n_symbols, RESTARTS, ITERATIONS, tol=None)
    )
    return events_in(sequences) * RESTARTS * ITERATIONS / seconds, bank


def scoring_rate(bank, sequences):
    """Model-events a second, and the scores."""
    seconds, scores = best_of(4, lambda: bank.log_likelihood(sequences))
    return events_in(sequences) * len(bank) / seconds, scores


def hmmlearn_scoring_rate(bank, sequences, scores):
    """The C++ forward pass alone: looking the emissions up beforehand is not counted."""
    seconds = 0
    for model in range(PEER_MODELS):
        start, transition, emission = (values[model] for values in bank.parameters)
        calls = [(start, transition, np.ascontiguousarray(emission.T[s])) for s in sequences]
        took, found = best_of(2, lambda calls=calls: [_hmmc.forward_scaling(*c)[0] for c in calls])
        np.testing.assert_allclose(scores[model], found, rtol=1e-9)
        seconds += took
    return events_in(sequences) * PEER_MODELS / seconds


def hmmlearn_fitting_rate(sequences, start):
    def fit(column):
        model = start.to_hmmlearn(0)
        model.startprob_prior = model.transmat_prior = model.emissionprob_prior = 1.05
        model.implementation, model.monitor_.tol = "scaling", -np.inf
        model.n_iter = model.monitor_.n_iter = ITERATIONS
        return model.fit(column).emissionprob_

    columns = [sequence.astype(int)[:, None] for sequence in sequences]
    seconds, found = best_of(2, lambda: [fit(column) for column in columns])
    ours = fit_hmms(sequences, max_iter=ITERATIONS, tol=None, start=start)
    np.testing.assert_allclose(ours.emission, found, atol=1e-8)
    return events_in(sequences) * ITERATIONS / seconds


def compared(ours, theirs):
    return f"{ours / 1e6:,.0f}", f"{theirs / 1e6:,.1f}", f"{ours / theirs:,.0f}×"


@threadpool_limits.wrap(1)
def against_hmmlearn():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    show("states", "labels", "scoring, M/s", "peer", "ratio", "fitting, M/s", "peer", "ratio")
    for shape in SHAPES:
        sequences = sequences_for(*shape)
        fitting, bank = fitting_rate(sequences, *shape)
        scoring, scores = scoring_rate(bank, sequences)
        peer_scoring = hmmlearn_scoring_rate(bank, sequences, scores)
        peer_fitting = hmmlearn_fitting_rate(sequences[:PEER_USERS], random_bank(1, *shape))
        show(*shape, *compared(scoring, peer_scoring), *compared(fitting, peer_fitting))


def against_dynamax():
    """dynamax gets its best case: float32, equal lengths so that nothing is padded, E-step only."""
    import jax
    from dynamax.hidden_markov_model import hmm_filter, hmm_smoother

    def score(start, transition, emission, symbols):
        return hmm_filter(start, transition, jax.numpy.log(emission).T[symbols]).marginal_loglik

    def expect(start, transition, emission, symbols):
        return hmm_smoother(start, transition, jax.numpy.log(emission).T[symbols])

    ragged = sequences_for(3, 2)
    fitting, bank = fitting_rate(ragged, 3, 2)
    scoring, _ = scoring_rate(bank, ragged)
    equal = np.array(list(bank.sample(300)), np.int32)
    few = bank.take(slice(0, 4 * PEER_MODELS))
    every_pair = jax.jit(jax.vmap(jax.vmap(score, (None, None, None, 0)), (0, 0, 0, None)))
    seconds, found = best_of(3, lambda: every_pair(*few.parameters, equal).block_until_ready())
    np.testing.assert_allclose(few.log_likelihood(equal), found, rtol=1e-3, atol=1e-3)
    show("scoring", *compared(scoring, len(few) * equal.size / seconds))

    each = jax.jit(jax.vmap(expect))
    seconds, found = best_of(5, lambda: jax.block_until_ready(each(*bank.parameters, equal)))
    counts = bank.expected_counts(equal)[1].transition
    np.testing.assert_allclose(counts, found.trans_probs, rtol=1e-2, atol=1e-2)
    show("fitting", *compared(fitting, equal.size / seconds))
