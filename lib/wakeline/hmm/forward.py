"""The forward algorithm for every model against every sequence.

Eight models share a vector, and four sequences advance together to hide the latency of each
step. A step covers several symbols: the matrices of all n-grams are multiplied out beforehand,
into a table that fits the first-level cache.
"""

from functools import cache
from typing import Any

import numpy as np

from wakeline.compiled import compiled
from wakeline.hmm.lanes import (
    LANES,
    aligned_zeros,
    binary_scale,
    into_lanes,
    log_scaled,
    registers,
    splat,
    vectors,
)
from wakeline.hmm.sequences import Sequences
from wakeline.ragged import offsets_of

_TOGETHER = 4
_TABLE_BYTES = 40_000
_LONGEST_GRAM = 8

# Float64 ends at 2^-1022. The first event may cost 100 bits and the events between two rescalings
# 600; each state then still holds at least 2^-166 of the total, so nothing that matters is lost.
_FIRST_EVENT_BITS = 100
_BITS_BETWEEN_RESCALES = 600
_SMALLEST_TRANSITION = 2.0**-166


def cross_log_likelihood(
    start: np.ndarray, transition: np.ndarray, emission: np.ndarray, sequences: Sequences
) -> np.ndarray:
    """Models × sequences of log P(sequence | model)."""
    n_models, n_states, n_symbols = emission.shape
    if not n_models or not len(sequences):
        return np.zeros((n_models, len(sequences)))
    gram = _gram_length(n_states, n_symbols)
    with np.errstate(divide="ignore"):
        step_bits = -gram * np.log2((transition @ emission).min(axis=(1, 2)))
        first_bits = -np.log2((start[:, None] @ emission).min(axis=(1, 2)))
    bounded = (
        (step_bits <= _BITS_BETWEEN_RESCALES)
        & (first_bits <= _FIRST_EVENT_BITS)
        & (transition.min(axis=(1, 2)) >= _SMALLEST_TRANSITION)
    )
    worst_bits = into_lanes(np.where(bounded, step_bits, 0)).max(axis=1)
    safe_steps = (_BITS_BETWEEN_RESCALES / np.maximum(worst_bits, 1)).astype(np.int64)

    lengths = sequences.lengths
    order = np.argsort(-lengths, kind="stable")
    order = np.pad(order, (0, -len(order) % _TOGETHER), mode="edge")
    bounds = offsets_of(-(-lengths[order[::_TOGETHER]] // gram))
    codes = np.zeros(bounds[-1] * _TOGETHER, np.uint32)
    _encode(sequences.symbols, sequences.offsets, order, bounds, gram, n_symbols, codes)

    n_grams = sum(n_symbols**length for length in range(gram + 1))
    table = aligned_zeros(n_grams, n_states, n_states, LANES)
    scores = aligned_zeros(len(sequences), len(safe_steps) * LANES)
    parameters = (into_lanes(start), into_lanes(transition), into_lanes(emission))
    forward_kernel(n_states)(*parameters, safe_steps, codes, bounds, order, table, scores)
    for model in np.flatnonzero(~bounded):
        with np.errstate(divide="ignore"):
            logs = (np.log(start[model]), np.log(transition[model]), np.log(emission[model]))
        scores[:, model] = _forward_in_logs(*logs, sequences.symbols, sequences.offsets)
    return scores[:, :n_models].T


def _gram_length(n_states: int, n_symbols: int) -> int:
    entries = _TABLE_BYTES // (n_states * n_states * LANES * 8)
    return max((n for n in range(1, _LONGEST_GRAM + 1) if n_symbols**n <= entries), default=1)


@compiled
def _encode(
    symbols: Any, offsets: Any, order: Any, bounds: Any, gram: int, n_symbols: int, codes: Any
) -> None:
    """Number the n-grams as a heap: 0 is the empty one, and g + s is g × n_symbols + s + 1."""
    for position in range(len(order)):
        slot = bounds[position // _TOGETHER] * _TOGETHER + position % _TOGETHER
        event, end = offsets[order[position]], offsets[order[position] + 1]
        while event < end:
            code, stop = 0, min(event + gram, end)
            while event < stop:
                code = code * n_symbols + symbols[np.uint64(event)] + 1
                event += 1
            codes[slot] = code
            slot += _TOGETHER


@cache
def forward_kernel(n: int) -> Any:
    """The kernel for `n` states."""
    held = n * _TOGETHER

    def forward(
        start: Any,
        transition: Any,
        emission: Any,
        safe_steps: Any,
        codes: Any,
        bounds: Any,
        order: Any,
        table: Any,
        scores: Any,
    ) -> None:
        n_groups, n_symbols = len(start), emission.shape[2]
        first, move, emit = vectors(start), vectors(transition), vectors(emission)
        grams, out = vectors(table), vectors(scores)
        alpha, following, exponent = registers(held), registers(n), registers(_TOGETHER)
        for i in range(n):
            grams[i * n + i] = splat(1.0)

        for group in range(n_groups):
            for code in range(1, len(table)):
                prefix, symbol = (code - 1) // n_symbols, (code - 1) % n_symbols
                for i in range(n):
                    for j in range(n):
                        total = splat(0.0)
                        for k in range(n):
                            row = group * n + k
                            step = emit[row * n_symbols + symbol] * move[row * n + j]
                            total += grams[(prefix * n + i) * n + k] * step
                        grams[(code * n + i) * n + j] = total

            for batch in range(len(bounds) - 1):
                for s in range(_TOGETHER):
                    exponent[s] = splat(0.0)
                    for i in range(n):
                        alpha[s * n + i] = first[group * n + i]
                t, end = bounds[batch], bounds[batch + 1]
                while t < end:
                    stop = min(t + safe_steps[group], end)
                    while t < stop:
                        for s in range(_TOGETHER):
                            matrix = np.int64(codes[np.uint64(t * _TOGETHER + s)]) * (n * n)
                            for j in range(n):
                                total = alpha[s * n] * grams[matrix + j]
                                for i in range(1, n):
                                    total += alpha[s * n + i] * grams[matrix + i * n + j]
                                following[j] = total
                            for j in range(n):
                                alpha[s * n + j] = following[j]
                        t += 1
                    for s in range(_TOGETHER):
                        scale, shift = binary_scale(alpha[s * n])
                        exponent[s] += shift
                        for i in range(n):
                            alpha[s * n + i] *= scale
                for s in range(_TOGETHER):
                    total = alpha[s * n]
                    for i in range(1, n):
                        total += alpha[s * n + i]
                    row = order[batch * _TOGETHER + s]
                    out[row * n_groups + group] = log_scaled(total, exponent[s])

    return compiled(forward)


@compiled
def _forward_in_logs(start: Any, transition: Any, emission: Any, symbols: Any, offsets: Any) -> Any:
    """Slow but right for any model, such as one with probabilities of zero."""
    scores = np.empty(len(offsets) - 1)
    n = len(start)
    for sequence in range(len(scores)):
        alpha, following = start.copy(), np.empty(n)
        for symbol in symbols[offsets[sequence] : offsets[sequence + 1]]:
            for j in range(n):
                total = -np.inf
                for i in range(n):
                    total = np.logaddexp(total, alpha[i] + emission[i, symbol] + transition[i, j])
                following[j] = total
            alpha, following = following, alpha
        total = -np.inf
        for i in range(n):
            total = np.logaddexp(total, alpha[i])
        scores[sequence] = total
    return scores
