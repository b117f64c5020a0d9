"""The channels `label` and `topic`, whose symbols are learned from the data."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.columns import label_tally, offsets
from wakeline.hashing import stable_hashes
from wakeline.ragged import owners
from wakeline.settings.trajectories import TrajectorySettings
from wakeline.topics import NameRule, TopicModel
from wakeline.trajectories.channels.contract import MISSING, UNKNOWN, Channel, cohorts_of
from wakeline.users.population import Population
from wakeline.users.topics import JobTopics

OTHER = "(other)"
BLANK = "(blank)"
_CENSUS = {"label": "labelled", "topics": "with_topics", "text": "with_text"}
_MICROSECONDS_A_MINUTE = 60e6


@dataclass(frozen=True, eq=False)
class Alphabet(Channel):
    """A symbol is a label, or a label together with the length of the pause before it."""

    source: str
    """The column that labels come from: `label`, `topics` or `text`."""
    labels: list[str]
    """The names to show, the commonest first. A label that may not be shown is `(label N)`."""
    digests: list[int]
    """The hash of each label, by which events are matched to it. Empty for `text`."""
    skips_blank: bool
    pooled: bool
    """Whether the last label stands for all others. If not, events with others are left out."""
    pause_minutes: list[float]
    post_topics: TopicModel | None

    @property
    def name(self) -> str:
        return "label" if self.source == "label" else "topic"

    @property
    def column(self) -> str:
        return self.source

    @property
    def phrases(self) -> list[str]:
        return [f"“{name}”" for name in self.names]

    @property
    def chatter(self) -> list[bool]:
        if self.post_topics is None:
            return super().chatter
        return np.repeat(self.post_topics.chatter, self._pauses).tolist()

    @property
    def _pauses(self) -> int:
        return len(self.pause_minutes) + 1

    @property
    def names(self) -> list[str]:
        if not self.pause_minutes:
            return self.labels
        edges = [f"{minutes:g}" for minutes in self.pause_minutes]
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        pauses = [f"under {edges[0]}", *between, f"{edges[-1]} or more"]
        return [f"{label} after {pause} min" for label in self.labels for pause in pauses]

    def symbols(self, users: pa.RecordBatch) -> np.ndarray:
        values = users[self.source].flatten()
        if self.post_topics is not None:
            symbols = self.post_topics.strongest(values)
        else:
            labels = labels_in(values, self.skips_blank)
            digests = stable_hashes(labels.dictionary.to_pylist())
            place = pc.index_in(digests, pa.array(self.digests, pa.int64()))
            place = place.fill_null(len(self.labels) - 1 if self.pooled else UNKNOWN)
            symbols = place.take(labels.indices).fill_null(MISSING).to_numpy()
        if not self.pause_minutes:
            return symbols
        pause = np.diff(users["time"].flatten().to_numpy(), prepend=0) / _MICROSECONDS_A_MINUTE
        pause[offsets(users["time"])[:-1]] = np.inf
        timed = symbols * self._pauses + np.searchsorted(self.pause_minutes, pause, "right")
        return np.where(symbols < 0, symbols, timed)

    def symbol(self, name: str) -> int | None:
        """The symbol that is shown as `name`, or that has this label but may not show it."""
        digest = int(stable_hashes([name])[0])
        if digest in self.digests and self._pauses == 1:
            return self.digests.index(digest)
        return super().symbol(name)

    def cohorts(self, counts: np.ndarray, polarised_share: float) -> pa.Array:
        counts = counts.reshape(len(counts), len(self.labels), self._pauses).sum(axis=2)
        return cohorts_of(counts, self.labels, polarised_share)


@dataclass(frozen=True, eq=False)
class WithMissing(Channel):
    """The topic beside a lead label. It may skip no event, so having none is a symbol too."""

    name = "topic"
    alphabet: Alphabet

    @property
    def column(self) -> str:
        return self.alphabet.source

    @property
    def names(self) -> list[str]:
        return [*self.alphabet.names, "(no topic)"]

    @property
    def phrases(self) -> list[str]:
        return [*(f"on {phrase}" for phrase in self.alphabet.phrases), "on no topic"]

    @property
    def chatter(self) -> list[bool]:
        return [*self.alphabet.chatter, True]

    def symbols(self, users: pa.RecordBatch) -> np.ndarray:
        symbols = self.alphabet.symbols(users)
        return np.where(symbols < 0, len(self.alphabet), symbols)


def has_column(population: Population, column: str) -> bool:
    return column == "time" or population.total(_CENSUS[column]) > 0


def learn_alphabet(
    column: pa.Array,
    source: str,
    skips_blank: bool,
    settings: TrajectorySettings,
    job_topics: JobTopics,
    rule: NameRule,
) -> Alphabet:
    """From the `source` column of some packed users."""
    values, user = column.flatten(), owners(offsets(column))
    pauses = sorted(set(settings.pause_minutes))
    if source == "text":
        topics = job_topics.from_text(settings.post_topics)
        return Alphabet(source, topics.names, [], skips_blank, False, pauses, topics)
    ranked = label_tally(labels_in(values, skips_blank), user)
    pooled = len(ranked) > settings.max_labels
    if pooled:
        ranked = ranked.filter(pc.field("name") != OTHER)[: settings.max_labels - 1]
    kept = ranked["name"].to_pylist()
    shown = rule.allowed(pa.array(kept, pa.string()), ranked["users"].to_numpy())
    names = [
        BLANK if not label else label if index in shown else f"(label {index + 1})"
        for index, label in enumerate(kept)
    ]
    digests = stable_hashes(kept).tolist()
    return Alphabet(source, names + [OTHER] * pooled, digests, skips_blank, pooled, pauses, None)


def labels_in(values: pa.Array, skips_blank: bool) -> pa.DictionaryArray:
    """Each event's label, or the first of its topics; null where it has none."""
    if pa.types.is_list(values.type):
        bounds = offsets(values)
        values = values.flatten().take(pa.array(bounds[:-1], mask=np.diff(bounds) == 0))
    labels = values.dictionary_encode()
    blank = labels.dictionary.index("").as_py()
    if not skips_blank or blank < 0:
        return labels
    indices = pc.if_else(pc.equal(labels.indices, blank), None, labels.indices)
    return pa.DictionaryArray.from_arrays(indices, labels.dictionary)
