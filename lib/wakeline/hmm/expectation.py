"""The expectation step of Baum-Welch, for eight (model, sequence) pairs at a time."""

from functools import cache
from typing import Any, NamedTuple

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
    where_equal,
)
from wakeline.hmm.sequences import Sequences
from wakeline.ragged import offsets_of

# Up to here, comparing every lane with every symbol beats looking each lane's symbol up.
_SMALL_ALPHABET = 12
_ENDED = 255


class Parameters(NamedTuple):
    """Probabilities, or their expected counts or pseudo-counts, for many models."""

    start: np.ndarray
    transition: np.ndarray
    emission: np.ndarray


class Expectation:
    """Sequences laid out in lanes once, to be run against changing parameters.

    Lanes wait for the longest of their eight sequences, so give `rows` in order of length.
    """

    def __init__(self, sequences: Sequences, rows: np.ndarray, n_states: int, n_symbols: int):
        lane_rows = into_lanes(rows).astype(np.int64)
        longest = sequences.lengths[lane_rows].max(axis=1)
        self._bounds = offsets_of(longest)
        small = n_symbols <= _SMALL_ALPHABET
        self._symbols = np.zeros(self._bounds[-1] * LANES, np.uint16)
        self._marks = np.full(len(self._symbols), _ENDED, np.uint8)
        _interleave(
            sequences.symbols,
            sequences.offsets,
            lane_rows,
            self._bounds,
            self._symbols,
            self._marks,
        )
        self._kernel = expectation_kernel(n_states, n_symbols if small else 0)
        self._alpha = aligned_zeros(longest.max() + 1, n_states, LANES)
        self._evidence = aligned_zeros(longest.max() + 1, n_states, LANES)
        shapes = [(n_states,), (n_states, n_states), (n_states, n_symbols)]
        self._counts = Parameters(*(aligned_zeros(len(longest), *s, LANES) for s in shapes))
        self._scores = aligned_zeros(len(longest), LANES)

    def __call__(self, parameters: Parameters) -> tuple[np.ndarray, Parameters]:
        """Log-likelihoods and expected counts, in lanes. The next call overwrites both."""
        self._counts.emission.fill(0.0)
        layout = (self._symbols, self._marks, self._bounds)
        self._kernel(*parameters, *layout, self._alpha, self._evidence, *self._counts, self._scores)
        return self._scores, self._counts


@compiled
def _interleave(
    source: Any, offsets: Any, rows: Any, bounds: Any, symbols: Any, marks: Any
) -> None:
    """A mark is the symbol as one byte, kept below the value that marks a lane as ended."""
    for group in range(len(rows)):
        for lane in range(LANES):
            slot = bounds[group] * LANES + lane
            for event in range(offsets[rows[group, lane]], offsets[rows[group, lane] + 1]):
                symbol = source[np.uint64(event)]
                symbols[np.uint64(slot)] = symbol
                marks[np.uint64(slot)] = min(symbol, _ENDED - 1)
                slot += LANES


@cache
def expectation_kernel(n: int, few: int) -> Any:
    """The kernel for `n` states and an alphabet of `few` symbols, or of any size if `few` is 0."""
    square, cells = n * n, n * max(few, 1)

    def expect(
        start: Any,
        transition: Any,
        emission: Any,
        symbols: Any,
        marks: Any,
        bounds: Any,
        alpha_space: Any,
        evidence_space: Any,
        start_counts: Any,
        transition_counts: Any,
        emission_counts: Any,
        scores: Any,
    ) -> None:
        first, transitions, emit = vectors(start), vectors(transition), vectors(emission)
        alphas, evidence = vectors(alpha_space), vectors(evidence_space)
        state, following = registers(n), registers(n)
        move, moves, emitted = registers(square), registers(square), registers(cells)
        zero = splat(0.0)

        for group in range(len(start)):
            origin, length = bounds[group], bounds[group + 1] - bounds[group]
            for i in range(square):
                move[i], moves[i] = transitions[group * square + i], zero
            for i in range(cells):
                emitted[i] = zero
            if not few:
                for t in range(length):
                    for lane in range(LANES):
                        symbol = symbols[np.uint64((origin + t) * LANES + lane)]
                        for i in range(n):
                            evidence_space[np.uint64(t), i, lane] = emission[group, i, symbol, lane]

            # Each step is scaled by the size of the one before, which keeps the scaling off the
            # chain of dependent instructions. `state` is the forward vector before the emission.
            for i in range(n):
                state[i] = first[group * n + i]
            total, exponent = splat(1.0), zero
            for t in range(length):
                step = origin + t
                scale, shift = binary_scale(total)
                mass = zero
                for i in range(n):
                    if few:
                        seen = emit[(group * n + i) * few]
                        for s in range(1, few):
                            seen = where_equal(
                                marks, step, s, emit[(group * n + i) * few + s], seen
                            )
                    else:
                        seen = evidence[t * n + i]
                    seen = where_equal(marks, step, _ENDED, zero, seen * scale)
                    evidence[t * n + i] = seen
                    following[i] = alphas[t * n + i] = state[i] * seen
                    mass = mass + following[i] if i else following[i]
                for j in range(n):
                    reach = following[0] * move[j]
                    for i in range(1, n):
                        reach += following[i] * move[i * n + j]
                    state[j] = reach
                total = where_equal(marks, step, _ENDED, total, mass)
                exponent = where_equal(marks, step, _ENDED, exponent, exponent + shift)
            vectors(scores)[group] = log_scaled(total, exponent) + zero / total

            # Now `state` is the backward vector. A lane's last event starts it at 1 / total.
            last = 1.0 / total
            for i in range(n):
                state[i], following[i] = last, zero
            for t in range(length - 1, -1, -1):
                step = origin + t
                for i in range(n):
                    for j in range(n):
                        moves[i * n + j] += alphas[t * n + i] * following[j]
                for i in range(n):
                    posterior = alphas[t * n + i] * state[i]
                    following[i] = evidence[t * n + i] * state[i]
                    for s in range(few):
                        before = emitted[i * few + s]
                        emitted[i * few + s] = where_equal(
                            marks, step, s, before + posterior, before
                        )
                    if not few:
                        alphas[t * n + i] = posterior
                for i in range(n):
                    reach = move[i * n] * following[0]
                    for j in range(1, n):
                        reach += move[i * n + j] * following[j]
                    state[i] = where_equal(marks, step, _ENDED, last, reach)

            for i in range(n):
                vectors(start_counts)[group * n + i] = first[group * n + i] * following[i]
            for i in range(square):
                vectors(transition_counts)[group * square + i] = moves[i] * move[i]
            if few:
                for i in range(cells):
                    vectors(emission_counts)[group * cells + i] = emitted[i]
            else:
                for t in range(length):
                    for lane in range(LANES):
                        symbol = symbols[np.uint64((origin + t) * LANES + lane)]
                        for i in range(n):
                            emission_counts[group, i, symbol, lane] += alpha_space[
                                np.uint64(t), i, lane
                            ]

    return compiled(expect)
