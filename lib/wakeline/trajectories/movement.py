"""Retraining beside an earlier run: steady cluster numbers, and who moved between clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.backends.blocks import Blocks, Rows, Step, one_each
from wakeline.columns import (
    as_lists,
    from_matrix,
    latest_events,
    offsets,
    take_events,
    to_matrix,
    with_columns,
)
from wakeline.hashing import mix
from wakeline.ragged import offsets_of, owners
from wakeline.results.findings import Findings
from wakeline.results.trajectories import Movement
from wakeline.trajectories import TrajectoryModel
from wakeline.trajectories.sampling import draw
from wakeline.users.population import Population
from wakeline.users.roles import MICROSECONDS_A_DAY

_SAMPLED_USERS = 3000
_SAMPLED_EVENTS = 2000
# A cluster persists if the two runs agree on this share of the users that either puts in it.
_PERSISTS = 0.25
# Histories are redrawn in stretches of this many events, which keeps a user's rhythm.
_STRETCH = 25

# The earlier model must put every user somewhere. These show one whom it no longer fits there.
_LARGE_SHIFT = 0.5
_LOW_CONFIDENCE = 0.5

_NOW = pa.schema(
    {
        "user_id": pa.string(),
        "to_cluster": pa.int32(),
        "earlier_model_cluster": pa.int32(),
        "confidence": pa.float64(),
        "length": pa.int64(),
        "shares": pa.list_(pa.float64()),
    }
)
_MOVEMENT = pa.schema(
    {
        "user_id": pa.string(),
        "from_cluster": pa.int32(),
        "to_cluster": pa.int32(),
        "change": pa.string(),
        "earlier_model_cluster": pa.int32(),
        "shift": pa.float64(),
    }
)
EARLIER_COLUMNS = {"cluster": "from_cluster", "length": "from_events", "shares": "from_shares"}
_FLOW = ["change", "from_cluster", "to_cluster"]
_CHANGES = {"stayed": "stayed", "moved": "moved", "entrant": "entrants", "leaver": "leavers"}


@dataclass(frozen=True)
class Previous:
    run_id: str
    model: TrajectoryModel
    first_time: int
    last_time: int
    outer_join: Callable[[Rows], Blocks]
    """Joins rows, by `user_id`, with the `EARLIER_COLUMNS` of that run's `trajectories`."""


def placed_by(earlier: TrajectoryModel, users: pa.RecordBatch) -> pa.StructArray:
    """The last fields of `_NOW`: these users as the earlier run's model sees them.

    Labels that it does not know count among the events, so `shares` may sum to less than 1.
    """
    placed = replace(earlier, norms=None, changes=None, paths=False).annotate(users)
    known, unknown = (placed.field(name).to_numpy() for name in ("length", "unknown"))
    shares = to_matrix(placed.field("shares")) * (known / (known + unknown).clip(1))[:, None]
    fields = [placed.field("cluster"), placed.field("confidence"), known + unknown]
    return pa.StructArray.from_arrays(
        [*fields, from_matrix(shares)], _NOW.names[2:], mask=placed.is_null()
    )


def keep_numbers(
    model: TrajectoryModel, earlier: TrajectoryModel, population: Population
) -> TrajectoryModel:
    """Number each cluster as the earlier one for the same behaviour; the others get new numbers."""
    from scipy.optimize import linear_sum_assignment

    sample = _sample(population, model.reader.min_events)
    placed = earlier.annotate(sample)
    both = pa.record_batch(
        {
            "before": pc.struct_field(placed, "cluster"),
            "confidence": pc.struct_field(placed, "confidence"),
            "now": pc.struct_field(model.annotate(sample), "cluster"),
        }
    )
    before, confidence, now = (column.to_numpy() for column in both.drop_null().columns)
    # The earlier model must put a new behaviour somewhere, but does so without confidence.
    shared = np.zeros((model.n_clusters, max(earlier.numbers) + 1))
    np.add.at(shared, (model.indices(now), before), confidence)
    sizes = np.bincount(model.indices(now), minlength=model.n_clusters)
    agreement = shared / np.maximum(shared.sum(axis=0) + sizes[:, None] - shared, 1)
    rows, matches = linear_sum_assignment(agreement, maximize=True)
    persists = agreement[rows, matches] >= _PERSISTS
    numbers = np.full(model.n_clusters, -1)
    numbers[rows[persists]] = matches[persists]
    unused = max(earlier.retired_below, int(earlier.numbers.max()) + 1)
    numbers[numbers < 0] = unused + np.arange((numbers < 0).sum())
    return replace(model, numbers=numbers, retired_below=unused)


def compare(
    annotated: Blocks, model: TrajectoryModel, previous: Previous, population: Population
) -> Findings[Movement]:
    """The tables `movement` (a row per user) and `movement_flows` (users by clusters and change).

    `annotated` has the column `earlier` from `placed_by`. Who moved is judged by that one
    model, since two models place even the same events differently.
    """
    judged = partial(_judged, earlier=previous.model)
    moves = previous.outer_join(Rows(annotated.map(_clustered_now), _NOW)).map(judged).keep()
    counted = moves.map(partial(one_each, keys=_FLOW)).sum(*_FLOW)
    assert counted is not None
    flows = counted.to_pandas()
    totals = {name: int(flows.users[flows.change == c].sum()) for c, name in _CHANGES.items()}
    continuing = totals["stayed"] + totals["moved"]

    noise_share, expected = None, np.full(len(flows), np.nan)
    if simulated := _moves_by_noise(moves, model, previous, population):
        unchanged = simulated.to_pandas()
        noise_share = float((unchanged.change == "moved").mean())
        shares = unchanged.value_counts(normalize=True)
        for row in flows.dropna().itertuples():
            flow = (row.change, row.from_cluster, row.to_cluster)
            expected[row.Index] = continuing * shares.get(flow, 0)

    moved_share = totals["moved"] / continuing if continuing else None
    by_noise = pa.array(expected, from_pandas=True)
    return Findings(
        Movement(
            previous=previous.run_id, **totals, noise_share=noise_share, moved_share=moved_share
        ),
        tables={
            "movement": Rows(moves, _MOVEMENT),
            "movement_flows": pa.table(with_columns(counted, expected_by_noise=by_noise)),
        },
    )


def _moves_by_noise(
    moves: Blocks, model: TrajectoryModel, previous: Previous, population: Population
) -> pa.RecordBatch | None:
    """The `_FLOW` of a sample of the users in both runs, had none of them changed."""
    sample = _sample(population)
    lengths = moves.map(partial(_continuing, among=sample["user_id"])).collect("user_id")
    if lengths is None:
        return None
    users = sample.take(pc.index_in(lengths["user_id"], sample["user_id"]))
    then, now = _unchanged_histories(users, lengths["from_events"].to_numpy(), previous)
    cluster, _, length, shares = placed_by(previous.model, then).flatten()
    rows = _now(users["user_id"], model.annotate(now), placed_by(previous.model, now))
    rows = with_columns(rows, from_cluster=cluster, from_events=length, from_shares=shares)
    return _judged(rows, previous.model).select(_FLOW).drop_null()


def _sample(population: Population, min_events: int = 0) -> pa.RecordBatch:
    steps: list[Step] = [
        lambda users: users.filter(pc.greater_equal(users["events"], min_events)),
        partial(latest_events, limit=_SAMPLED_EVENTS),
    ]
    sample = draw(population.users, steps, _SAMPLED_USERS, population.count(min_events=min_events))
    assert sample is not None
    return sample.slice(0, _SAMPLED_USERS)


def _now(user_id: pa.Array, placed: pa.StructArray, earlier: pa.StructArray) -> pa.RecordBatch:
    columns = [user_id, pc.struct_field(placed, "cluster"), *earlier.flatten()]
    return pa.record_batch(columns, _NOW.names)


def _clustered_now(users: pa.RecordBatch) -> pa.RecordBatch:
    rows = _now(users["user_id"], users["trajectory"], users["earlier"])
    return rows.filter(rows["to_cluster"].is_valid())


def _judged(rows: pa.RecordBatch, earlier: TrajectoryModel) -> pa.RecordBatch:
    """With `change`, and `shift`: the total variation distance between the two runs' shares."""

    def column(name: str) -> np.ndarray:
        return rows[name].fill_null(-1).to_numpy()

    before, now, alike = map(column, ("from_cluster", "to_cluster", "earlier_model_cluster"))
    both, shift = (before >= 0) & (alike >= 0), np.full(len(rows), np.nan)
    if both.any():
        shares = (to_matrix(rows[name].filter(both)) for name in ("from_shares", "shares"))
        shift[both] = np.maximum(1 - np.minimum(*shares).sum(axis=1), 0)
    is_long = np.minimum(column("from_events"), column("length")) >= earlier.reader.min_events
    is_new_kind = ~np.isin(now, earlier.numbers) & (column("confidence") < _LOW_CONFIDENCE)
    moved = np.where(both, alike, now) != before
    moved |= is_long & ((shift > _LARGE_SHIFT) | is_new_kind)
    change = np.select([before < 0, now < 0, moved], ["entrant", "leaver", "moved"], "stayed")
    shifts = pa.array(shift, from_pandas=True)
    return with_columns(rows, change=pa.array(change, pa.string()), shift=shifts)


def _continuing(moves: pa.RecordBatch, among: pa.Array) -> pa.RecordBatch:
    moves = moves.select(["user_id", "from_events", "to_cluster"])
    return moves.filter(pc.is_in(moves["user_id"], among)).drop_null()


def _unchanged_histories(
    users: pa.RecordBatch, earlier_lengths: np.ndarray, previous: Previous
) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """An earlier and a current history for each user, as they might be had nothing changed.

    Events that both runs saw are in both. The rest are redrawn from the user's current events.
    """
    bounds, time = offsets(users["time"]), users["time"].flatten().to_numpy()
    lengths = np.diff(bounds)
    too_old = np.add.reduceat(time < previous.first_time, bounds[:-1], dtype=np.int64)
    shared = np.add.reduceat(time <= previous.last_time, bounds[:-1], dtype=np.int64) - too_old
    gaps = np.diff(time, prepend=time[0])
    gaps[bounds[:-1]] = 0

    def history(length: np.ndarray, salt: int) -> pa.RecordBatch:
        new_bounds = offsets_of(length)
        user = owners(new_bounds)
        place = np.arange(len(user)) - new_bounds[user]
        origin = mix(users["hash"].to_numpy()[user], salt, place // _STRETCH) % lengths[user]
        redrawn = (origin + place % _STRETCH) % lengths[user]
        events = bounds[user] + np.where(place < shared[user], too_old[user] + place, redrawn)
        # Each event keeps its time of day, and the whole days that passed before it.
        days = gaps[events] - gaps[events] % MICROSECONDS_A_DAY
        elapsed = np.cumsum(days + np.diff(time[events], prepend=0) % MICROSECONDS_A_DAY)
        first = new_bounds[user]
        times = as_lists(new_bounds, time[events[first]] + elapsed - elapsed[first])
        return with_columns(take_events(users, events, new_bounds), events=length, time=times)

    return history(earlier_lengths.clip(1, _SAMPLED_EVENTS), 0), history(lengths, 1)
