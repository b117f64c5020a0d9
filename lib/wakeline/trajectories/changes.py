"""When a user's behaviour moved from one cluster's to another's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from wakeline.columns import as_lists
from wakeline.ragged import offsets_of
from wakeline.trajectories.clustering.mixture import Models, best_chains, best_models
from wakeline.trajectories.clustering.users import Fitters, Histories
from wakeline.trajectories.segmentation import segment

CHANGE = pa.struct(
    {
        "timestamp": pa.timestamp("us", "UTC"),
        "from_cluster": pa.int32(),
        "to_cluster": pa.int32(),
        "evidence": pa.float64(),
    }
)
_EVENTS_AT_ONCE = 200_000
_TRIED_MEMBERS = 100
_MOST_CHANGE = 0.75


@dataclass(frozen=True, eq=False)
class ChangeFinder:
    models: Sequence[Models]
    """For each channel, a model for each cluster."""
    steady: np.ndarray
    """The clusters that are a way to behave, and not a crowd of users who changed, by index."""
    least_evidence: float = 6.0
    """In nats. It is also the price of a cut."""
    least_events: int = 20
    """On each side of a change."""
    false_discovery_rate: float = 0.01
    reach: int = 20
    """A change is dated within this many events of its likeliest time. At most `least_events`."""

    @classmethod
    def of(cls, histories: Histories, labels: np.ndarray, fitters: Fitters) -> Self:
        """Users who change alike can form a cluster, whose model would then explain them away.

        The models are chains, as an HMM would learn those users' other behaviour in a spare state.
        """
        sizes = np.bincount(labels)
        chains = [
            best_chains(each, labels, fitter)[0] for fitter, each in fitters.paired(histories)
        ]
        finder = cls(chains, np.arange(len(sizes)))
        for cluster in np.argsort(sizes, kind="stable"):
            without = replace(finder, steady=finder.steady[finder.steady != cluster])
            members = histories.take(np.flatnonzero(labels == cluster)[:_TRIED_MEMBERS])
            if np.mean(np.diff(without._cuts(members)[0]) == 1) >= _MOST_CHANGE:
                finder = without
        return finder

    def refitted(self, histories: Histories, labels: np.ndarray, fitters: Fitters) -> Self:
        """With sharper models, from the users who show no sign of a change.

        Only for clusters whose members are alike: a varied user would seem to move between them.
        """
        lenient = replace(self, least_evidence=self.least_evidence / 2)
        changed = np.diff(lenient._cuts(histories)[0]) > 0
        rows = np.flatnonzero(~changed | ~np.isin(labels, labels[~changed]))
        pairs = fitters.paired(histories.take(rows))
        return replace(self, models=[best_models(each, labels[rows], f) for f, each in pairs])

    def tests(self, lengths: np.ndarray) -> np.ndarray:
        """Whether users with so many events can show a change."""
        return (lengths >= 2 * self.least_events) & (len(self.steady) > 1)

    def find(self, histories: Histories, time: np.ndarray, numbers: np.ndarray) -> pa.Array:
        """For each user, a list of `CHANGE`, timed at the first event of the new behaviour."""
        bounds, cuts = self._cuts(histories)
        event, before, after = cuts[:, :3].astype(np.int64).T
        columns = [time[event], *numbers[self.steady][[before, after]], cuts[:, 3]]
        typed = [
            pa.array(values, field.type) for values, field in zip(columns, CHANGE, strict=True)
        ]
        return as_lists(bounds, pa.StructArray.from_arrays(typed, fields=list(CHANGE)))

    def threshold(self, counts: np.ndarray, tested_users: int) -> float:
        """The evidence needed by Benjamini and Hochberg's rule, from counts by whole nats.

        By Ville's inequality, a stretch at one end gains x nats under a wrong model with a chance
        of at most e^-x. There are two ends and all other clusters, and the models are estimates,
        for which that bound is doubled.
        """
        evidence, at_least = np.arange(len(counts)), counts[::-1].cumsum()[::-1]
        by_chance = tested_users * 4 * (len(self.steady) - 1) * np.exp(-evidence)
        passing = evidence[by_chance <= self.false_discovery_rate * at_least]
        return float(passing[0]) if len(passing) else np.inf

    def _cuts(self, histories: Histories) -> tuple[np.ndarray, np.ndarray]:
        """Each user's offsets into rows of: the event, the clusters on each side, the evidence."""
        rows = np.flatnonzero(self.tests(histories.lengths))
        pieces = np.flatnonzero(np.diff(histories.lengths[rows].cumsum() // _EVENTS_AT_ONCE)) + 1
        found, offsets = [np.empty((0, 4))], histories.lead.offsets
        for piece in filter(len, np.split(rows, pieces)):
            some = histories.take(piece)
            pairs = zip(self.models, some.channels, strict=True)
            scores = np.take(sum(c.by_event(each) for c, each in pairs), self.steady, axis=1)
            cuts = segment(
                scores, some.lead.offsets, self.least_evidence, self.least_events, self.reach
            )
            user = np.searchsorted(some.lead.offsets, cuts[:, 0], "right") - 1
            cuts[:, 0] += offsets[piece[user]] - some.lead.offsets[user]
            found.append(cuts)
        cuts = np.concatenate(found)
        user = np.searchsorted(offsets, cuts[:, 0], "right") - 1
        return offsets_of(np.bincount(user, minlength=len(histories))), cuts
