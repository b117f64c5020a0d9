"""The paper's encoder-decoder."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from wakeline.exposure.estimators.contract import Estimator, Examples, activity_and_profile
from wakeline.exposure.estimators.networks import arrays, forward, initial, one_thread, tensor
from wakeline.exposure.histories import Evidence

_HIDDEN = (64, 32)
_LEARNING_RATE = 1e-4
_BATCH = 32
_STEPS_A_CHECK = 200
_PATIENCE = 10
_MAX_CHECKS = 300


@dataclass(frozen=True)
class EncoderDecoder(Estimator):
    """Binary cross-entropy on every topic, by Adam, to the best loss on a tenth held out."""

    name = "paper"
    quick = False

    layers: list[np.ndarray]

    @classmethod
    @one_thread()
    def fit(cls, examples: Examples, seed: int) -> Self:
        import torch
        from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

        held = examples.one_in(10)
        (inputs, truth), (held_inputs, held_truth) = (
            (tensor(activity_and_profile(part.mocks)), tensor(part.truth))
            for part in (examples.among(~held), examples.among(held))
        )
        random = np.random.default_rng(seed)
        sizes = (inputs.shape[1], *_HIDDEN, truth.shape[1])
        layers = [tensor(layer).requires_grad_() for layer in initial(sizes, random)]
        optimiser = torch.optim.Adam(layers, _LEARNING_RATE, fused=True)
        losses: list[float] = []
        for check in range(_MAX_CHECKS):
            for rows in random.integers(len(inputs), size=(_STEPS_A_CHECK, _BATCH)):
                optimiser.zero_grad()
                cross_entropy(forward(layers, inputs[rows]), truth[rows]).backward()
                optimiser.step()
            losses.append(cross_entropy(forward(layers, held_inputs), held_truth).item())
            if np.argmin(losses) == check:
                best = arrays(layers)
            elif check - np.argmin(losses) >= _PATIENCE:
                break
        return cls(best)

    def _predict(self, users: Evidence) -> np.ndarray:
        return expit(forward(self.layers, activity_and_profile(users).astype(float)))
