"""The jobs' Spark session. Whatever the user has configured wins over the defaults here."""

import gc
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import accumulate, chain
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits

from wakeline.backends.shipping import is_local
from wakeline.collector import without_collection
from wakeline.errors import WakelineError

_SMALL_BYTES = 40 * 2**20
_BRIEF_JVM = (
    # The optimising compiler would take a third of a small job's time, and not repay it.
    "-XX:TieredStopAtLevel=1",
    # Room for Spark's classes, which would otherwise be made by several full collections.
    "-XX:MetaspaceSize=256m",
)
DEFAULTS = {
    # Over TCP, a worker and the JVM that both send large batches can stall each other for good.
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",  # YARN's own is too long a path for a socket
    "spark.buffer.size": str(2**19),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",  # as from Spark 4 on, so that --where has one meaning
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",  # as Python writes them
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # Larger batches are no faster, and their bytes are not always limited.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "4096",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryoserializer.buffer.max": "1g",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
_LOCALLY = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.maxResultSize": "0",
    "spark.ui.enabled": "false",
    "spark.log.level": "OFF",
}


@contextmanager
def spark_session(
    job: str, brief: bool = False, modules: Sequence[str] = ()
) -> Iterator[SparkSession]:
    """`brief` says that the JVM will have little to do. `modules` are imported while it starts."""
    if brief:
        options = os.environ.get("SPARK_SUBMIT_OPTS", "")
        os.environ["SPARK_SUBMIT_OPTS"] = " ".join([*_BRIEF_JVM, options])
    with without_collection(), ThreadPoolExecutor(1) as background:
        # A failed import is left for the module's first use to report.
        for module in modules:
            background.submit(import_module, module)
        spark = _start(job)
    gc.freeze()  # The libraries are not searched for garbage again, not even at the exit.
    try:
        _use_all_cores(SparkConf())
        yield spark
    finally:
        with suppress(Py4JError, OSError):
            spark.stop()


def _start(job: str) -> SparkSession:
    _connect()
    given = SparkConf()
    local = is_local(given.get("spark.master", "local"))
    if local or "PYSPARK_PYTHON" not in os.environ:
        # Spark would take the first python3 on PATH, which need not have our packages.
        os.environ["PYSPARK_PYTHON"] = given.get("spark.pyspark.python") or sys.executable
    defaults = DEFAULTS | (_LOCALLY if local else {})
    if given.get("spark.app.name", "").endswith((".py", "pyspark-shell")):
        given.setAppName(f"wakeline {job}")
    for name, value in defaults.items():
        given.setIfMissing(name, value)
    try:
        return SparkSession.builder.config(conf=given).getOrCreate()
    except Exception as error:
        cause = getattr(error, "java_exception", None) or error
        raise WakelineError(f"Spark could not start: {str(cause).splitlines()[0]}") from None


def is_small(paths: Sequence[str]) -> bool:
    """Whether these are local files or folders of little size in all."""
    if not paths or not all(Path(path).exists() for path in paths):
        return False
    files = (file for path in map(Path, paths) for file in chain([path], path.rglob("*")))
    sizes = accumulate(file.stat().st_size for file in files if file.is_file())
    return all(size < _SMALL_BYTES for size in sizes)


def _connect() -> None:
    """Join spark-submit's JVM, or start one whose chatter stays off the terminal."""
    arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    wants_logs = any(word in arguments for word in ("--verbose", " -v ", "spark.log.level"))
    with tempfile.TemporaryFile("w+") as chatter:
        streams = {} if wants_logs else {"stdout": chatter, "stderr": chatter}
        try:
            SparkContext._ensure_initialized(gateway=launch_gateway(popen_kwargs=streams))
        except PySparkRuntimeError:
            chatter.seek(0)
            said = next((line.strip() for line in chatter if not line.startswith("WARN")), "")
            raise WakelineError(
                f"spark-submit did not start ({said}). Check its options, and that Java 17 or "
                "newer is installed, such as with `apt install default-jre-headless`."
            ) from None


def _use_all_cores(given: SparkConf) -> None:
    """spark-submit limits the driver to one thread, even where it has a machine to itself."""
    import pyarrow as pa
    from joblib import cpu_count

    in_cluster = given.get("spark.submit.deployMode") == "cluster"
    cores = int(given.get("spark.driver.cores") or (1 if in_cluster else cpu_count()))
    os.environ["OMP_NUM_THREADS"] = str(cores)
    threadpool_limits(cores)
    pa.set_cpu_count(cores)
