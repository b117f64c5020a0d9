"""Themes beside the other topic methods, at 50 topics: the mean of three seeds.

    python -m tests.benchmarks.topic_accuracy --data DIR [--methods NAME ...] [--seeds N]
    python -m tests.benchmarks.topic_accuracy --data DIR --jobs

DIR holds `physics` and `byr-forum`, whose events.parquet have `true_topics`, and `reddit-college`,
whose events have `thread_id`. `bertopic` needs its extra. Encoding is slow, so each text is encoded
once for all seeds.
"""

import argparse
import logging
import tempfile
import time
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import cohen_kappa_score
from sklearn.preprocessing import MultiLabelBinarizer

from tests.benchmarks import measuring
from tests.runs import WAKELINE
from wakeline import TopicFinder
from wakeline.hashing import stable_hashes
from wakeline.topics import embedding

METHODS = ["themes", "tfidf", "nmf", "lda", *(["bertopic"] if find_spec("bertopic") else [])]
TARGETS = {"physics": "F1 0.34", "reddit-college": "kappa 0.20", "byr-forum": "F1 above others"}
_TAGS = 40


def tag_f1(posts, found):
    """For each of the commonest tags, the F1 of the topic that matches it best; then the mean."""
    tags = posts.true_topics.explode().value_counts().index[:_TAGS]
    encoder = MultiLabelBinarizer(sparse_output=True)
    true = encoder.fit_transform(posts.true_topics)[:, np.searchsorted(encoder.classes_, tags)]
    found = encoder.fit_transform(found)
    f1 = 2 * (true.T @ found).toarray() / np.asarray(true.sum(axis=0).T + found.sum(axis=0))
    return f1.max(axis=1).mean()


def thread_kappa(posts, found):
    """How often two posts of a thread have the same strongest topic, beyond chance.

    Two posts that have no topic do not agree.
    """
    posts = posts[["thread_id"]].assign(topic=strongest(found), row=range(len(posts)))
    pairs = posts.merge(posts, on="thread_id").query("row_x != row_y")
    return cohen_kappa_score(pairs.topic_x, pairs.topic_y.replace("", "none of them"))


def strongest(found):
    return [names[0] if names else "" for names in found]


def agreement(one, other):
    """The share of posts with the same strongest topic, once topics are matched one to one."""
    counts = pd.crosstab(np.array(strongest(one)), np.array(strongest(other)))
    counts = counts.drop(index="", errors="ignore")
    matched = counts.drop(columns="", errors="ignore").to_numpy()
    return matched[linear_sum_assignment(matched, maximize=True)].sum() / counts.to_numpy().sum()


def split(events):
    """The events to fit on, the posts to judge by, and the measure."""
    if "true_topics" in events:
        return events.drop(columns="true_topics"), events[events.text.notna()], tag_f1
    held = stable_hashes(events.thread_id) % 3 == 0
    posts = events[held & (events.text.str.split().str.len() >= 9)].sample(frac=1, random_state=0)
    posts = posts.drop_duplicates(["thread_id", "user_id"]).groupby("thread_id").head(6)
    return events[~held], posts, thread_kappa


def remember_encodings():
    """Returns the texts encoded and the CPU seconds spent on them so far, as a list."""
    load, spent = embedding._encoder, [0, 0.0]

    class Remembering:
        def __init__(self, name):
            self.encoder, self.known = load(name), {}

        def encode(self, texts, **options):
            new, start = [text for text in texts if text not in self.known], time.process_time()
            self.known |= zip(new, self.encoder.encode(new, **options), strict=True)
            spent[:] = spent[0] + len(new), spent[1] + time.process_time() - start
            return [self.known[text] for text in texts]

    embedding._encoder = cache(Remembering)
    return spent


def time_jobs(events):
    """The whole `run` job with each method's defaults: the best of two, taken in turn."""
    seconds = {"themes": [], "tfidf": []}
    for method in [*seconds] * 2:
        with tempfile.TemporaryDirectory() as output:
            job = ["run", "--events", events, "--output", output, f"--set=topics.method={method}"]
            seconds[method].append(measuring.measure(WAKELINE, *job).seconds)
    themes, words = map(min, seconds.values())
    print(f"themes {themes:.1f} s, tfidf {words:.1f} s: {themes / words:.2f} times as long")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--only", nargs="+", default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", action="store_true")
    options = parser.parse_args()
    if options.jobs:
        time_jobs(options.data / "reddit-college" / "events.parquet")
        return
    logging.disable(logging.WARNING)
    encoded = remember_encodings()
    print("| data | target | method | mean | seeds | agreement | posts a CPU second |")
    print("|" + " --- |" * 7)
    for name in options.only:
        events, posts, measure = split(pd.read_parquet(options.data / name / "events.parquet"))
        for method in options.methods:
            found, seconds, encoded[:] = [], 0, [0, 0.0]
            for seed in range(options.seeds):
                finder = TopicFinder(method, 50, seed=seed).fit(events)
                start = time.process_time()
                found.append(finder.predict(posts.text))
                seconds += time.process_time() - start
            speed = encoded[0] / encoded[1] if encoded[0] else len(posts) * len(found) / seconds
            scores = [measure(posts, own) for own in found]
            alike = [agreement(*pair) for pair in pairwise(found)]
            cells = [name, TARGETS[name], method, f"{np.mean(scores):.3f}"]
            cells += [" ".join(f"{score:.3f}" for score in scores)]
            cells += [f"{np.mean(alike):.2f}" if alike else "", f"{speed:,.0f}"]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
