"""Trying topics out, without running an analysis."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from wakeline.api.frames import Frame, opened
from wakeline.api.runs import Run
from wakeline.backends.local import LocalBlocks
from wakeline.collector import without_collection
from wakeline.columns import as_lists, offsets
from wakeline.errors import WakelineError
from wakeline.progress import log
from wakeline.report.notes import on_topics
from wakeline.runner.intake import take_in
from wakeline.settings import load_settings
from wakeline.sources.contract import Screen
from wakeline.storage.files import LocalFiles
from wakeline.storage.model_files import read_model
from wakeline.storage.runs import find_model
from wakeline.topics import Posts, TopicModel
from wakeline.topics.codebook import to_toml
from wakeline.users.topics import JobTopics

_POSTS_A_BATCH = 50_000


class TopicFinder(BaseEstimator):
    """Finds the topics that a job with the same settings would find, and labels any text."""

    model_: TopicModel

    def __init__(
        self,
        method: str | None = None,
        count: int | None = None,
        *,
        seed: int | None = None,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.count = count
        self.seed = seed
        self.preset = preset
        self.settings = settings

    def fit(self, events: Frame) -> Self:
        """From a pandas or a Spark DataFrame. Sets `model_`, `topics_` and `summary_`."""
        own = {"topics.method": self.method, "topics.count": self.count, "seed": self.seed}
        given = {name: value for name, value in own.items() if value is not None}
        settings = load_settings({**(self.settings or {}), **given}, preset=self.preset)
        with opened(events, None, gives_tables=False) as (source, _):
            job = JobTopics(take_in(source, settings, Screen()).population, settings)
            self.model_, self._sample = job.model, job.corpus.posts
            summary = job.summary(self.model_)
        self.summary_ = summary.plain()
        for note in on_topics(summary):
            log.warning(note)
        return self

    @classmethod
    def load(cls, run: Run | str | os.PathLike[str], **parameters: Any) -> Self:
        """The topics of a run, a model folder, or an output folder's newest trained run."""
        files, path = LocalFiles(), os.fspath(run.path if isinstance(run, Run) else run)
        topics = read_model(files, find_model(files, path)).topics
        if topics is None:
            raise WakelineError(f"The model in {path} has no topics.")
        finder = cls(**parameters)
        finder.model_ = topics
        return finder

    @property
    def topics_(self) -> pd.DataFrame:
        """`topic`, `words`, `coherence`, `chatter`, and `post_share` among the sampled posts."""
        shares = np.array(self.model_.shares, float)
        return self.model_.table().to_pandas().assign(post_share=shares)

    def predict(self, texts: Iterable[str | None]) -> list[list[str]]:
        """For each text the names of its topics, strongest first."""
        names = np.array(self._fitted().names, object)
        result: list[list[str]] = []
        posts = LocalBlocks(lambda: (pa.record_batch({"text": t}) for t in self._in_batches(texts)))
        with without_collection():
            for batch in posts.map_on_all_cores(self._ranked).batches():
                topics = batch["topics"]
                found, ends = names[topics.flatten()].tolist(), offsets(topics).tolist()
                result += map(found.__getitem__, map(slice, ends, ends[1:]))
        return result

    def examples(
        self, topic: str, count: int = 5, texts: Iterable[str | None] | None = None
    ) -> list[str]:
        """The texts that have a topic most strongly: of `texts`, or of those that `fit` sampled."""
        names = self._fitted().names
        if topic not in names:
            raise WakelineError(f"There is no topic {topic!r}. `topics_` lists them.")
        posts = getattr(self, "_sample", None)
        if texts is not None:
            column = pa.chunked_array(list(self._in_batches(texts)), pa.large_string())
            posts = Posts.of_texts(column.combine_chunks())
        if posts is None or posts.text is None:
            raise WakelineError("A stored model holds no posts. Give examples() some texts.")
        strengths = self.model_.matcher.strengths(posts)[:, [names.index(topic)]].toarray().ravel()
        rows = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
        return posts.text.take(rows).drop_null().unique()[:count].to_pylist()

    def save_codebook(self, path: str | os.PathLike[str]) -> None:
        """Write the topics as a file to edit, and to give as `topics.codebook`."""
        Path(path).write_bytes(to_toml(self._fitted()))

    def _fitted(self) -> TopicModel:
        check_is_fitted(self, "model_")
        return self.model_

    def _ranked(self, posts: pa.RecordBatch) -> pa.RecordBatch:
        bounds, topics = self.model_.ranked(Posts.of_texts(posts["text"]))
        return pa.record_batch({"topics": as_lists(bounds, topics)})

    def _in_batches(self, texts: Iterable[str | None]) -> Iterator[pa.Array]:
        if self.model_.method == "given":
            raise WakelineError(
                "These topics came from the topics column, and cannot be found in a text. "
                'Fit a TopicFinder(method="themes").'
            )
        wrong = WakelineError("Give the texts as a list or a Series of strings.")
        if isinstance(texts, str | pd.DataFrame):
            raise wrong
        try:
            values = texts.array if isinstance(texts, pd.Series) else list(texts)
            for start in range(0, len(values), _POSTS_A_BATCH):
                batch = np.asarray(values[start : start + _POSTS_A_BATCH], object)
                yield pa.array(batch, from_pandas=True).cast(pa.large_string())
        except (pa.ArrowException, TypeError, ValueError):
            raise wrong from None
