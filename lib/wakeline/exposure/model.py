"""A trained exposure model, as executors apply it and as it is saved."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.columns import from_matrix, latest_events
from wakeline.errors import NotEnoughData
from wakeline.exposure.circulation import Circulation
from wakeline.exposure.estimators import Estimator
from wakeline.exposure.histories import Evidence, is_active
from wakeline.exposure.labelling import topic_matrix
from wakeline.exposure.metrics import is_exposed
from wakeline.exposure.reading import PostReader
from wakeline.results.exposure import Horizon
from wakeline.topics import Posts
from wakeline.users.population import Population

_CELLS_AT_ONCE = 500_000
_DECIMALS = 6
"""Matrix products differ in their last bits with the size of a batch; rounding hides that."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """Totals over the engagers of the training sample, to measure drift against."""

    engagers: int
    posts: int
    exposed: int
    topic_posts: np.ndarray


@dataclass(frozen=True)
class ExposureModel:
    reader: PostReader
    estimator: Estimator
    latest_posts: int
    horizon: Horizon
    baseline: Baseline
    learning_variance: list[float]
    """For each topic, the variance that learning adds to its reach r, in multiples of r (1 - r)."""

    @property
    def topic_names(self) -> list[str]:
        return list(self.reader.topics.names)

    def estimates(self, users: Evidence) -> dict[str, np.ndarray]:
        estimates = self.estimator.estimates(users)
        return {name: values.round(_DECIMALS) for name, values in estimates.items()}

    def annotate(self, users: pa.RecordBatch, circulation: Circulation) -> pa.StructArray:
        """`posts`, `counts` and `active` for all labelled users, and the estimates for engagers."""
        engager, n_topics = np.array(pc.equal(users["role"], "engager")), len(self.topic_names)
        quiet = latest_events(users.filter(engager), self.latest_posts)
        users = latest_events(users.select(["time", "post_topics"]), self.latest_posts)
        posts = Posts.of_packed(users)
        lengths = np.diff(posts.offsets).astype(np.int32)
        counts = posts.by_user(topic_matrix(users, n_topics)).astype(np.int16).toarray()

        estimates = dict.fromkeys(self.estimator.columns, np.zeros((0, n_topics)))
        if engager.any():
            histories = self.reader.read(quiet, circulation)
            size, rows = _CELLS_AT_ONCE // n_topics, np.arange(len(histories))
            parts = [
                self.estimates(histories.evidence(histories.latest(rows[start : start + size])))
                for start in rows[::size]
            ]
            estimates = {name: np.vstack([part[name] for part in parts]) for name in estimates}
        estimates["exposed"] = is_exposed(estimates["probability"])
        row = pa.array(np.cumsum(engager) - 1, mask=~engager)
        fields = {
            "posts": lengths,
            "counts": from_matrix(counts),
            "active": from_matrix(is_active(counts, lengths, self.reader.threshold)),
        }
        fields |= {name: from_matrix(values).take(row) for name, values in estimates.items()}
        return pa.record_batch(fields).to_struct_array()

    def check(self, population: Population) -> None:
        given = self.reader.topics.method == "given"
        needs = (
            ("topics", "with_topics", given),
            ("text", "with_text", not given or self.reader.vocabulary.words),
            ("label", "labelled", self.reader.labels),
        )
        for column, counted, needed in needs:
            if needed and not population.total(counted):
                raise NotEnoughData(
                    f"The exposure model reads the {column} column, which these events lack; "
                    "map it with input.columns, or train a model without it."
                )
