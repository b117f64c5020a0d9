"""The default estimator: small networks that read a user's topics, words, labels and profile."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wakeline.exposure.calibration import fit_scaling, scaled
from wakeline.exposure.estimators.contract import Estimator, Examples
from wakeline.exposure.estimators.networks import arrays, forward, initial, one_thread, tensor
from wakeline.exposure.histories import Evidence


@dataclass(frozen=True)
class Ensemble(Estimator):
    name = "ensemble"
    reads_words = True

    layers: list[np.ndarray]
    scaling: np.ndarray

    @classmethod
    @one_thread()
    def fit(cls, examples: Examples, seed: int) -> Self:
        import torch
        from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

        held = examples.fold(0, of=5)
        part, validation = examples.among(~held), examples.among(held)
        inputs, truth, silent = map(tensor, (_inputs(part.mocks), part.truth, ~part.mocks.active))
        random = np.random.default_rng(seed)
        sizes = (inputs.shape[1], 128, truth.shape[1])
        layers = [tensor(layer).requires_grad_() for layer in initial(sizes, random)]
        optimiser = torch.optim.AdamW(layers, 2e-3, weight_decay=0.1)
        for rows in random.integers(len(inputs), size=(400, 128)):
            optimiser.zero_grad()
            cross_entropy(forward(layers, inputs[rows]), truth[rows], silent[rows]).backward()
            optimiser.step()
        scores, cells = forward(arrays(layers), _inputs(validation.mocks)), ~validation.mocks.active
        return cls(arrays(layers), fit_scaling(scores[cells], validation.truth[cells]))

    def predict(self, users: Evidence) -> np.ndarray:
        scores = forward(self.layers, _inputs(users))
        return np.where(users.active, 1.0, scaled(scores, self.scaling))


def _inputs(users: Evidence) -> np.ndarray:
    return np.column_stack([np.sqrt(users.counts), np.log(users.threads), users.profile])
