"""From packed users to the matrices that the estimators work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wakeline.columns import label_tally, offsets
from wakeline.exposure.circulation import Circulation, Windows, post_weights
from wakeline.exposure.histories import PostHistories
from wakeline.exposure.labelling import topic_matrix
from wakeline.ragged import owners
from wakeline.topics import Posts, TopicModel, Vocabulary
from wakeline.users.names import MIN_USERS, names_a_user
from wakeline.users.population import Population
from wakeline.users.profiles import ProfileBits

_MAX_LABELS = 16


@dataclass(frozen=True)
class PostReader:
    """The topics, words, labels and profile bins of a model."""

    topics: TopicModel
    vocabulary: Vocabulary
    labels: list[str]
    profile: ProfileBits
    threshold: float
    windows: Windows | None = None
    style_marks: Sequence[str] = ("http", "#", "@", " ", "?", "!", ":", ".", ",", '"')
    """Their counts describe how a post is written, whatever it is about."""

    def read(
        self, users: pa.RecordBatch, circulation: Circulation, posts: Posts | None = None
    ) -> PostHistories:
        """The users are labelled. Give their `posts` if those are tokenised already."""
        posts = posts or Posts.of_packed(users)
        words = sparse.csr_array((len(posts), 0), dtype=np.int16)
        traits = [self._label_bits(_flat(users, "label"), len(posts))]
        if self.vocabulary.words:
            traits.append(self._style(_flat(users, "text")))
            words = self.vocabulary.counts(posts).sign().astype(np.int16)
        return PostHistories(
            hashes=users["hash"].to_numpy(),
            profile=self.profile.bits(profiles_of(users), len(users)),
            offsets=posts.offsets,
            topics=topic_matrix(users, len(self.topics.names)).astype(np.float32),
            words=words,
            traits=np.hstack(traits, dtype=np.float32),
            threads=_threads(_flat(users, "thread_id"), posts),
            time=users["time"].flatten().to_numpy(),
            threshold=self.threshold,
            cells=circulation.grid.cells(users),
            weights=post_weights(users),
            circulation=circulation,
            windows=self.windows,
        )

    def without_words(self) -> Self:
        """For an estimator that reads neither words nor labels."""
        return replace(self, vocabulary=Vocabulary([]), labels=[])

    def _style(self, text: pa.Array) -> np.ndarray:
        """For each post, the logarithms of its characters, its bytes and its count of each mark."""
        counts = [pc.utf8_length(text), pc.binary_length(text)]
        counts += [pc.count_substring(text, mark) for mark in self.style_marks]
        return np.log1p(np.column_stack([count.fill_null(0) for count in counts]), dtype=np.float64)

    def _label_bits(self, labels: pa.Array | None, n_posts: int) -> np.ndarray:
        codes = np.full(n_posts, -1)
        if labels is not None:
            known = pc.index_in(labels.dictionary, pa.array(self.labels, pa.string()))
            codes = known.take(labels.indices).fill_null(-1).to_numpy()
        return codes[:, None] == np.arange(len(self.labels))


def profiles_of(users: pa.RecordBatch) -> pa.StructArray | None:
    return users["profile"] if "profile" in users.schema.names else None


def commonest_labels(users: pa.RecordBatch, population: Population) -> list[str]:
    """Of the labels that a stored model may name."""
    labels = _flat(users, "label")
    if labels is None:
        return []
    tally = label_tally(labels, owners(offsets(users["time"])))
    names = tally.filter(pc.field("users") >= MIN_USERS)["name"][:_MAX_LABELS].to_pylist()
    return list(compress(names, ~names_a_user(population, names)))


def _flat(users: pa.RecordBatch, name: str) -> pa.Array | None:
    return users[name].flatten() if name in users.schema.names else None


def _threads(thread_ids: pa.Array | None, posts: Posts) -> np.ndarray:
    """For each post, the user's first post in its thread.

    Where no thread is given, posts with the same text count as one: they say nothing new.
    """
    keys, used = np.arange(len(posts)), len(posts)
    for names in (posts.text, thread_ids):
        if names is not None:
            named = pc.greater(pc.binary_length(names), 0).fill_null(False)
            codes = names.dictionary_encode().indices.fill_null(0).to_numpy()
            keys = np.where(named, used + codes.astype(np.int64), keys)
            used += len(posts)
    keys += owners(posts.offsets) * used
    _, first, thread = np.unique(keys, return_index=True, return_inverse=True)
    return first[thread]
