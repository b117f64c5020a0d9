"""The `reach_by` table, arranged by community, period or profile column."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from wakeline.exposure.metrics import Z_95
from wakeline.report.privacy import Row
from wakeline.report.results import Results

_MOST_GROUPS = 24
_NOTABLE_RISE = 1.25
_FALSE_RISE = 0.05


class Rise(NamedTuple):
    topic: str
    reach: float
    usual_reach: float
    gain: float


@dataclass(frozen=True)
class Group:
    name: str
    engagers: int
    topics: dict[str, Row]

    def reach(self, topics: Iterable[str]) -> np.ndarray:
        """(3, topics): the estimate, and the ends of its interval."""
        columns = ("reach", "reach_low", "reach_high")
        return np.array([[self.topics[topic][name] for topic in topics] for name in columns])

    def voiced(self, finding: str) -> list[Row]:
        return [row for row in clearest(self.topics.values()) if row["finding"] == finding]


@dataclass(frozen=True)
class Breakdown:
    by: str
    groups: list[Group]
    """The largest, in the table's own order."""
    left_out: int

    @property
    def findings(self) -> list[Row]:
        return clearest(row for group in self.groups for row in group.topics.values())

    def compared_with(self, group: Group) -> list[Group]:
        """The period before, or all the other groups."""
        place = self.groups.index(group)
        earlier, later = self.groups[:place], self.groups[place + 1 :]
        return earlier[-1:] if self.by == "period" else earlier + later

    def rises(self, group: Group) -> list[Rise]:
        """Topics that reach clearly more of this group than of the others, the steepest first.

        A busier group sees more of everything, so a topic must also gain on the median topic.
        """
        others = self.compared_with(group)
        if not others or not group.topics:
            return []
        sizes = [other.engagers for other in others]
        usual = np.average([other.reach(group.topics) for other in others], 0, sizes)
        own = group.reach(group.topics)
        (here, error_here), (there, error_there) = map(_log_rates, (own, usual))
        gain = here - there - max(np.median(here - there), 0)
        # Bonferroni's correction for testing every topic in every group.
        z = NormalDist().inv_cdf(1 - _FALSE_RISE / (len(self.groups) * len(gain)))
        bar = np.maximum(z * np.hypot(error_here, error_there), log(_NOTABLE_RISE))
        names = list(group.topics)
        return [
            Rise(names[i], own[0, i], usual[0, i], gain[i])
            for i in np.argsort(-gain, kind="stable")
            if gain[i] > bar[i]
        ]


def _log_rates(reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reach levels off near 1, so it is compared as a Poisson rate (complementary log-log).

    Gives each topic's log rate, and the standard error that its interval implies.
    """
    middle, low, high = np.log(-np.log1p(-reach.clip(1e-4, 1 - 1e-4)))
    return middle, (high - low) / (2 * Z_95)


def groupings(run: Results) -> list[Breakdown]:
    subjects = {row["topic"] for row in run.top_topics("users")}
    found: dict[str, dict[str, Group]] = {}
    for row in sorted(run.rows("reach_by"), key=lambda row: row["place"]):
        groups = found.setdefault(row["by"], {})
        group = groups.setdefault(row["value"], Group(row["value"], row["engagers"], {}))
        if row["topic"] in subjects:
            group.topics[row["topic"]] = row
    return [_largest(by, list(groups.values())) for by, groups in found.items() if len(groups) > 1]


def clearest(rows: Iterable[Row]) -> list[Row]:
    """The rows whose voice is a finding, from the one whose whole interval is farthest from 1."""

    def clearness(row: Row) -> float:
        return abs(log(max(row["voice_high" if row["finding"] == "under" else "voice_low"], 1e-9)))

    return sorted((row for row in rows if row.get("finding")), key=clearness, reverse=True)


def _largest(by: str, groups: list[Group]) -> Breakdown:
    kept = {group.name for group in sorted(groups, key=lambda g: -g.engagers)[:_MOST_GROUPS]}
    return Breakdown(by, [group for group in groups if group.name in kept], len(groups) - len(kept))
