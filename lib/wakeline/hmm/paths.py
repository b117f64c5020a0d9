"""Following the states event by event: the likeliest path, a prediction, or a random path."""

from typing import Any

import numpy as np

from wakeline.compiled import compiled


@compiled
def viterbi(start: Any, transition: Any, emission: Any, symbols: Any, offsets: Any) -> Any:
    """The state of each event, from log-probabilities; model i decodes sequence i.

    The shapes are those of an `HMMBank` and of `Sequences`.
    """
    n = start.shape[1]
    path = np.empty(len(symbols), np.uint16)
    delta, next_delta = np.empty(n), np.empty(n)
    for model in range(len(start)):
        origin, length = offsets[model], offsets[model + 1] - offsets[model]
        backpointer = np.zeros((length, n), np.uint8)
        for t in range(length):
            for j in range(n):
                best = start[model, j] if t == 0 else -np.inf
                for i in range(n if t else 0):
                    if delta[i] + transition[model, i, j] > best:
                        best, backpointer[t, j] = delta[i] + transition[model, i, j], i
                next_delta[j] = best + emission[model, j, symbols[origin + t]]
            delta, next_delta = next_delta, delta
        state = np.argmax(delta)
        for t in range(length - 1, -1, -1):
            path[origin + t] = state
            state = backpointer[t, state]
    return path


@compiled
def predictive(start: Any, transition: Any, emission: Any, symbols: Any, offsets: Any) -> Any:
    """Events × models: the probability of each symbol, given those before it in its sequence."""
    n_models, n = start.shape
    chances, joint = np.empty((len(symbols), n_models)), np.empty(n)
    for sequence in range(len(offsets) - 1):
        belief = start.copy()
        for event in range(offsets[sequence], offsets[sequence + 1]):
            for model in range(n_models):
                total = 0.0
                for i in range(n):
                    joint[i] = belief[model, i] * emission[model, i, symbols[event]]
                    total += joint[i]
                chances[event, model] = total
                for j in range(n):
                    arriving = 0.0
                    for i in range(n):
                        arriving += joint[i] * transition[model, i, j]
                    belief[model, j] = arriving / total
    return chances


@compiled
def draw_symbols(start: Any, transition: Any, emission: Any, offsets: Any, uniforms: Any) -> Any:
    """A symbol for each event, from cumulative probabilities and (events, 2) uniform draws."""
    n_states, n_symbols = emission.shape[1:]
    symbols = np.empty(offsets[-1], np.uint16)
    for model in range(len(start)):
        state = 0
        for event in range(offsets[model], offsets[model + 1]):
            before, state, symbol = state, 0, 0
            for i in range(n_states - 1):
                edge = start[model, i] if event == offsets[model] else transition[model, before, i]
                state += uniforms[event, 0] >= edge
            for s in range(n_symbols - 1):
                symbol += uniforms[event, 1] >= emission[model, state, s]
            symbols[event] = symbol
    return symbols
