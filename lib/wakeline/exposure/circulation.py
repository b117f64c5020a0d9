"""How much each topic circulated in each community and period.

A *cell* is one community in one period of a day or a few days. A post weighs one over the root of
its author's number of posts, so that a few heavy users do not decide what circulates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wakeline.columns import offsets
from wakeline.ragged import offsets_of, owners, ranges
from wakeline.users.roles import MICROSECONDS_A_DAY

UNIT = 2**16
"""Weights are whole multiples of 1 / UNIT, so their sums do not depend on the order of adding."""

_PERIOD_BITS, _CELL_BITS = 24, 34
_PERIOD = 2**_PERIOD_BITS - 1
_PERIOD_OF_1970 = 2 ** (_PERIOD_BITS - 1)
_ANY_COMMUNITY, _OWN_COMMUNITY = _PERIOD, -1
"""Masks for the number of a cell."""
_ENOUGH_POSTS = 500
_NO_PRIOR = 0.001
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True)
class Grid:
    """Numbers the cells in order of community, then of time."""

    communities: Sequence[str]
    """All others, and posts without one, count as one more community."""
    days: int
    """The length of a period."""

    def cells(self, users: pa.RecordBatch) -> np.ndarray:
        """The cell of each of these packed users' events."""
        period = self.periods(users["time"].flatten().to_numpy())
        return self.community_codes(users) << _PERIOD_BITS | period

    def periods(self, time: np.ndarray) -> np.ndarray:
        return time // (self.days * MICROSECONDS_A_DAY) + _PERIOD_OF_1970

    def weeks(self, cells: np.ndarray) -> np.ndarray:
        """The same number for the cells of one community in one week."""
        return cells & ~_PERIOD | (cells & _PERIOD) * self.days // 7

    def community_codes(self, users: pa.RecordBatch) -> np.ndarray:
        other = len(self.communities)
        if "community" not in users.schema.names:
            return np.full(offsets(users["time"])[-1], other)
        names = users["community"].flatten()
        known = pc.index_in(names.dictionary, pa.array(self.communities, pa.string()))
        return known.take(names.indices).fill_null(other).to_numpy().astype(np.int64)


def post_weights(users: pa.RecordBatch) -> np.ndarray:
    """The weight of each of these packed users' events, in units."""
    weights = np.rint(UNIT / np.sqrt(users["events"].to_numpy())).astype(np.int64)
    return weights[owners(offsets(users["time"]))]


class PlacedPosts(NamedTuple):
    """Some users' posts, end to end."""

    offsets: np.ndarray
    cells: np.ndarray
    weights: np.ndarray
    topics: sparse.csr_array


@dataclass(frozen=True)
class Windows:
    """How far from a post the circulation around it is measured."""

    days: Sequence[int] = (60, 15, 2)
    """Either way, the widest first."""
    prior_posts: float = 10
    """A window is filled up with this many posts' worth of the next wider one."""
    in_training: Sequence[float] = ()
    """Each topic's share of what circulated in training."""
    enough_posts: float = 0
    """Events that weigh less than this say too little, and are filled up with `in_training`."""

    def learned_from(self, circulation: "Circulation") -> Self:
        shares = circulation.on_topic.sum(axis=0) / circulation.total.sum()
        enough = min(_ENOUGH_POSTS, circulation.posts / 4)
        return replace(self, in_training=shares.tolist(), enough_posts=enough)

    def borrowed(self, circulation: "Circulation") -> float:
        """How much of every share is taken from training, from 0 to 1."""
        return max(1 - circulation.posts / self.enough_posts, 0) if self.enough_posts else 0


@dataclass(frozen=True, eq=False)
class Circulation:
    grid: Grid
    cells: np.ndarray
    """Those that have posts, in order."""
    on_topic: sparse.csr_array
    """Cells × topics: the weight of the posts on each."""
    total: np.ndarray
    """The weight of all posts in each cell."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # The running sums are far larger than the table, so each executor makes its own.
        return type(self), (self.grid, self.cells, self.on_topic, self.total)

    @property
    def posts(self) -> float:
        """The weight of all the events, in posts."""
        return float(self.total.sum() / UNIT)

    def around(
        self,
        posts: PlacedPosts,
        users: np.ndarray,
        rows: np.ndarray,
        shown: np.ndarray,
        windows: Windows,
        breaks: Sequence[int],
    ) -> np.ndarray:
        """Rows × windows × topics: the topic's share of other users' posts around a row's posts.

        Row `i` holds `rows[i]` of the posts of `users[i]`, and `shown` has their indices end to
        end. All of that user's posts are left out of the shares, whether the row shows them or not.
        No window reaches across any of the times in `breaks`. Before the windows comes a steadier
        share: that of all the events, moved to within a standard error of the widest window's.
        """
        share_within = partial(self._share_within, posts, users, rows, shown)
        usual, _ = share_within(_ANY_COMMUNITY, _PERIOD, (), _NO_PRIOR)
        wider, _ = share_within(_ANY_COMMUNITY, windows.days[0], breaks, _NO_PRIOR)
        around = np.empty((len(rows), 1 + len(windows.days), usual.shape[1]), np.float32)
        for place, days in enumerate(windows.days, 1):
            share, per_post = share_within(_OWN_COMMUNITY, days, breaks, windows.prior_posts)
            around[:, place] = wider = share + windows.prior_posts * per_post * wider
            if place == 1:
                error = np.sqrt(wider * per_post)
                around[:, 0] = usual.clip(wider - error, wider + error)
        if borrowed := windows.borrowed(self):
            around += borrowed * (windows.in_training - around)
        return around

    def _share_within(
        self,
        posts: PlacedPosts,
        users: np.ndarray,
        rows: np.ndarray,
        shown: np.ndarray,
        mask: int,
        days: int,
        breaks: Sequence[int],
        prior_posts: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Means over each row's windows: of the topics' shares, and of one post's share."""
        cells, before = self._by_time if mask == _ANY_COMMUNITY else self._by_cell
        centres, centre = np.unique(posts.cells[shown] & mask, return_inverse=True)
        low, high = self._ends(centres, days, breaks)
        inside = before[np.searchsorted(cells, high)] - before[np.searchsorted(cells, low)]
        bounds = offsets_of(rows)
        own = _OwnPosts(posts, mask, users, bounds, low[centre], high[centre])
        total = inside[centre, -1] - own.weights() + prior_posts * UNIT
        scale = 1 / (total * np.repeat(rows, rows))
        picks = sparse.csr_array((scale, centre, bounds), (len(rows), len(centres)))
        share = picks @ inside[:, :-1] - own.on_topic(scale)
        return np.where(share > _ROUNDING_ERROR, share, 0), UNIT * picks.sum(axis=1)[:, None]

    def _ends(
        self, cells: np.ndarray, days: int, breaks: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first cell of the window around each cell, and the one after its last."""
        period, reach = cells & _PERIOD, days // self.grid.days
        limits = np.array([0, *self.grid.periods(np.array(breaks, np.int64)), _PERIOD])
        after = np.searchsorted(limits, period, "right")
        low = np.maximum(period - reach, limits[after - 1])
        high = np.minimum(period + reach + 1, limits[after])
        return cells - period + low, cells - period + high

    @cached_property
    def _by_cell(self) -> tuple[np.ndarray, np.ndarray]:
        return self._running_sums(self.cells)

    @cached_property
    def _by_time(self) -> tuple[np.ndarray, np.ndarray]:
        return self._running_sums(self.cells & _PERIOD)

    def _running_sums(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys in order, and the weights before each: of every topic, and last of all posts."""
        order = np.argsort(keys, kind="stable")
        weights = np.column_stack([self.on_topic[order].toarray(), self.total[order]])
        return keys[order], np.vstack([0 * weights[:1], weights.cumsum(axis=0)])


class _OwnPosts:
    """The author's own posts inside the window around each shown post."""

    def __init__(
        self,
        posts: PlacedPosts,
        mask: int,
        users: np.ndarray,
        bounds: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
    ) -> None:
        keys = owners(posts.offsets) << _CELL_BITS | posts.cells & mask
        self._posts, self._users, self._row = posts, users, owners(bounds)
        self._order = np.argsort(keys, kind="stable")
        author = users[self._row] << _CELL_BITS
        self._first, self._end = (
            np.searchsorted(keys[self._order], author | c) for c in (low, high)
        )

    def weights(self) -> np.ndarray:
        before = offsets_of(self._posts.weights[self._order])
        return before[self._end] - before[self._first]

    def on_topic(self, scale: np.ndarray) -> np.ndarray:
        """Rows × topics: their weights times each window's `scale`, summed over a row's windows."""
        starts, lengths = (
            self._posts.offsets[self._users],
            np.diff(self._posts.offsets)[self._users],
        )
        bounds = offsets_of(lengths)
        # Each window adds its scale to a run of the author's posts: mark the ends, then accumulate.
        shift, size = (bounds[:-1] - starts)[self._row], bounds[-1] + 1
        marks = np.bincount(self._first + shift, scale, size)
        marks -= np.bincount(self._end + shift, scale, size)
        own = self._order[ranges(starts, lengths)]
        scaled = marks.cumsum()[:-1] * self._posts.weights[own]
        picks = sparse.csr_array((scaled, own, bounds), (len(lengths), len(self._order)))
        return (picks @ self._posts.topics).toarray()
