"""Peak memory of the driver's Python, on the inputs that strain it most."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq

from tests.benchmarks import inputs
from tests.benchmarks.measuring import judged, measure, measure_analyse, show
from tests.runs import WAKELINE
from wakeline import load_run
from wakeline.columns import as_lists

_CONTRIBUTORS = 1000


def long_posts(folder, engagers=1000, length=146):
    """Each user keeps to five of 50 topics, which have a fifth of the words of a post."""
    random = np.random.default_rng(inputs.SEED)
    user, events = _events(engagers, random)
    topic = (user + random.integers(5, size=len(user))) % 50
    events["text"] = inputs.made_up_text(topic, length, length // 5, random)
    work = f"exposure on {_CONTRIBUTORS:,} contributors with posts of 1 KB"
    _peak(work, _measure_job, events, folder, engagers, at_most=2)


def many_topics(folder, engagers=200_000, topics=500):
    random = np.random.default_rng(inputs.SEED)
    user, events = _events(engagers, random)
    topic = pa.array((7 * user + random.integers(60, size=len(user))) % topics)
    names = pc.binary_join_element_wise("topic", topic.cast(pa.string()), " ")
    events["topics"] = as_lists(np.arange(len(user) + 1), names)
    work = f"analyse on {engagers:,} engagers and {topics} topics"
    assert _peak(work, measure_analyse, events, folder, engagers, at_most=4) == topics


def _events(engagers, random):
    """In 300 days a contributor posts 200 times, and an engager 8 times."""
    posts = np.repeat([200, 8], [_CONTRIBUTORS, engagers])
    user = np.repeat(np.arange(len(posts)), posts)
    seconds = 1_735_689_600 + random.integers(300 * 86_400, size=len(user))
    times = pa.array(seconds * 10**6, pa.timestamp("us", "UTC"))
    return user, {"user_id": pa.array(user).cast(pa.string()), "timestamp": times}


def _measure_job(job, events, output):
    return measure(WAKELINE, job, "--events", events, "--output", output)


def _peak(work, run, events, folder, engagers, at_most):
    """Returns the number of topics; every engager must have a row for each."""
    pq.write_table(pa.table(events), path := folder / "strain.parquet")
    with tempfile.TemporaryDirectory() as output:
        peak = run("exposure", path, output).driver_gb
        (table,) = Path(output).glob("*/exposure")
        topics = len(load_run(output).model.topics.names)
        assert pyarrow.dataset.dataset(table).count_rows() == engagers * topics
    show(work, f"{peak:.2f} GB in the driver", judged(f"{work}, GB", peak, at_most=at_most))
    return topics
