"""Whole processes, start-up and report included, each beside its peer."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
import psutil
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from tests.benchmarks import inputs
from tests.benchmarks.measuring import measure, show
from tests.runs import SPARK_HOME, WAKELINE
from wakeline import load_run

PEERS = Path(__file__).with_name("peers")
_PEER_SAMPLE = 200
_THROUGH_PANDAS = """
import sys, pandas, wakeline
wakeline.analyse(pandas.read_parquet(sys.argv[1]), output=sys.argv[2], job="trajectories")
"""


def check_clusters(output, data):
    found = load_run(output).tables["trajectories"][["user_id", "cluster"]]
    truth = pd.read_parquet(data / "truth")
    both = truth.merge(found)
    assert len(both) == len(truth)
    assert adjusted_rand_score(both.group, both.cluster) > 0.95


def trajectories(data, *options, before=()):
    with tempfile.TemporaryDirectory() as output:
        job = ["trajectories", "--events", data / "events", "--output", output, *options]
        measured = measure(*before, WAKELINE, *job)
        check_clusters(output, data)
        measured.events = load_run(output).manifest["population"]["events"]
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


def faster(work, ours, theirs):
    show(work, f"{ours:,.1f} s", f"{theirs:,.1f} s", f"{theirs / ours:,.1f} times as fast")


def costs(work, ours, theirs):
    show(work, f"{ours:,.1f} s", f"{theirs:,.1f} s", f"{ours / theirs:,.2f} times the time")


def memory(work, measured):
    show(work, f"{measured.total_gb:.1f} GB in all", f"{measured.driver_gb:.2f} GB in the driver")


def small(folder):
    data = inputs.trajectories(folder, 1200)
    trajectories(data)  # compiles the kernels, if this is their first use
    theirs, _ = plain_script(data, 1200)
    faster("1,200 users, beside the plain script", trajectories(data).seconds, theirs)
    with tempfile.TemporaryDirectory() as output:
        ours = measure(sys.executable, "-c", _THROUGH_PANDAS, data / "events", output)
        check_clusters(output, data)
    faster("the same through pandas", ours.seconds, theirs)


def medium(folder):
    data = inputs.trajectories(folder, 10_000)
    _, sample = plain_script(data, _PEER_SAMPLE)
    scale = 10_000 / _PEER_SAMPLE
    theirs = sample["fitting"] * scale + sample["scoring"] * scale**2
    work = f"10,000 users, beside the plain script scaled up from {_PEER_SAMPLE}"
    faster(work, trajectories(data).seconds, theirs)

    data = inputs.trajectories(folder, 60_000)
    ours = trajectories(data)
    costs("60,000 users, beside Spark's shuffle", ours.seconds, spark_shuffle(data, ours.events))
    skewed = trajectories(data, "--events", inputs.one_giant(folder, ours.events // 99))
    costs("the same with 1% of events by one user, beside without", skewed.seconds, ours.seconds)


def large(folder):
    data = inputs.trajectories(folder, 1_000_000, max_events=500)
    ours = trajectories(data)
    work = f"1 M users and {ours.events / 1e6:.0f} M events"
    memory(work, ours)
    tenth = trajectories(inputs.trajectories(folder, 100_000, max_events=500))
    memory("100,000 such users", tenth)
    costs(f"{work}, beside a tenth of them", ours.seconds, tenth.seconds)
    costs(f"{work}, beside Spark's shuffle", ours.seconds, spark_shuffle(data, ours.events))
    if shutil.which("taskset") and len(cores := sorted(os.sched_getaffinity(0))) > 1:
        pinned = [["taskset", "-c", ",".join(map(str, cores[:n]))] for n in (1, 2)]
        two = ours if len(cores) == 2 else trajectories(data, before=pinned[1])
        one = trajectories(data, before=pinned[0])
        faster(f"{work} on two cores, beside one", two.seconds, one.seconds)


def exposure(folder):
    data = inputs.posts(folder, 85_000)
    with tempfile.TemporaryDirectory() as output:
        ours = measure(WAKELINE, "exposure", "--events", data / "events", "--output", output)
        print(ours.output, file=sys.stderr)
        run = load_run(output)
        silent = run.tables["exposure"].query("not active")[["user_id", "topic", "probability"]]
        silent = silent.merge(pd.read_parquet(data / "true_exposure"))
        assert roc_auc_score(silent.exposed, silent.probability) > 0.6
        theirs = measure(sys.executable, PEERS / "exposure.py", data / "events", f"{output}/peer")
        assert 0 < float(theirs.output.split()[-1]) < 0.5
    work = f"exposure, 85,000 users and {run.manifest['population']['events'] / 1e6:.0f} M posts"
    faster(f"{work}, beside the plain script", ours.seconds, theirs.seconds)
    memory(work, ours)
