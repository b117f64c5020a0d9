"""Choosing the number of clusters, and judging each number."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from wakeline.errors import NotEnoughData
from wakeline.results.trajectories import ChosenBy
from wakeline.trajectories.clustering.fitter import restarting
from wakeline.trajectories.clustering.methods import Method
from wakeline.trajectories.clustering.partition import (
    JUDGED_USERS,
    EmbeddedUsers,
    k_means,
    silhouette,
)
from wakeline.trajectories.clustering.signatures import centroids
from wakeline.trajectories.clustering.spectral import Embedding, equal_weights
from wakeline.trajectories.clustering.users import Fitters, Users

_MOST_LISTED = 10
_TRIAL_STARTS = 3
_FINAL_STARTS = 60
"""On a continuum, k-means has many optima that are nearly as good as the best."""
_RESAMPLES = 3
_RESAMPLED_SHARE = 0.7
_SIMULATED_USERS = 300
_LARGE_DISTANCE = 0.25
"""Users with no gaps between them are cut into segments only if their distances exceed chance by
this share of an event's entropy."""
_KEPT_WHOLE = 0.8
_TABLE = pa.schema(
    {"k": pa.int32()}
    | dict.fromkeys(["eigengap", "silhouette", "silhouette_by_chance"], pa.float64())
    | {"stability": pa.float64(), "smallest_share": pa.float64(), "chosen": pa.bool_()}
)


@dataclass(frozen=True, eq=False)
class Choice:
    labels: np.ndarray
    chosen_by: ChosenBy
    separated: bool
    """Whether gaps lie between the clusters."""
    real_share: float
    """How much of the variation between users is more than chance."""
    table: pa.Table
    """One row for each number of clusters."""


def choose(
    method: Method,
    users: Users,
    sample: EmbeddedUsers,
    embedding: Embedding,
    clusters: int | None,
) -> Choice:
    """`clusters` clusters; else the groups, or segments of a wide continuum, or one cluster."""
    seed, groups, by_gaps = sample.seed, method.groups(sample), method.finds_groups_by == "gaps"
    parts = _with_segments(groups, users, sample) if by_gaps else groups
    n_parts = int(parts.max()) + 1
    counts = sorted({*range(1, min(_MOST_LISTED, len(users)) + 1), n_parts, clusters or 1})
    found = {k: method.partition(sample, parts, k, _TRIAL_STARTS) for k in counts}
    found = {k: labels for k, labels in found.items() if labels.max() + 1 == k}
    if clusters is not None and clusters not in found:
        raise NotEnoughData(
            f"The users are too alike to form {clusters} clusters; lower trajectories.clusters "
            "or set it to auto."
        )

    some = users.first(_SIMULATED_USERS)
    simulated = _single_population(some, sample.fitters)
    everyone = np.zeros(len(users), np.int64)
    eigengaps = dict(enumerate(embedding.eigengaps.tolist(), start=1))
    k = clusters or max(count for count in found if count <= n_parts)
    continuum = by_gaps and not clusters and k == 1 and not sample.signatures.homogeneous(everyone)
    if continuum and _excess_distance(some, simulated) >= _LARGE_DISTANCE:
        k = max(found, key=lambda count: eigengaps.get(count, 0) if count > 1 else -1)
    if k > 1:
        found[k] = method.partition(sample, parts, k, _FINAL_STARTS)

    stability = _stability(method, sample, found, n_parts > 1)
    by_chance = _points_of(simulated, embedding)
    table = [
        {
            "k": count,
            "eigengap": eigengaps.get(count),
            "silhouette": silhouette(sample.points, labels) if count > 1 else None,
            "silhouette_by_chance": silhouette(by_chance, k_means(by_chance, count, seed, 2))
            if count > 1
            else None,
            "stability": stability.get(count),
            "smallest_share": float(np.bincount(labels).min() / len(users)),
            "chosen": count == k,
        }
        for count, labels in found.items()
    ]
    separated = by_gaps and k > 1 and _keeps_whole(found[k], groups)
    chosen_by: ChosenBy = "segments" if by_gaps and not separated else method.finds_groups_by
    return Choice(
        found[k],
        "setting" if clusters else "no groups" if k == 1 else chosen_by,
        separated,
        sample.signatures.real_share(everyone),
        pa.Table.from_pylist(table, _TABLE),
    )


def _with_segments(groups: np.ndarray, users: Users, sample: EmbeddedUsers) -> np.ndarray:
    """The groups, with the largest cut up if it is only a wide continuum left by the others.

    It is cut into as many segments as k-means would give it, out of one cluster for each group.
    """
    n_groups, largest = groups.max() + 1, np.bincount(groups).argmax()
    if n_groups == 1:
        return groups
    plain = k_means(sample.points, n_groups, sample.seed, _TRIAL_STARTS)
    count = np.count_nonzero(centroids(np.eye(n_groups)[groups], plain).argmax(axis=1) == largest)
    rows = np.flatnonzero(groups == largest)
    if count < 2 or sample.signatures.take(rows).real_share(np.zeros_like(rows)) <= 0.5:
        return groups
    some = users.take(rows).first(_SIMULATED_USERS)
    if _excess_distance(some, _single_population(some, sample.fitters)) < _LARGE_DISTANCE:
        return groups
    parts = groups.copy()
    parts[rows] = n_groups + k_means(sample.points[rows], int(count), sample.seed, _FINAL_STARTS)
    return np.unique(parts, return_inverse=True)[1]


def _single_population(users: Users, fitters: Fitters) -> Users:
    """A parametric bootstrap: users of the same lengths, all drawn from one HMM a channel."""
    everyone, channels = np.zeros(len(users), np.int64), []
    random = np.random.default_rng(fitters.lead.seed)
    for fitter, sequences in fitters.paired(users.histories):
        pooled = restarting(fitter.pool(sequences, everyone))
        drawn = pooled.take(everyone).sample(sequences.lengths, random)
        channels.append(replace(fitter, engine="numba").fit(drawn))
    return replace(users, channels=channels)


def _excess_distance(users: Users, simulated: Users) -> float:
    """The mean distance beyond chance, as a share of the entropy of an event."""
    entropies = [np.abs(each.own) / each.sequences.lengths for each in simulated.channels]
    entropy = users.mean(entropies).mean()
    return (users.distances_to(users).mean() - simulated.distances_to(simulated).mean()) / entropy


def _points_of(users: Users, like: Embedding) -> np.ndarray:
    square = users.distances_to(users, like.per_event)
    rows, weights = np.arange(len(users)), equal_weights(len(users))
    return like.fit(square, rows, weights, len(like.eigenvalues)).coordinates(square)


def _stability(
    method: Method, sample: EmbeddedUsers, found: dict[int, np.ndarray], has_groups: bool
) -> dict[int, float]:
    """For each count, the mean adjusted Rand index against partitions made afresh from subsets."""
    from sklearn.metrics import adjusted_rand_score

    random, n_users = np.random.default_rng(sample.seed), len(sample.points)
    size = min(int(np.ceil(_RESAMPLED_SHARE * n_users)), JUDGED_USERS)
    scores = {k: 0.0 for k in found if k > 1}
    for _ in range(_RESAMPLES):
        rows = random.choice(n_users, size, replace=False)
        subset = sample.take(rows)
        groups = method.regrouped(subset) if has_groups else np.zeros_like(rows)
        for k in scores:
            again = method.partition(subset, groups, k, starts=2)
            scores[k] += adjusted_rand_score(found[k][rows], again) / _RESAMPLES
    return scores


def _keeps_whole(labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the clusters only join these groups, and cut through none."""
    spread = centroids(np.eye(labels.max() + 1)[labels], groups)
    return bool((spread.max(axis=1) >= _KEPT_WHOLE).all())
