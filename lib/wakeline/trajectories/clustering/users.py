"""Users in all their channels at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wakeline.hmm import Engine, HMMBank, Sequences
from wakeline.trajectories.clustering.distance import Fitted, distances
from wakeline.trajectories.clustering.fitter import Fitter


@dataclass(frozen=True, eq=False)
class Histories:
    channels: list[Sequences]
    """The same events, as the symbols of each channel."""

    def __len__(self) -> int:
        return len(self.lead)

    @property
    def lead(self) -> Sequences:
        return self.channels[0]

    @property
    def lengths(self) -> np.ndarray:
        return self.lead.lengths

    def take(self, rows: np.ndarray) -> Self:
        return type(self)([sequences.take(rows) for sequences in self.channels])

    def latest(self, limit: int) -> Self:
        return type(self)([sequences.latest(limit) for sequences in self.channels])


@dataclass(frozen=True, eq=False)
class Users:
    """Users with one fitted HMM for each channel."""

    channels: list[Fitted]
    weights: np.ndarray | None = None
    """Of each channel in anyone's distance to these users, summing to 1. None: all count alike."""
    power: float = 0.5
    """Of the mean over channels. Distances are like squares, so at 1 the one channel in which a
    user is extreme would decide alone."""

    def __len__(self) -> int:
        return len(self.lead)

    @property
    def lead(self) -> Fitted:
        return self.channels[0]

    @property
    def histories(self) -> Histories:
        return Histories([fitted.sequences for fitted in self.channels])

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, channels=[fitted.take(rows) for fitted in self.channels])

    def first(self, count: int) -> Self:
        return self.take(np.arange(min(len(self), count)))

    def distances_to(
        self, others: "Users", per_event: bool = True, engine: Engine = "numba"
    ) -> np.ndarray:
        """These users × `others`: the weighted power mean of the channels' distances."""
        pairs = zip(self.channels, others.channels, strict=True)
        return others.mean([distances(rows, columns, per_event, engine) for rows, columns in pairs])

    def mean(self, by_channel: list[np.ndarray]) -> np.ndarray:
        if len(by_channel) == 1:
            return by_channel[0]
        raised = [values**self.power for values in by_channel]
        return np.average(raised, axis=0, weights=self.weights) ** (1 / self.power)


@dataclass(frozen=True, eq=False)
class Fitters:
    """A `Fitter` for each channel."""

    channels: list[Fitter]

    @property
    def lead(self) -> Fitter:
        return self.channels[0]

    def paired(self, histories: Histories) -> list[tuple[Fitter, Sequences]]:
        return list(zip(self.channels, histories.channels, strict=True))

    def fit(self, histories: Histories) -> Users:
        return Users([fitter.fit(sequences) for fitter, sequences in self.paired(histories)])

    def adapt(self, histories: Histories, cluster: list[HMMBank]) -> Users:
        pairs = zip(self.paired(histories), cluster, strict=True)
        return Users([fitter.adapt(sequences, start) for (fitter, sequences), start in pairs])

    def pool(self, histories: Histories, labels: np.ndarray) -> list[HMMBank]:
        return [fitter.pool(sequences, labels) for fitter, sequences in self.paired(histories)]
