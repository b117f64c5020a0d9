"""One pass over everyone's posts: find each post's topics, and sum what circulated."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wakeline.backends.blocks import likely_sampled, totals
from wakeline.columns import as_lists, label_tally, offsets, with_columns
from wakeline.exposure.circulation import Circulation, Grid, post_weights
from wakeline.progress import stage
from wakeline.ragged import owners
from wakeline.topics import Posts, TopicModel
from wakeline.users.population import Population
from wakeline.users.roles import MICROSECONDS_A_DAY, ROLES

_MAX_SUMS = 4_000_000
"""Cells × topics. Past it, periods grow from a day to a week, and small communities are pooled."""
_MAX_COMMUNITIES = 500
_SAMPLED_USERS = 20_000
_WEEK = 7


@dataclass(frozen=True, eq=False)
class Labelled:
    topics: TopicModel
    population: Population
    """Its users have `post_topics`: each event's topics by number, or null if it has no content."""
    circulation: Circulation
    by_role: np.ndarray
    """Cells × roles: the weight of the posts that have content."""


@stage("Finding the topics of every post")
def label(population: Population, topics: TopicModel) -> Labelled:
    users = population.users.map_on_all_cores(partial(_with_post_topics, topics=topics)).keep()
    n_topics = len(topics.names)
    grid = _grid([], population, n_topics)
    found = users.gather(
        {
            "communities": partial(_sampled_communities, among=population.count()),
            "sums": partial(_sums_unless_in_communities, grid=grid, n_topics=n_topics),
        }
    )
    if "communities" in found:
        tally = totals(found["communities"], ["community"]).sort_by([("users", "descending")])
        grid = _grid(tally["community"].to_pylist(), population, n_topics)
        sums = users.map(partial(_sums, grid=grid, n_topics=n_topics)).sum("cell", "column")
        assert sums is not None
    else:
        sums = found["sums"]
    cells, row = np.unique(sums["cell"].to_numpy(), return_inverse=True)
    shape = (len(cells), n_topics + 1 + len(ROLES))
    table = sparse.csr_array((sums["weight"].to_numpy(), (row, sums["column"].to_numpy())), shape)
    others = table[:, n_topics:].toarray()
    circulation = Circulation(grid, cells, table[:, :n_topics], others[:, 0])
    return Labelled(topics, replace(population, users=users), circulation, others[:, 1:])


def topic_matrix(users: pa.RecordBatch, n_topics: int) -> sparse.csr_array:
    """Events × topics of 0/1, for labelled users."""
    lists = users["post_topics"].flatten()
    topic = lists.flatten().to_numpy().astype(np.int32)
    shape = (len(lists), n_topics)
    return sparse.csr_array((np.ones(len(topic), np.int32), topic, offsets(lists)), shape)


def has_content(users: pa.RecordBatch) -> np.ndarray:
    """For each event of labelled users, whether it could have had a topic."""
    return np.asarray(users["post_topics"].flatten().is_valid())


def _with_post_topics(users: pa.RecordBatch, topics: TopicModel) -> pa.RecordBatch:
    posts = Posts.of_packed(users)
    found = topics.post_topics(posts)
    found.eliminate_zeros()
    blank = None
    if topics.method != "given" and posts.text is not None:
        blank = pc.equal(pc.binary_length(posts.text), 0).fill_null(True)
    lists = pa.ListArray.from_arrays(
        found.indptr.astype(np.int32), found.indices.astype(np.int16), mask=blank
    )
    return with_columns(users, post_topics=as_lists(posts.offsets, lists))


def _sampled_communities(users: pa.RecordBatch, among: int) -> pa.RecordBatch | None:
    if "community" not in users.schema.names:
        return None
    lists = likely_sampled(users, _SAMPLED_USERS, among)["community"]
    tally = label_tally(lists.flatten(), owners(offsets(lists)))
    names, counts = (tally[name].combine_chunks() for name in ("name", "users"))
    return pa.record_batch({"community": names.cast(pa.string()), "users": counts})


def _grid(communities: list[str], population: Population, n_topics: int) -> Grid:
    """`communities` has the largest first."""
    days = population.timeline.first // MICROSECONDS_A_DAY
    most_cells, weeks = _MAX_SUMS // n_topics, len(np.unique(days // _WEEK))
    communities = communities[: np.clip(most_cells // weeks - 1, 0, _MAX_COMMUNITIES)]
    return Grid(communities, 1 if (len(communities) + 1) * len(days) <= most_cells else _WEEK)


def _sums_unless_in_communities(
    users: pa.RecordBatch, grid: Grid, n_topics: int
) -> pa.RecordBatch | None:
    """Without communities the grid is known beforehand, which saves a pass."""
    return None if "community" in users.schema.names else _sums(users, grid, n_topics)


def _sums(users: pa.RecordBatch, grid: Grid, n_topics: int) -> pa.RecordBatch:
    """Each cell's weight in the columns: every topic, all posts, and each role's with content."""
    cells, row = np.unique(grid.cells(users), return_inverse=True)
    weights = sparse.csr_array((post_weights(users), (row, np.arange(len(row)))))
    role = pc.index_in(users["role"], pa.array(ROLES)).to_numpy()[owners(offsets(users["time"]))]
    of_role = (role[:, None] == np.arange(len(ROLES))) & has_content(users)[:, None]
    others = weights @ np.column_stack([np.ones(len(row), bool), of_role])
    table = sparse.hstack(
        [weights @ topic_matrix(users, n_topics), sparse.csr_array(others)], "coo"
    )
    columns = {"cell": cells[table.row], "column": table.col.astype(np.int32)}
    return pa.record_batch(columns | {"weight": table.data})
