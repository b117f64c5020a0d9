"""Reading with validation, against Spark's own read of the same events.

    python -m tests.benchmarks.reading [--events 10000000]

Both sides get the same parser options, produce the same typed columns and discard them. Spark is
handed the schema; Wakeline lists, finds the columns, validates and accounts for every record.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from wakeline.settings.input import InputSettings
from wakeline.sources.spark import read_files

TARGET = 1.5
OPTIONS = {
    "parquet": {},
    "csv": {"header": True, "escape": '"', "multiLine": True, "lineSep": "\n"},
    "json": {},
}


def make_events(spark, count):
    def drawn(salt, among):
        return F.pmod(F.xxhash64("id", F.lit(salt)), F.lit(among))

    words = (F.concat(F.lit("word"), drawn(salt, 5000)) for salt in range(3, 11))
    return spark.range(count, numPartitions=8).select(
        F.concat(F.lit("u"), drawn(0, max(count // 200, 1))).alias("user_id"),
        F.timestamp_seconds(1_500_000_000 + drawn(1, 10**8)).alias("timestamp"),
        F.array(*map(F.lit, ("post", "reply", "repost")))[drawn(2, 3).cast("int")].alias("label"),
        F.concat_ws(" ", *words).alias("text"),
    )


def fingerprint(events):
    return events.select(F.count("*"), F.bit_xor(F.xxhash64(*events.columns))).first()


def discard(events):
    events.write.format("noop").mode("overwrite").save()


def measure(spark, events, format, folder, repeats):
    """The median seconds of Spark's read and of Wakeline's, which take turns."""
    path, options, expected = str(folder / format), OPTIONS[format], fingerprint(events)
    events.write.options(**options).save(path, format)
    schema = events.schema

    def plain():
        discard(spark.read.options(**options).load(path, format, schema))

    def validated():
        reading = read_files(spark, InputSettings(events=[path]))
        discard(reading.events)
        counts = reading.account(expected[0], 0).counts
        assert counts["read"] == counts["accepted"] == expected[0]

    assert fingerprint(read_files(spark, InputSettings(events=[path])).events) == expected
    seconds = {plain: [], validated: []}
    for _ in range(repeats + 1):
        for read, times in seconds.items():
            began = time.perf_counter()
            read()
            times.append(time.perf_counter() - began)
    return [median(times[1:]) for times in seconds.values()]  # The first turn warms the JVM.


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--formats", nargs="+", choices=OPTIONS, default=list(OPTIONS))
    arguments = parser.parse_args()
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.memory", "4g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.log.level", "ERROR")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.python.sql.dataFrameDebugging.enabled", "false")
        .getOrCreate()
    )
    with_text = make_events(spark, arguments.events)
    print(f"{arguments.events:,} events; the target is at most {TARGET} times")
    print(f"{'format':8} {'columns':12} {'Spark':>8} {'Wakeline':>9} {'ratio':>6}")
    for columns, events in (("labels", with_text.drop("text")), ("labels, text", with_text)):
        for format in arguments.formats:
            with tempfile.TemporaryDirectory() as folder:
                plain, ours = measure(spark, events, format, Path(folder), arguments.repeats)
            print(f"{format:8} {columns:12} {plain:6.2f} s {ours:7.2f} s {ours / plain:6.2f}")
    spark.stop()


if __name__ == "__main__":
    main()
