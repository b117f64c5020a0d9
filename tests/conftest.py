import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.memory", "2g")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .config("spark.ui.enabled", "false")
        .config("spark.python.sql.dataFrameDebugging.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A small population on disk, and the run that it gives in this process."""
    import wakeline
    from tests import runs

    folder, tables = tmp_path_factory.mktemp("small"), runs.simulated()
    settings = runs.QUICK | runs.written(tables, folder / "data")
    run = wakeline.analyse(*runs.frames(tables), output=folder / "out", settings=runs.QUICK)
    return SimpleNamespace(tables=tables, settings=settings, run=run)


@pytest.fixture(autouse=True, scope="module")
def _no_stray_processes():
    """A failed test must not leave its driver or its cluster running."""
    from tests import runs

    yield
    while runs.LAUNCHED:
        runs.kill_family(runs.LAUNCHED.pop())
