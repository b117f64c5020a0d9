"""Reach and voice within each community, period and profile value, from one pass over the users.

Within a group a user has only the posts that they wrote there. Their exposure is estimated anew
from those, so what circulated in one period does not spill into the next.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wakeline.columns import latest_events, offsets
from wakeline.exposure import ExposureModel
from wakeline.exposure.circulation import Circulation
from wakeline.exposure.histories import PostHistories, PostSelection, is_active
from wakeline.exposure.labelling import Labelled, topic_matrix
from wakeline.insights import reach
from wakeline.insights.groupings import EVERYONE, Grouping
from wakeline.insights.intervals import ONE, Sums, fixed, wilson, with_nulls
from wakeline.insights.voice import Posting, Strata, voice
from wakeline.ragged import offsets_of, owners
from wakeline.users.names import MIN_USERS
from wakeline.users.roles import CONTRIBUTOR, ENGAGER, ROLES

_CELLS_AT_ONCE = 500_000
_KEYS = ("role", "grouping", "group", "topic")
_SUMS = (
    *("weight", "weight_squared", "observed", "expected", "observed_squared", "product"),
    *("expected_squared", "users", "active", "probability"),
)


def compare(
    labelled: Labelled, model: ExposureModel, groupings: list[Grouping]
) -> tuple[dict[str, pa.Array], pa.Table | None]:
    """The columns of voice for `reach`, and the table `reach_by` if it has rows."""
    groupings, names = [EVERYONE, *groupings], model.topic_names
    step = partial(
        _sums,
        model=model if groupings[1:] else None,
        circulation=labelled.circulation if groupings[1:] else None,
        strata=Strata.of(labelled),
        groupings=groupings,
    )
    totals = labelled.population.users.map(step).sum(*_KEYS)
    first = offsets_of(np.array([len(grouping.values) for grouping in groupings]))
    sums = {name: np.zeros((len(ROLES), first[-1], len(names)), np.int64) for name in _SUMS}
    if totals is not None:
        role, grouping, group, topic = (totals[key].to_numpy() for key in _KEYS)
        for name, values in sums.items():
            values[role, first[grouping] + group, topic] = totals[name].to_numpy()

    def of(role: int, groups: np.ndarray) -> Sums:
        return {name: values[role, groups].ravel() for name, values in sums.items()}

    parts = []
    for start, own in zip(first[1:-1], groupings[1:], strict=True):
        large = sums["users"][ENGAGER, start:, 0] >= MIN_USERS
        shown = np.flatnonzero([v is not None and large[i] for i, v in enumerate(own.values)])
        if not len(shown):
            continue
        quiet, heavy = of(ENGAGER, start + shown), of(CONTRIBUTOR, start + shown)
        keys = {
            "by": pa.repeat(own.by, len(shown) * len(names)),
            "value": pa.array(own.values, pa.string()).take(shown.repeat(len(names))),
            "place": np.arange(len(shown), dtype=np.int32).repeat(len(names)),
            "topic": pa.array(names * len(shown)),
        }
        modelled = _modelled(quiet, heavy, np.tile(model.learning_variance, len(shown)))
        # Engagers of one profile value are set against all contributors, whatever their profile.
        rivals = of(CONTRIBUTOR, 0 * shown) if own.of_users else heavy
        parts.append(pa.table(keys | modelled | voice(quiet, rivals)))
    overall = voice(of(ENGAGER, first[:1]), of(CONTRIBUTOR, first[:1]))
    return overall, pa.concat_tables(parts) if parts else None


def _modelled(quiet: Sums, heavy: Sums, learning_variance: np.ndarray) -> dict[str, pa.Array]:
    # In a small group, the topic's share of what circulated rests on the few who posted on it.
    # By the delta method, an error in that share moves reach by this much.
    share = (quiet["probability"] / ONE / quiet["users"]).clip(1e-6, 1 - 1e-6)
    posters = quiet["active"] + heavy["active"] + 1
    variance = learning_variance + (1 - share) * np.log1p(-share) ** 2 / share / posters
    with np.errstate(divide="ignore", invalid="ignore"):
        popularity = wilson("popularity", heavy["active"] / heavy["users"], heavy["users"])
    return with_nulls(
        reach.modelled(quiet, variance) | {"contributors": heavy["users"]} | popularity
    )


def _sums(
    users: pa.RecordBatch,
    model: ExposureModel | None,
    circulation: Circulation | None,
    strata: Strata,
    groupings: list[Grouping],
) -> Iterator[pa.RecordBatch]:
    """The first grouping needs only voice, as `reach` has the rest."""
    n_topics = strata.on_topic.shape[1]
    for role in (ENGAGER, CONTRIBUTOR):
        # Text is slow to copy, and is read only to estimate an engager's exposure.
        unread = [] if role == ENGAGER and model else ["text"]
        own = users.select([name for name in users.schema.names if name not in unread])
        own = own.filter(pc.equal(users["role"], ROLES[role]))
        if not len(own):
            continue
        posting = Posting(own, role, strata)
        for place, grouping in enumerate(groupings):
            for groups, rows in _pieces(own, grouping, n_topics):
                terms = posting.terms(offsets_of(rows.lengths), rows.posts)
                yield _by_group(terms, (role, place), groups, n_topics)
        if model is None or circulation is None:
            continue
        own = latest_events(own, model.latest_posts)
        terms_of: Callable[[PostSelection, Grouping], Sums] = (
            partial(_exposure, model, model.reader.read(own, circulation))
            if role == ENGAGER
            else partial(_activity, model, topic_matrix(own, n_topics))
        )
        for place, grouping in enumerate(groupings[1:], 1):
            for groups, rows in _pieces(own, grouping, n_topics):
                yield _by_group(terms_of(rows, grouping), (role, place), groups, n_topics)


def _pieces(
    users: pa.RecordBatch, grouping: Grouping, n_topics: int
) -> Iterator[tuple[np.ndarray, PostSelection]]:
    """A few at a time: the rows of each user's posts in each group, in order of group."""
    codes, author = grouping.codes(users), owners(offsets(users["time"]))
    posts = np.flatnonzero((codes >= 0) & (codes < len(grouping.values)))
    posts = posts[np.argsort(codes[posts].astype(np.int16), kind="stable")]
    starts = np.flatnonzero(np.diff(codes[posts] * len(users) + author[posts], prepend=-1))
    bounds, size = np.append(starts, len(posts)), _CELLS_AT_ONCE // n_topics
    for start in range(0, len(starts), size):
        part = bounds[start : start + size + 1]
        first = posts[part[:-1]]
        yield codes[first], PostSelection(author[first], np.diff(part), posts[part[0] : part[-1]])


def _exposure(
    model: ExposureModel, histories: PostHistories, rows: PostSelection, grouping: Grouping
) -> Sums:
    evidence = replace(histories, breaks=grouping.breaks).evidence(rows)
    return {
        "users": np.ones((len(evidence), 1), np.int64),
        "active": evidence.active,
        "probability": fixed(model.estimates(evidence)["probability"]),
    }


def _activity(
    model: ExposureModel, topics: sparse.csr_array, rows: PostSelection, _: Grouping
) -> Sums:
    counts = (rows.matrix(topics.shape[0]) @ topics).toarray()
    return {
        "users": np.ones((len(counts), 1), np.int64),
        "active": is_active(counts, rows.lengths, model.reader.threshold),
    }


def _by_group(
    terms: Sums, key: tuple[int, int], groups: np.ndarray, n_topics: int
) -> pa.RecordBatch:
    present, starts = np.unique(groups, return_index=True)
    columns: dict[str, Any] = dict(
        zip(_KEYS, [*key, present[:, None], np.arange(n_topics)], strict=True)
    )
    for name in _SUMS:
        columns[name] = np.add.reduceat(terms[name], starts, dtype=np.int64) if name in terms else 0
    shape = (len(present), n_topics)
    return pa.record_batch({n: np.broadcast_to(v, shape).ravel() for n, v in columns.items()})
