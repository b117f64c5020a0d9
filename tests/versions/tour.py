"""python -m tests.versions.tour DATA OUTPUT: every kind of job, and the DataFrame API."""

import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

from pyspark.sql import SparkSession

from tests import runs
from wakeline import ExposureEstimator, TrajectoryClusterer
from wakeline.cli import launch, session


def wakeline(*arguments):
    sys.argv = ["wakeline", *map(str, arguments)]
    try:
        launch.main()
    except SystemExit as end:
        if end.code:
            raise


def main(data, output):
    # One JVM and one set of Python workers serve all the jobs, which saves most of their time.
    session._connect, SparkSession.stop = cache(session._connect), lambda _: None

    def job(name, run_id, *options):
        wakeline("--master=local[2]", name, f"--output={output}", f"--run-id={run_id}", *options)

    def given(kind):
        return f"--events={data}/{kind}/events", f"--profiles={data}/{kind}/profiles"

    job("run", "parquet", *given("parquet"), "--set=exposure.sample=40")
    # From here on the workers keep the users, as they do in a large job.
    SparkSession.active().conf.set("spark.wakeline.partitions", 2)
    quick, before = runs.options(runs.QUICK), f"{output}/parquet"
    job("run", "csv", *given("csv"), *quick, f"--previous={before}", "--where=label <> 'quote'")
    job("score", "scored", *given("parquet"), f"--model={before}", "--until=2025-12-01")
    job("trajectories", "reddit", f"--events={data}/reddit", "--source=reddit")
    wakeline("export", before, f"--to={output}/exported", "--format=dta")
    with (output / "inspected.json").open("w") as page, redirect_stdout(page):
        wakeline("inspect", "--json", f"--events={data}/stackexchange", "--source=stackexchange")

    spark = SparkSession.active()
    # The default before Spark 4.2, which a user's own session may have.
    spark.conf.set("spark.sql.execution.arrow.pyspark.enabled", "false")
    events, profiles = (spark.read.parquet(f"{data}/parquet/{n}") for n in ("events", "profiles"))
    tables = TrajectoryClusterer().fit(events).tables_
    tables["exposure"] = ExposureEstimator.load(before).predict(events, profiles)
    for name, frame in tables.items():
        frame.write.parquet(f"{output}/frames/{name}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
