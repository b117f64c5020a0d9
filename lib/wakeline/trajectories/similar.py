"""Ranking users by how like some known accounts they are, from a run's `trajectories` table.

A user is seen in several views: their shares in each channel, and their place in the embedding,
which also holds the order of their events. In each view, a distance is divided by how far the two
users are from everyone, or else the most average users would seem near to any account. A view
counts by how well it finds each known account from the others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.spatial.distance import cdist

from wakeline.backends.blocks import Blocks
from wakeline.columns import to_matrix
from wakeline.errors import WakelineError
from wakeline.hashing import stable_hashes, unit_interval
from wakeline.results.findings import Findings
from wakeline.results.trajectories import Similarity

COLUMNS = ["user_id", "habits", "embedding"]
_MOST_KNOWN = 1000
_SAMPLED_USERS = 2000
_SCALING_USERS = 300
_NEAREST_KNOWN = 3
_COMPONENTS = 8
# A view counts by its share of misses, plus a floor, to this negative power.
_SHARPNESS = 3
_LEAST_MISSES = 0.02
_MOST_LEFT_OUT = 30
_USERS_AT_ONCE = 2000


def rank(
    users: Blocks, count: int, habits: pa.RecordBatch, user_ids: Sequence[str], top: int
) -> Findings[Similarity]:
    """The table `similar`, from the `COLUMNS` of `count` users and the `cluster_habits` table."""
    wanted = pa.array(sorted(set(user_ids)), pa.string())
    if top < 1 or not 0 < len(wanted) <= _MOST_KNOWN:
        raise WakelineError(f"Give 1 to {_MOST_KNOWN:,} known accounts, and a top of at least 1.")
    share = (_SAMPLED_USERS + len(wanted)) / max(count, 1)
    drawn = users.map(partial(_drawn, wanted=wanted, share=share)).collect("hash")
    is_known = np.asarray(pc.is_in(drawn["user_id"], wanted)) if drawn else np.zeros(0, bool)
    if drawn is None or not is_known.any():
        raise WakelineError("None of these accounts has a cluster in this run. Check the ids.")
    if is_known.all():
        raise WakelineError("These are all the run's users, so there is nobody else to rank.")

    views = _views(drawn, is_known, habits)
    apart = _distances(drawn, views)
    weights = _weights(apart[:, is_known], apart[:, ~is_known])
    step = partial(_best, views=views, weights=weights, wanted=wanted, top=top)
    table = _first(pa.Table.from_batches(users.map(step).batches()), top)

    known = int(is_known.sum())
    ahead = _left_out(apart[:, is_known], apart[:, ~is_known]) * (count - known)
    found = np.arange(1, len(ahead) + 1) * known / max(len(ahead), 1)
    names = [view.name for view in views]
    summary = Similarity(
        known=known,
        weights={name: weights[np.equal(names, name)].sum() for name in names},
        precision=(found / (found + ahead)).mean() if len(ahead) else None,
        recall=(ahead < top).mean() if len(ahead) else None,
    )
    return Findings(summary, {"similar": table})


@dataclass(frozen=True)
class _View:
    name: str
    points: Callable[[pa.RecordBatch], np.ndarray]
    """From users to users × dimensions."""
    known: np.ndarray
    others: np.ndarray
    """The points of a sample of users, to take the scales from."""

    def distances(self, users: pa.RecordBatch) -> np.ndarray:
        """Users × known accounts."""
        points = self.points(users)
        scales = (cdist(each, self.others).mean(axis=1) + 1e-9 for each in (points, self.known))
        return cdist(points, self.known) / np.sqrt(np.outer(*scales))


def _views(users: pa.RecordBatch, is_known: np.ndarray, habits: pa.RecordBatch) -> list[_View]:
    def view(name: str, points: Callable[[pa.RecordBatch], np.ndarray]) -> _View:
        values = points(users)
        return _View(name, points, values[is_known], values[:_SCALING_USERS])

    habits, views = habits.filter(pc.equal(habits["cluster"], habits["cluster"][0])), []
    channel, kind = (np.array(habits[name].to_pylist()) for name in ("channel", "kind"))
    for name in dict.fromkeys(channel.tolist()):
        columns = (channel == name) & (kind == "share")
        views.append(view(name, partial(_angles, columns=columns)))
        if columns.sum() > _COMPONENTS:
            angles = _angles(users, columns)
            centre = angles.mean(axis=0)
            axes = np.linalg.svd(angles - centre, full_matrices=False).Vh[:_COMPONENTS]
            views.append(
                view(name, partial(_directions, columns=columns, centre=centre, axes=axes))
            )
    return [*views, view("embedding", _embedding)]


def _angles(users: pa.RecordBatch, columns: np.ndarray) -> np.ndarray:
    """The angular transformation gives small and large shares the same noise."""
    return np.arcsin(np.sqrt(to_matrix(users["habits"])[:, columns].astype(float)))


def _directions(
    users: pa.RecordBatch, columns: np.ndarray, centre: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Which way a user leans on the principal `axes`. Most of many small shares is noise."""
    points = np.vecdot((_angles(users, columns) - centre)[:, None], axes)
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)


def _embedding(users: pa.RecordBatch) -> np.ndarray:
    return to_matrix(users["embedding"])


def _distances(users: pa.RecordBatch, views: list[_View]) -> np.ndarray:
    """Views × users × known accounts."""
    return np.stack([view.distances(users) for view in views])


def _drawn(users: pa.RecordBatch, wanted: pa.Array, share: float) -> pa.RecordBatch:
    hashes = stable_hashes(users["user_id"].to_pylist())
    kept = (unit_interval(hashes) < share) | np.asarray(pc.is_in(users["user_id"], wanted))
    return users.append_column("hash", pa.array(hashes)).filter(kept)


def _nearness(apart: np.ndarray, skipped: int = 0) -> np.ndarray:
    """The mean of the few smallest values along the last axis, after the first `skipped`."""
    return np.sort(apart, axis=-1)[..., skipped : skipped + _NEAREST_KNOWN].mean(axis=-1)


def _weights(known: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each view, from the distances of the known and of other users to the known."""
    if known.shape[1] < 2:
        return np.full(len(known), 1 / len(known))
    own, rest = _nearness(known, skipped=1), _nearness(others)
    # The share of other users whom a view ranks as high as a known account.
    misses = np.array([np.mean(r[:, None] <= o) for o, r in zip(own, rest, strict=True)])
    weights = (misses + _LEAST_MISSES) ** -_SHARPNESS
    return weights / weights.sum()


def _left_out(known: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For some known accounts, the share of other users who rank higher once it is hidden."""
    shares, count = [], known.shape[1]
    for hidden in range(min(count, _MOST_LEFT_OUT) if count > 1 else 0):
        kept = np.arange(count) != hidden
        weights = _weights(known[:, kept][:, :, kept], others[:, :, kept])
        own, rest = (np.tensordot(weights, d[..., kept], 1) for d in (known[:, hidden], others))
        shares.append(np.mean(_nearness(rest) <= _nearness(own)))
    return np.sort(shares)


def _best(
    users: pa.RecordBatch, views: list[_View], weights: np.ndarray, wanted: pa.Array, top: int
) -> pa.RecordBatch:
    pieces = (users.slice(first, _USERS_AT_ONCE) for first in range(0, len(users), _USERS_AT_ONCE))
    apart = [_nearness((_distances(p, views) * weights[:, None, None]).sum(axis=0)) for p in pieces]
    scored = pa.record_batch({"user_id": users["user_id"], "score": np.exp(-np.concatenate(apart))})
    return _first(scored.filter(pc.invert(pc.is_in(users["user_id"], wanted))), top)


def _first(rows: pa.Table | pa.RecordBatch, top: int) -> pa.Table | pa.RecordBatch:
    return rows.sort_by([("score", "descending"), ("user_id", "ascending")]).slice(0, top)
