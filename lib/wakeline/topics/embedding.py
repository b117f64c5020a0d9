"""BERTopic and sentence embeddings, from the optional `bertopic` extra."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wakeline.errors import NotEnoughData, WakelineError
from wakeline.hashing import sampled
from wakeline.topics.corpus import Corpus, tf_idf
from wakeline.topics.describing import describe, members_of, top_words
from wakeline.topics.model import TopicModel
from wakeline.topics.posts import Posts

_LINKS_AND_MENTIONS = r"\bhttps?\b\S*|@\w+|^RT\b"
_FEWEST_POSTS, _MOST_POSTS = 50, 20_000
_ENCODING = Lock()
"""Threads cannot share an encoder's tokeniser."""


@dataclass(frozen=True, eq=False)
class EmbeddingMatcher:
    """A post has the topic whose centre is nearest, unless even that one is far."""

    encoder: str
    centres: np.ndarray
    """Topics × dimensions, of unit length."""
    min_cosines: np.ndarray

    def strengths(self, posts: Posts) -> sparse.csr_array:
        rows, vectors = embed(posts.text, self.encoder)
        cosines = vectors.reshape(len(rows), self.centres.shape[1]) @ self.centres.T
        nearest, best = cosines.argmax(axis=1), cosines.max(axis=1)
        near = best >= self.min_cosines[nearest]
        cells = (1 + best[near], (rows[near], nearest[near]))
        return sparse.csr_array(cells, (len(posts), len(self.centres)))


def fit_bertopic(corpus: Corpus, encoder: str, count: int, seed: int) -> TopicModel:
    """BERTopic groups the posts; the names come from the same clean words as other topics'."""
    bertopic = from_extra("bertopic")
    words, texts = corpus.require_words(), corpus.posts.text
    assert texts is not None
    rows = sampled(corpus.originals, _MOST_POSTS, seed)
    too_few = NotEnoughData(
        f"BERTopic finds no topics in {len(rows)} posts. Use topics.method=themes."
    )
    if len(rows) < _FEWEST_POSTS:
        raise too_few
    embedded, vectors = embed(texts.take(rows), encoder)
    rows = rows[embedded]

    reducer = from_extra("umap").UMAP(
        n_components=5, min_dist=0.0, metric="cosine", random_state=seed, n_jobs=1
    )
    # BERTopic counts its outliers, numbered -1, as one of the topics.
    model = bertopic.BERTopic(
        umap_model=reducer, nr_topics=count + 1, min_topic_size=10, language="multilingual"
    )
    topic = np.array(model.fit_transform(texts.take(rows).to_pylist(), vectors)[0])
    if topic.max() < 0:
        raise too_few
    is_member = topic == np.arange(min(topic.max() + 1, count))[:, None]
    centres = is_member @ vectors
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    cosines = centres @ vectors.T
    # Halfway from how near any post is to the topic, to how near its own posts are.
    floors = (np.average(cosines, axis=1, weights=is_member) + cosines.mean(axis=1)) / 2
    topic, place = is_member.nonzero()
    members = members_of(topic, rows[place], (len(centres), len(texts)))
    tops = top_words((members @ tf_idf(words.counts)[0]).toarray(), words.words.to_pylist())
    return describe("bertopic", EmbeddingMatcher(encoder, centres, floors), tops, corpus, members)


def from_extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise WakelineError(
            "BERTopic topics need an optional extra on the driver and every executor: run "
            'pip install ".[bertopic]" in Wakeline\'s folder, or choose another topics.method.'
        ) from None


def embed(text: pa.Array | None, encoder: str) -> tuple[np.ndarray, np.ndarray]:
    """The posts that have any letters, and a unit vector for each."""
    if text is None:
        return np.empty(0, np.int64), np.empty((0, 0))
    text = pc.replace_substring_regex(text, _LINKS_AND_MENTIONS, " ")
    rows = pc.indices_nonzero(pc.match_substring_regex(text, r"\pL")).to_numpy().astype(np.int64)
    texts = text.take(rows).dictionary_encode()
    with _ENCODING:
        vectors = _encoder(encoder).encode(
            texts.dictionary.to_pylist(), normalize_embeddings=True, show_progress_bar=False
        )
    return rows, np.asarray(vectors, np.float64)[texts.indices.to_numpy()]


@cache
def _encoder(name: str) -> Any:
    try:
        return from_extra("sentence_transformers").SentenceTransformer(name)
    except OSError as error:
        reason = str(error).partition("\n")[0]
        raise WakelineError(f"Cannot load topics.embedding_model={name}: {reason}") from None
