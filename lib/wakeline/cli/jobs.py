"""Handing a job to the runner, and showing what it found."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from wakeline.backends.shipping import is_local
from wakeline.backends.spark import SparkBackend, count_cores
from wakeline.cli.display import console, show_results, show_similar
from wakeline.runner.jobs import Jobs
from wakeline.settings import Settings, changed
from wakeline.sources.side_tables import listed_users
from wakeline.sources.spark.inputs import SparkFiles
from wakeline.storage.spark_tables import SparkTables

_DEMO_RETICENCE = 0.7
_DRIVER_BYTES = 16 * 2**20
"""So few packed users take less time on one core than Spark takes to hand them out."""


@contextmanager
def backend_for(spark: SparkSession, settings: Settings) -> Iterator[SparkBackend]:
    if not is_local(spark.sparkContext.master):
        yield SparkBackend(spark, count_cores(spark))
        return
    is_slow = settings.trajectories.matrix or settings.trajectories.engine == "hmmlearn"
    # Within spark.local.dir, which the JVM clears even if this process is killed.
    root = pyspark.SparkFiles.getRootDirectory()
    with TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as scratch:
        yield SparkBackend(spark, count_cores(spark), scratch, 0 if is_slow else _DRIVER_BYTES)


def do(
    job: str, backend: SparkBackend, settings: Settings, run_id: str, output: str = "", **more: Any
) -> None:
    jobs, source = Jobs(SparkTables(backend), output), SparkFiles(backend)
    if job == "inspect":
        from wakeline.cli.inspection import inspect

        found = inspect(backend, settings)
        if more.get("as_json"):
            print(json.dumps(found.summary()))
        else:
            console.print(found.page())
    elif job == "simulate":
        show_results(*jobs.simulate(backend.spread, run_id, settings))
    elif job == "demo":
        if "reticence" not in settings.simulate.model_fields_set:
            settings = changed(settings, {"simulate.reticence": _DEMO_RETICENCE})
        folder, simulated = jobs.simulate(backend.spread, f"{run_id}-data", settings)
        names = [name for name in ("events", "profiles") if name in simulated.tables]
        settings = changed(settings, {f"input.{name}": [f"{folder}/{name}"] for name in names})
        show_results(*jobs.train("run", source, run_id, settings))
    elif job == "similar":
        files = jobs.store.files
        known = listed_users(files, more["like"], settings.input, "--like").drop_null()
        folder, manifest = jobs.similar(more["run"], known.to_pylist(), more["top"], run_id)
        show_similar(folder, manifest, files.read(f"{folder}/similar/part-00000.parquet"))
    elif job == "score":
        show_results(*jobs.score(source, run_id, settings, str(more["model"])))
    else:
        show_results(*jobs.train(job, source, run_id, settings, more.get("previous")))
