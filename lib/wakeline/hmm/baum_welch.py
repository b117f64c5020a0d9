"""Baum-Welch from given starting points: a model per sequence, or a model per group."""

import numpy as np

from wakeline.errors import WakelineError
from wakeline.hmm.bank import HMMBank
from wakeline.hmm.expectation import Expectation, Parameters
from wakeline.hmm.lanes import from_lanes, into_lanes
from wakeline.hmm.sequences import Sequences

# Converged models keep their lanes until this share is left, as packing again has its own cost.
_REPACK_BELOW = 0.75
_TINY = np.finfo(np.float64).tiny


def refine(
    starts: HMMBank,
    sequences: Sequences,
    rows: np.ndarray,
    prior: Parameters,
    max_iter: int,
    tol: float | None,
) -> HMMBank:
    """Fit model i to sequence `rows[i]`, until an iteration gains less than `tol`."""
    result = Parameters(*(np.empty_like(values) for values in starts.parameters))
    iterations = np.zeros(len(rows), np.int32)
    converged = np.zeros(len(rows), bool)
    objectives = np.full(len(rows), -np.inf)

    jobs = np.argsort(-sequences.lengths[rows], kind="stable")
    waiting = Parameters(*(values[jobs] for values in starts.parameters))
    iteration = 0
    while len(jobs):
        expect = Expectation(sequences, rows[jobs], starts.n_states, starts.n_symbols)
        current = Parameters(*map(into_lanes, waiting))
        active = np.ones(len(jobs), bool)
        while active.mean() > _REPACK_BELOW:
            scores, counts = expect(current)
            if tol is not None or iteration == max_iter:
                objective = _objective(scores, current, prior).ravel()[: len(jobs)]
                settled = objective - objectives[jobs] < (-np.inf if tol is None else tol)
                objectives[jobs[active]] = objective[active]
                done = np.flatnonzero(active & (settled | (iteration == max_iter)))
                for kept, values in zip(result, current, strict=True):
                    kept[jobs[done]] = from_lanes(values, done)
                iterations[jobs[done]], converged[jobs[done]] = iteration, settled[done]
                active[done] = False
            _maximise(current, counts, prior)
            iteration += 1
        waiting = Parameters(*(from_lanes(values, np.flatnonzero(active)) for values in current))
        jobs = jobs[active]
    return HMMBank(*result, iterations, converged, objectives)


def refine_pooled(
    starts: HMMBank,
    sequences: Sequences,
    models: np.ndarray,
    rows: np.ndarray,
    prior: Parameters,
    max_iter: int,
    tol: float | None,
) -> HMMBank:
    """Fit each model to all its sequences at once: model `models[i]` explains `rows[i]`."""
    from scipy.sparse import csr_array

    order = np.argsort(-sequences.lengths[rows], kind="stable")
    models, pairs = models[order], np.arange(len(order))
    expect = Expectation(sequences, rows[order], starts.n_states, starts.n_symbols)
    membership = csr_array((np.ones(len(pairs)), (models, pairs)), (len(starts), len(pairs)))

    def pooled(values: np.ndarray) -> np.ndarray:
        totals = membership @ from_lanes(values, pairs).reshape(len(pairs), -1)
        return totals.reshape(len(starts), *values.shape[1:-1], 1)

    # One lane wide, so that the maximisation and the objective are those of `refine`.
    current = Parameters(*(values[..., None].copy() for values in starts.parameters))
    before = np.full(len(starts), -np.inf)
    for iteration in range(max_iter + 1):
        scores, counts = expect(Parameters(*(into_lanes(p[models, ..., 0]) for p in current)))
        objective = _objective(pooled(scores), current, prior).ravel()
        converged = objective - before < (-np.inf if tol is None else tol)
        if converged.all() or iteration == max_iter:
            break
        _maximise(current, Parameters(*map(pooled, counts)), prior)
        before = objective
    fitted = (values[..., 0] for values in current)
    return HMMBank(*Parameters(*fitted), np.full(len(starts), iteration), converged, objective)


def _maximise(current: Parameters, counts: Parameters, prior: Parameters) -> None:
    """Update `current` in place. A row that nothing was counted for keeps its values."""
    for values, count, pseudo_count in zip(current, counts, prior, strict=True):
        count += pseudo_count[..., None]
        total = count.sum(axis=-2, keepdims=True)
        np.divide(count, total, out=values, where=True if total.all() else total > 0)


def _objective(scores: np.ndarray, current: Parameters, prior: Parameters) -> np.ndarray:
    if np.isnan(scores).any():
        raise WakelineError("A sequence is impossible under its starting model; avoid zeros there.")
    objective = scores.copy()
    for values, pseudo_count in zip(current, prior, strict=True):
        terms = np.log(np.maximum(values, _TINY))
        terms *= pseudo_count[..., None]
        objective += terms.reshape(len(terms), -1, terms.shape[-1]).sum(axis=1)
    return objective
