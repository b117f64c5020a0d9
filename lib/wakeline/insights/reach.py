"""What is said about each topic beside what is modelled as seen, overall and by cluster.

These are the tables `reach` and `silence`; docs/outputs.md defines their columns.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.backends.blocks import totals
from wakeline.columns import to_matrix
from wakeline.exposure.metrics import Z_95
from wakeline.insights.intervals import ONE, Sums, around, fixed, wilson, with_nulls
from wakeline.results.findings import Findings
from wakeline.users.roles import CONTRIBUTOR, ENGAGER, ROLES

_KEYS = ("role", "cluster", "topic")
_NO_CLUSTER = -1


def sums(users: pa.RecordBatch) -> pa.RecordBatch:
    """Integer sums for each role, topic and, among engagers, cluster."""
    role = pc.index_in(users["role"], pa.array(ROLES)).to_numpy()
    cluster = np.full(len(users), _NO_CLUSTER)
    if "trajectory" in users.schema.names:
        placed = pc.struct_field(users["trajectory"], "cluster").fill_null(_NO_CLUSTER)
        cluster = np.where(role == ENGAGER, placed.to_numpy(), cluster)
    groups = []
    for key in np.unique(np.column_stack([role, cluster]), axis=0):
        own = _sums_of(users["exposure"].filter((role == key[0]) & (cluster == key[1])))
        columns = dict(zip(_KEYS, [*key, np.arange(len(own["active"]))], strict=True)) | own
        groups.append(dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True)))
    return pa.record_batch({n: np.concatenate([g[n] for g in groups]) for n in groups[0]})


def _sums_of(exposure: pa.StructArray) -> Sums:
    posts = exposure.field("posts").to_numpy().astype(np.int64)
    counts = to_matrix(exposure.field("counts"))
    # Only engagers have probabilities.
    probability = np.asarray(exposure.field("probability").flatten()).reshape(-1, counts.shape[1])
    user, topic = np.nonzero(counts)
    count = counts[user, topic].astype(np.int64)

    def by_topic(values: np.ndarray) -> np.ndarray:
        total = np.zeros(counts.shape[1], np.int64)
        np.add.at(total, topic, values)
        return total

    return {
        "users": np.int64(len(posts)),
        "posts": posts.sum(),
        "posts_squared": posts @ posts,
        "count": by_topic(count),
        "count_squared": by_topic(count**2),
        "count_by_posts": by_topic(count * posts[user]),
        "share": by_topic(fixed(count / posts[user])),
        "share_squared": by_topic(fixed((count / posts[user]) ** 2)),
        "active": to_matrix(exposure.field("active")).sum(axis=0),
        "probability": fixed(probability).sum(axis=0),
    }


def tabulate(
    parts: pa.RecordBatch,
    names: list[str],
    learning_variance: np.ndarray,
    voice: dict[str, pa.Array],
) -> Findings[None]:
    """From the `sums` of every batch."""
    summed = totals(parts, _KEYS)
    groups = {n: summed[n].to_numpy().reshape(-1, len(names)) for n in summed.schema.names}
    role, cluster = groups["role"][:, 0], groups["cluster"][:, 0]

    def among(chosen: np.ndarray) -> Sums:
        return {name: values[chosen].sum(axis=0) for name, values in groups.items()}

    everyone, contributors = among(role >= 0), among(role == CONTRIBUTOR)
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = (
            {"topic": np.array(names, object)}
            | _observed(everyone)
            | modelled(among(role == ENGAGER), learning_variance)
        )
        reach["contributors"] = contributors["users"]
        reach |= wilson(
            "popularity", contributors["active"] / reach["contributors"], reach["contributors"]
        )
        tables = {"reach": pa.table(with_nulls(reach | _difference(reach)) | voice)}
        if (placed := cluster != _NO_CLUSTER).any():
            cells = {name: values[placed].ravel() for name, values in groups.items()}
            tables["silence"] = pa.table(with_nulls(_silence(cells, names, learning_variance)))
    return Findings(None, dict(tables))


def _observed(s: Sums) -> Sums:
    """A user's posts are not independent, so both errors are taken between users."""
    n = s["users"].astype(np.float64)
    by_post, by_user = s["count"] / s["posts"], s["share"] / ONE / n
    residuals = (
        s["count_squared"] - 2 * by_post * s["count_by_posts"] + by_post**2 * s["posts_squared"]
    )
    post_error = np.sqrt(residuals.clip(min=0) * n / (n - 1)) / s["posts"]
    user_error = np.sqrt((s["share_squared"] / ONE / n - by_user**2).clip(min=0) / (n - 1))
    return (
        {"users": s["active"]}
        | around("share_by_post", by_post, Z_95 * post_error)
        | around("share_by_user", by_user, Z_95 * user_error)
    )


def modelled(s: Sums, variance: np.ndarray) -> Sums:
    """`variance` is the model's error, in the form that `wilson` takes."""
    exposed, n = s["probability"] / ONE, s["users"]
    return (
        {"engagers": n, "active_share": s["active"] / n}
        | wilson("reach", exposed / n, n, variance)
        | {"silent_share": _silent(s) / n}
    )


def _silent(s: Sums) -> np.ndarray:
    # The rival estimators can deny exposure where a user was active.
    return (s["probability"] / ONE - s["active"]).clip(min=0)


def _silence(cells: Sums, names: list[str], learning_variance: np.ndarray) -> Sums:
    keys = {
        "topic": np.array(names, object)[cells["topic"]],
        "cluster": cells["cluster"].astype(np.int32),
    }
    n, variance = cells["users"], learning_variance[cells["topic"]]
    columns = (
        keys | modelled(cells, variance) | wilson("silent_share", _silent(cells) / n, n, variance)
    )
    columns["mean_posts"] = cells["posts"] / cells["users"]
    return columns | {"silence": columns["silent_share"] / columns["reach"]}


def _difference(t: Sums) -> Sums:
    """Newcombe's interval, from those of the two shares."""
    gap = t["reach"] - t["popularity"]
    below = np.hypot(t["reach"] - t["reach_low"], t["popularity_high"] - t["popularity"])
    above = np.hypot(t["reach_high"] - t["reach"], t["popularity"] - t["popularity_low"])
    return {"difference": gap, "difference_low": gap - below, "difference_high": gap + above}
