"""A small simulated data set, and ways to run jobs on it and compare their results."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pyspark

import wakeline
from wakeline.settings import load_settings
from wakeline.simulate import simulate

ROOT = Path(__file__).parents[1]
WAKELINE = Path(sys.executable).with_name("wakeline")
SPARK_HOME = Path(pyspark.__file__).parent
SMALL = {"simulate.users": 240, "simulate.groups": 3, "simulate.topics": 12}
# The networks take most of a small job's time, so tests of anything else go without.
QUICK = {"exposure.sample": 40, "exposure.estimator": "linear"}
# A JVM that lives for seconds is faster without its optimising compiler.
BRIEF_JVM = ["--driver-java-options", "-XX:TieredStopAtLevel=1"]
LAUNCHED = []


def simulated(seed=0, **settings):
    chosen = SMALL | {f"simulate.{name}": value for name, value in settings.items()}
    return simulate(load_settings(chosen).simulate, seed)


def frames(tables):
    return tables["events"].to_pandas(), tables["profiles"].to_pandas()


def written(tables, folder):
    """The tables as Parquet files, and the settings that name them."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("events", "profiles"):
        pq.write_table(tables[name], folder / f"{name}.parquet")
    return {f"input.{name}": [str(folder / f"{name}.parquet")] for name in ("events", "profiles")}


def options(settings):
    return [
        f"--{key.removeprefix('input.')}={value[0]}"
        if isinstance(value, list)
        else f"--set={key}={value}"
        for key, value in settings.items()
    ]


def launch(*command, **environment):
    process = subprocess.Popen(
        [str(word) for word in command],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    LAUNCHED.append(process)
    return process


def finish(process, status=0):
    output, _ = process.communicate(timeout=400)
    assert process.returncode == status, output
    return output


def wait_for(process, text):
    seen = []
    for line in process.stdout:
        seen.append(line)
        if text in line:
            return "".join(seen)
    raise AssertionError(f"{text!r} never came:\n{''.join(seen)}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill_family(process):
    if process.poll() is not None:
        return
    with suppress(psutil.NoSuchProcess):
        for member in [parent := psutil.Process(process.pid), *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def assert_same_table(found, expected):
    keys = [name for name in ("user_id", "topic", "cluster") if name in expected]
    found, expected = (t.sort_values(keys).reset_index(drop=True) for t in (found, expected))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=2e-6)


def assert_same_results(found, expected, tables=("users", "trajectories", "clusters", "exposure")):
    for name in tables:
        assert_same_table(*(wakeline.load_run(run).tables[name] for run in (found, expected)))
