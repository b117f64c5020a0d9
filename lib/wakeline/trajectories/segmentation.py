"""Cutting histories into stretches that each follow one cluster's model.

Viterbi's algorithm makes the cuts, at a price for each. A cut is then kept only on two counts. The
two stretches must be likelier than under any one cluster, which clears the streaks that some
cluster has. And they must differ by more than the user's own events vary within them, which clears
a user who lies between two clusters.
"""

from typing import Any

import numpy as np

from wakeline.compiled import compiled
from wakeline.trajectories.clustering.mixture import softmax


@compiled
def _viterbi(scores: Any, offsets: Any, price: float) -> Any:
    """Each event's cluster, on the best path when every change of cluster costs `price`."""
    k = scores.shape[1]
    path, moved, best = (
        np.empty(len(scores), np.int64),
        np.empty(scores.shape, np.bool_),
        np.empty(k),
    )
    for user in range(len(offsets) - 1):
        leader = 0
        for c in range(k):
            best[c] = 0.0
        for event in range(offsets[user], offsets[user + 1]):
            path[event], from_leader = leader, best[leader] - price
            for c in range(k):
                moved[event, c] = from_leader > best[c]
                best[c] = max(best[c], from_leader) + scores[event, c]
            for c in range(k):
                leader = c if best[c] > best[leader] else leader
        for event in range(offsets[user + 1] - 1, offsets[user] - 1, -1):
            path[event], leader = leader, path[event] if moved[event, leader] else leader
    return path


def segment(
    scores: np.ndarray, offsets: np.ndarray, price: float, fewest: int, reach: int
) -> np.ndarray:
    """A row for each cut that holds: its event, the clusters on each side, and its evidence.

    `scores` is events × clusters of log-probabilities. The other arguments are described in
    `ChangeFinder`. Weak cuts are dropped, and their neighbours retried.
    """
    path = _viterbi(scores, offsets, price)
    edges = np.union1d(np.flatnonzero(np.diff(path)) + 1, offsets)
    while True:
        inner = np.flatnonzero(~np.isin(edges, offsets))
        lengths = np.diff(offsets)[np.searchsorted(offsets, edges[inner]) - 1]
        starts, ends = edges[inner - 1], edges[inner + 1]
        judged = _judge(scores, starts, edges[inner], ends, lengths, fewest)
        evidence = np.full(len(edges), np.inf)
        evidence[inner] = judged[:, 3]
        weakest = (evidence <= np.roll(evidence, -1)) & (evidence < np.roll(evidence, 1))
        if not (dropped := weakest & (evidence < price)).any():
            return _centred(scores, judged, reach)
        edges = edges[~dropped]


@compiled
def _judge(scores: Any, starts: Any, cuts: Any, ends: Any, lengths: Any, fewest: int) -> Any:
    """For each cut, between the events from its start to its end: a row as in `segment`."""
    k = scores.shape[1]
    rows, sums = np.zeros((len(cuts), 4)), np.empty((2, k))
    for row in range(len(cuts)):
        edges = (starts[row], cuts[row], ends[row])
        sums[:] = 0.0
        for event in range(edges[0], edges[2]):
            for c in range(k):
                sums[int(event >= edges[1]), c] += scores[event, c]
        a, b, single, total = 0, 0, 0, sums[0] + sums[1]
        for c in range(k):
            a, b = c if sums[0, c] > sums[0, a] else a, c if sums[1, c] > sums[1, b] else b
            single = c if total[c] > total[single] else single
        rows[row, 0], rows[row, 1], rows[row, 2] = edges[1], a, b
        if a == b or min(edges[1] - edges[0], edges[2] - edges[1]) < fewest:
            continue
        # Welch's test on how much better a explains each event than b. Events are dependent, so
        # the variance comes from the means of batches of them.
        difference, variance, freedom = 0.0, 1e-12, 0
        for side in range(2):
            length = edges[side + 1] - edges[side]
            batches, mean = int(np.sqrt(length)), (sums[side, a] - sums[side, b]) / length
            for batch in range(batches):
                excess, first = 0.0, edges[side] + batch * length // batches
                for event in range(first, edges[side] + (batch + 1) * length // batches):
                    excess += scores[event, a] - scores[event, b] - mean
                variance += (excess / length) ** 2 * batches / (batches - 1)
            difference, freedom = mean - difference, freedom + batches - 1
        in_nats = (freedom + 1) / 2 * np.log1p(difference**2 / variance / freedom)
        # A stretch in the middle of a history, or a cut against a third cluster, could have been
        # found at any of the user's events, so it pays for that search.
        at_one_end = single in (a, b) and edges[2] - edges[0] == lengths[row]
        searched = 0.0 if at_one_end else np.log(lengths[row])
        rows[row, 3] = min(sums[0, a] + sums[1, b] - total[single] - searched, in_nats)
    return rows


def _centred(scores: np.ndarray, cuts: np.ndarray, reach: int) -> np.ndarray:
    """Each cut at its posterior mean within `reach` events, which errs less than its mode."""
    event, before, after = cuts[:, :3].astype(np.int64).T
    near = event[:, None] + np.arange(-reach, reach)
    gains = (scores[near, before[:, None]] - scores[near, after[:, None]]).cumsum(axis=1)
    shift = softmax(np.pad(gains, ((0, 0), (1, 0)))) @ np.arange(-reach, reach + 1)
    return np.column_stack([event + shift.round(), cuts[:, 1:]])
