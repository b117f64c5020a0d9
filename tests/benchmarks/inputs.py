"""Simulated inputs of benchmark size, made once and kept in a folder."""

import itertools
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wakeline.columns import as_lists
from wakeline.settings import SimulationSettings
from wakeline.simulate import count_parts, simulate
from wakeline.simulate.interests import TOPICS

SEED = 11
_PARTS_A_FILE = 5
_TOPICS = 50
_ADDED_WORDS, _ON_TOPIC, _WORDS_A_TOPIC = 12, 3, 100


def trajectories(folder, users, max_events=3000):
    settings = SimulationSettings(users=users, quiet_share=0, topics=0, max_events=max_events)
    return _made(folder / f"trajectories-{users}-{max_events}", settings)


def posts(folder, users):
    """Posts of about 16 words from a vocabulary of 125,000; a tenth of the users are quiet.

    Four words of a post belong to its topic, so that there are themes to find.
    """
    settings = SimulationSettings(
        users=users, quiet_share=0.1, topics=_TOPICS, min_events=200, max_events=250
    )
    return _made(folder / f"themed-posts-{users}", settings)


def one_giant(folder, events):
    """A file with a single user who has this many events."""
    random, path = np.random.default_rng(SEED), folder / f"giant-{events}.parquet"
    times = 1_735_689_600 * 10**6 + random.integers(365 * 86_400 * 10**6, size=events)
    table = {
        "user_id": pa.repeat("giant", events),
        "timestamp": pa.array(times, pa.timestamp("us", "UTC")),
        "label": pa.array(["post", "reply"]).take(random.integers(2, size=events)),
    }
    pq.write_table(pa.table(table), path)
    return path


def made_up_text(topic, length, on_topic, random):
    """For each `topic`, a post of `length` words by Zipf's law, but for `on_topic` of its own."""
    syllables = [c + v for c in "bdfgklmnrt" for v in "aeiou"]
    made_up = ["".join(parts) for parts in itertools.product(syllables, repeat=3)]
    words = pa.array("the to of and in is for that on with it this".split() + made_up)  # noqa: SIM905
    ranks = np.exp(random.uniform(0, np.log(len(words)), (len(topic), length))).astype(int) - 1
    own = random.integers(_WORDS_A_TOPIC, size=(len(topic), on_topic))
    ranks[:, :on_topic] = len(words) - 1 - _WORDS_A_TOPIC * topic[:, None] - own
    lists = as_lists(np.arange(len(topic) + 1) * length, words.take(ranks.ravel()))
    return pc.binary_join(lists, " ")


def _made(folder, settings):
    if not (folder / "done").exists():
        with ProcessPoolExecutor() as workers:
            firsts = range(0, count_parts(settings), _PARTS_A_FILE)
            list(workers.map(partial(_write, folder, settings), firsts))
        (folder / "done").touch()
    return folder


def _write(folder, settings, first):
    tables = simulate(
        settings, SEED, range(first, min(first + _PARTS_A_FILE, count_parts(settings)))
    )
    events = tables["events"]
    if settings.topics:
        text = _lengthened(events["text"].combine_chunks(), np.random.default_rng([SEED, first]))
        tables["events"] = events.drop_columns("text").append_column("text", text)
    for name, table in tables.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        pq.write_table(table, folder / name / f"{first:05d}.parquet", row_group_size=500_000)


def _lengthened(text, random):
    topic = pc.index_in(pc.extract_regex(text, r"(?P<word>\w+)\?").field(0), pa.array(TOPICS))
    added = made_up_text(topic.to_numpy(), _ADDED_WORDS, _ON_TOPIC, random)
    return pc.binary_join_element_wise(text, added, " ")
