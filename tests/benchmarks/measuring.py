"""Timing calls and whole processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

_SECONDS_BETWEEN_LOOKS = 1.0
_THROUGH_PANDAS = """
import sys, pandas, wakeline
job, events, output = sys.argv[1:]
wakeline.analyse(pandas.read_parquet(events), output=output, job=job)
"""
MISSED = []


@dataclass
class Measured:
    seconds: float
    total_gb: float
    """The peak over all its processes together, shared pages counted once."""
    driver_gb: float
    """The peak of the first process alone."""
    output: str


def best_of(repeats, call, clock=time.perf_counter):
    """The shortest time of several calls, and the last result."""
    times = []
    for _ in range(repeats):
        began = clock()
        result = call()
        times.append(clock() - began)
    return min(times), result


def measure(*command, **options):
    total = driver = 0
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                first = psutil.Process(process.pid)
                used = [p.memory_full_info().pss for p in (first, *first.children(recursive=True))]
                total, driver = max(total, sum(used)), max(driver, used[0])
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_LOOKS)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    assert process.returncode == 0, output
    return Measured(seconds, total / 1e9, driver / 1e9, output)


def measure_analyse(job, events, output):
    return measure(sys.executable, "-c", _THROUGH_PANDAS, job, events, output)


def judged(work, value, at_least=None, at_most=None):
    """A cell that says whether the target, if there is one, was met. Misses go to `MISSED`."""
    if at_least is None and at_most is None:
        return ""
    is_met = value >= at_least if at_most is None else value <= at_most
    target = f"at least {at_least:.3g}" if at_most is None else f"at most {at_most:.3g}"
    if not is_met:
        MISSED.append(f"{work}: {value:.3g}, where the target is {target}")
    return f"{target}: {'met' if is_met else 'MISSED'}"


def faster(work, ours, theirs, at_least=None):
    verdict = judged(work, ratio := theirs / ours, at_least=at_least)
    show(work, f"{ours:,.1f} s", f"{theirs:,.1f} s", f"{ratio:,.1f} times as fast", verdict)


def costs(work, ours, theirs, at_most=None):
    verdict = judged(work, ratio := ours / theirs, at_most=at_most)
    show(work, f"{ours:,.2f} s", f"{theirs:,.2f} s", f"{ratio:,.2f} times the time", verdict)


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
