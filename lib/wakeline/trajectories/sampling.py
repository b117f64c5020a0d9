"""The bounded samples that symbols and clusters are learned from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.backends.blocks import Blocks, Step, likely_sampled, one_each
from wakeline.columns import concatenate, keeping, with_columns
from wakeline.trajectories.channels.reader import ChannelReader, aligned
from wakeline.trajectories.channels.ties import tie_sizes
from wakeline.trajectories.clustering.fitter import first_of_each
from wakeline.trajectories.clustering.users import Fitters
from wakeline.trajectories.transport import histories_in, history_columns, model_columns

_TIE_TOLERANCE = 1.05


def draw(users: Blocks, steps: Sequence[Step], size: int, among: int) -> pa.RecordBatch | None:
    """Of the users that `steps` let through, at least `size` or else all, in order of hash.

    `among` is at least their number. The steps run only on users likely to be needed, and again
    on more of them if too few got through.
    """
    while True:
        likely = users.map(partial(likely_sampled, size=size, among=among))
        for step in steps:
            likely = likely.map_on_all_cores(step)
        rows = likely.collect("hash")
        count = 0 if rows is None else len(rows)
        if count > size or among <= size:
            return rows
        among = int(0.8 * among * count / size)


def with_events(users: pa.RecordBatch, columns: Iterable[str], min_events: int) -> pa.RecordBatch:
    """The users who may have enough usable events, with only what trajectories read."""
    needed = keeping(users, "user_id", "hash", "unordered", *sorted({"time", *columns}))
    return needed.filter(users["events"].to_numpy() >= min_events)


@dataclass(frozen=True)
class Eligible:
    """The users with enough usable events, in the chosen cohorts."""

    users: Blocks
    reader: ChannelReader
    fitters: Fitters

    def everyone(self) -> Blocks:
        """`user_id`, `hash`, `cohort`, and the columns of `transport`."""
        return self._heavy.map(partial(_read, reader=self.reader)).map(self._fit)

    def sample(self, size: int, among: int) -> pa.RecordBatch | None:
        """As `draw` gives them."""
        return draw(self._heavy, [partial(_learnable, reader=self.reader), self._fit], size, among)

    def sample_cohorts(self, size: int, cohort_size: int) -> pa.RecordBatch | None:
        """At most `cohort_size` users of each cohort, in order of hash."""
        everyone = self._heavy.map(partial(_learnable, reader=self.reader)).keep()
        counted = everyone.map(partial(one_each, keys=["cohort"])).sum("cohort")
        if counted is None:
            return None
        sizes = dict(zip(*counted.to_pydict().values(), strict=True))
        cohort_size = max(min(cohort_size, size // len(sizes)), 1)
        likely = everyone.map(partial(_of_each_cohort, size=cohort_size, sizes=sizes))
        rows = likely.map(self._fit).collect("hash")
        assert rows is not None
        cohorts = rows["cohort"].dictionary_encode().indices.to_numpy()
        return rows.take(np.sort(first_of_each(cohorts, cohort_size)))

    @property
    def _heavy(self) -> Blocks:
        columns, min_events = self.reader.columns, self.reader.min_events
        return self.users.map(partial(with_events, columns=columns, min_events=min_events))

    @property
    def _fit(self) -> Step:
        return partial(_fit, fitters=self.fitters)


def _learnable(users: pa.RecordBatch, reader: ChannelReader) -> pa.RecordBatch:
    """The few who tie more than everyone was made to would form a cluster of their own."""
    sizes = tie_sizes(aligned(keeping(users, "time", "unordered"), reader.max_events, reader.align))
    return _read(users, reader, sizes <= _TIE_TOLERANCE * reader.tie_size)


def _read(
    users: pa.RecordBatch, reader: ChannelReader, among: np.ndarray | bool = True
) -> pa.RecordBatch:
    histories, _, _, cohort = reader.read(users)
    read = with_columns(
        keeping(users, "user_id", "hash"), cohort=cohort, **history_columns(histories)
    )
    return read.filter(among & reader.admits(cohort) & (histories.lengths >= reader.min_events))


def _fit(users: pa.RecordBatch, fitters: Fitters) -> pa.RecordBatch:
    return with_columns(users, **model_columns(fitters.fit(histories_in(users))))


def _of_each_cohort(users: pa.RecordBatch, size: int, sizes: dict[str, int]) -> pa.RecordBatch:
    members = {cohort: users.filter(pc.equal(users["cohort"], cohort)) for cohort in sizes}
    return concatenate([likely_sampled(members[cohort], size, sizes[cohort]) for cohort in sizes])
