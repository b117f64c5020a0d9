"""Sentence embeddings, from the optional `bertopic` extra."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow.compute as pc

from wakeline.errors import WakelineError
from wakeline.topics.posts import Posts

_LINKS_AND_MENTIONS = r"\bhttps?\b\S*|@\w+|^RT\b"


def from_extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise WakelineError(
            "BERTopic topics need an optional extra on the driver and every executor: run "
            'pip install ".[bertopic]" in Wakeline\'s folder, or choose another topics.method.'
        ) from None


def embed(posts: Posts, encoder: str) -> tuple[np.ndarray, np.ndarray]:
    """The posts that have any letters, and a unit vector for each."""
    if posts.text is None:
        return np.empty(0, np.int64), np.empty((0, 0))
    text = pc.replace_substring_regex(posts.text, _LINKS_AND_MENTIONS, " ")
    rows = pc.indices_nonzero(pc.match_substring_regex(text, r"\pL")).to_numpy().astype(np.int64)
    texts = text.take(rows).dictionary_encode()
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
