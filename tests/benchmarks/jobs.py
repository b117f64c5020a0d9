"""Whole processes, start-up and report included, each beside its peer."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
import psutil
from sklearn.metrics import adjusted_rand_score

from tests.benchmarks import inputs
from tests.benchmarks.measuring import costs, faster, judged, measure, measure_analyse, show
from tests.runs import SPARK_HOME, WAKELINE
from wakeline import TopicFinder, load_run

PEERS = Path(__file__).with_name("peers")
_PEER_SAMPLE = 200
_THREE_CHANNELS = '--set=trajectories.channels=["label", "pause", "hour"]'


def checked_ari(output, data, least=0.95):
    found = load_run(output).tables["trajectories"][["user_id", "cluster"]]
    truth = pd.read_parquet(data / "truth")
    both = truth.merge(found)
    assert len(both) == len(truth)
    ari = adjusted_rand_score(both.group, both.cluster)
    assert ari > least, ari
    return ari


def trajectories(data, *options, before=()):
    with tempfile.TemporaryDirectory() as output:
        job = ["trajectories", "--events", data / "events", "--output", output, *options]
        measured = measure(*before, WAKELINE, *job)
        checked_ari(output, data)
        manifest = load_run(output).manifest
    measured.events = manifest["population"]["events"]
    measured.channels = manifest["trajectories"]["channels"]
    print(measured.output, file=sys.stderr)
    return measured


def plain_script(data, users):
    script = PEERS / "trajectories.py"
    measured = measure(sys.executable, script, data / "events", data / "truth", users)
    result = json.loads(measured.output.splitlines()[-1])
    assert result["ari"] > 0.8
    return measured.seconds, result


def spark_shuffle(data, events):
    """With the heap and collector that Wakeline's own JVM gets."""
    memory = f"--driver-memory={psutil.virtual_memory().total // 6 >> 20}m"
    properties = ["driver.bindAddress=127.0.0.1", "ui.enabled=false", "log.level=OFF"]
    measured = measure(
        SPARK_HOME / "bin/spark-submit",
        *[memory, "--driver-java-options=-XX:+UseParallelGC"],
        *[f"--conf=spark.{text}" for text in [*properties, "ui.showConsoleProgress=false"]],
        *[PEERS / "shuffle.py", data / "events"],
        env=os.environ
        | {
            "SPARK_HOME": SPARK_HOME,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
        },
    )
    assert str(events) in measured.output.split()
    return measured.seconds


def through_pandas(data, least_ari=0.95):
    with tempfile.TemporaryDirectory() as output:
        measured = measure_analyse("trajectories", data / "events", output)
        measured.ari = checked_ari(output, data, least_ari)
    return measured


def memory(work, measured, at_most=None):
    used = f"{measured.total_gb:.1f} GB in all", f"{measured.driver_gb:.2f} GB in the driver"
    show(work, *used, judged(f"{work}, GB", measured.total_gb, at_most=at_most))


def small(folder):
    data = inputs.trajectories(folder, 1200)
    trajectories(data)  # compiles the kernels, if this is their first use
    theirs, _ = plain_script(data, 1200)
    # The JVM's start varies by a second or two, which is much of so short a job.
    ours = median(trajectories(data).seconds for _ in range(3))
    faster("1,200 users, beside the plain script", ours, theirs, at_least=12)
    faster("the same through pandas", through_pandas(data).seconds, theirs)


def sequenzo(folder, users=10_000):
    if not (python := os.environ.get("SEQUENZO_PYTHON")):
        print("Not measured: set SEQUENZO_PYTHON to a Python that has sequenzo and pyarrow.")
        return
    data = inputs.trajectories(folder, users, max_events=100)
    # A hundred events do not settle every user's rhythm. The first run compiles the kernels.
    *_, ours = (through_pandas(data, least_ari=0.8) for _ in range(2))
    script = [python, PEERS / "sequence_analysis.py", data / "events", data / "truth"]
    ways = {way: measure(*script, way) for way in ("clara", "hamming")}
    fastest = min(theirs.seconds for theirs in ways.values())
    for way, theirs in ways.items():
        ari = float(theirs.output.split()[-1])
        work = f"{users:,} users through pandas (ARI {ours.ari:.2f}), beside {way} ({ari:.2f})"
        faster(work, ours.seconds, theirs.seconds, 10 if theirs.seconds == fastest else None)


def medium(folder, users=10_000):
    data = inputs.trajectories(folder, users)
    _, sample = plain_script(data, _PEER_SAMPLE)
    scale = users / _PEER_SAMPLE
    theirs = sample["fitting"] * scale + sample["scoring"] * scale**2
    work = f"{users:,} users, beside the plain script scaled up from {_PEER_SAMPLE}"
    faster(work, trajectories(data).seconds, theirs)

    data = inputs.trajectories(folder, 6 * users)
    ours = trajectories(data)
    theirs = spark_shuffle(data, ours.events)
    costs(f"{6 * users:,} users, beside Spark's shuffle", ours.seconds, theirs)
    skewed = trajectories(data, "--events", inputs.one_giant(folder, ours.events // 99))
    costs("the same with 1% of events by one user, beside without", skewed.seconds, ours.seconds)


def large(folder, users=1_000_000):
    data = inputs.trajectories(folder, users, max_events=500)
    ours, three = trajectories(data), trajectories(data, _THREE_CHANNELS)
    assert (len(ours.channels), len(three.channels)) == (1, 3)
    work, theirs = f"{users:,} users", spark_shuffle(data, ours.events)
    memory(f"{work} and {ours.events / 1e6:.0f} M events", ours, at_most=6)
    costs(f"{work}, one channel, beside Spark's shuffle", ours.seconds, theirs, at_most=1.1)
    costs(f"{work}, three channels, beside Spark's shuffle", three.seconds, theirs, at_most=1.8)
    tenth = trajectories(inputs.trajectories(folder, users // 10, max_events=500))
    memory("a tenth of them", tenth)
    costs(f"{work}, beside a tenth of them", ours.seconds, tenth.seconds, at_most=11)


def cores(folder, users=1_000_000):
    if not shutil.which("taskset") or len(usable := sorted(os.sched_getaffinity(0))) < 2:
        print("Not measured: this needs taskset and two cores.")
        return
    data = inputs.trajectories(folder, users, max_events=500)
    pinned = (["taskset", "-c", ",".join(map(str, usable[:n]))] for n in (1, 2))
    one, two = (trajectories(data, before=command) for command in pinned)
    faster(f"{users:,} users on two cores, beside one", two.seconds, one.seconds)


def exposure(folder, users=85_000):
    """Both are judged against what the engagers truly saw. A word without a topic is unseen."""
    data = inputs.posts(folder, users)
    truth = pd.read_parquet(data / "true_exposure")
    truth = truth.pivot(index="user_id", columns="topic", values="exposed")
    with tempfile.TemporaryDirectory() as output:
        ours = measure(WAKELINE, "exposure", "--events", data / "events", "--output", output)
        print(ours.output, file=sys.stderr)
        run = load_run(output)
        assert all(len(words) > 1 for words in run.model.topics.words)
        found = exposed_to_words(run, truth.columns)
        work = f"exposure, {users:,} users and {run.manifest['population']['events']:,} posts"
        theirs = measure(sys.executable, PEERS / "exposure.py", data / "events", f"{output}/peer")
        peer = pd.read_parquet(f"{output}/peer").reindex(columns=truth.columns, fill_value=False)
    engagers = found.index.intersection(peer.index)
    assert len(engagers) > 0.95 * len(peer)
    l1, peer_l1 = ((t.loc[engagers] != truth.loc[engagers]).mean(axis=None) for t in (found, peer))
    faster(f"{work}, beside the plain script", ours.seconds, theirs.seconds, at_least=4)
    show("their L1", f"{l1:.3f}", f"{peer_l1:.3f}", judged(f"{work}, L1", l1, at_most=peer_l1))
    memory(work, ours)


def exposed_to_words(run, words):
    """Engagers × words. A word takes the topic that Wakeline gives to a post of that word."""
    exposed = run.tables["exposure"].pivot(index="user_id", columns="topic", values="exposed")
    topics = [next(iter(named), None) for named in TopicFinder.load(run).predict(words)]
    return exposed.reindex(columns=topics, fill_value=False).set_axis(words, axis=1)
