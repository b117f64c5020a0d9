"""The two estimates that any other has to beat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wakeline.exposure.estimators.contract import Estimator, Examples
from wakeline.exposure.histories import Evidence


@dataclass(frozen=True)
class Copy(Estimator):
    """Users are exposed to what they post about, and to nothing else."""

    name = "copy"

    @classmethod
    def fit(cls, examples: Examples, seed: int) -> Self:
        return cls()

    def _predict(self, users: Evidence) -> np.ndarray:
        return users.active.astype(float)


@dataclass(frozen=True)
class Popularity(Estimator):
    """A silent topic is as likely as it is among all the mocks that are silent on it."""

    name = "popularity"

    shares: np.ndarray

    @classmethod
    def fit(cls, examples: Examples, seed: int) -> Self:
        silent = ~examples.mocks.active
        return cls(((examples.truth & silent).sum(axis=0) + 0.5) / (silent.sum(axis=0) + 1))

    def _predict(self, users: Evidence) -> np.ndarray:
        return np.where(users.active, 1.0, self.shares)
