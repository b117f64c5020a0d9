"""A run's large tables, written and read by Spark's executors."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions as F

from wakeline.backends.blocks import Blocks, Rows
from wakeline.backends.local import LocalBlocks
from wakeline.backends.shipping import is_local
from wakeline.backends.spark import SparkBackend
from wakeline.errors import WakelineError
from wakeline.storage.files import LocalFiles
from wakeline.storage.hadoop import HadoopFiles, escaped
from wakeline.storage.tables import LocalTables, write_parts, write_table

_PROBES_A_CORE = 4


class SparkTables:
    def __init__(self, backend: SparkBackend) -> None:
        self.backend, self.files = backend, HadoopFiles(backend.spark)

    def require_shared(self, folder: str) -> None:
        """An executor would write a `file:` path to its own disk, and report success."""
        context = self.backend.spark.sparkContext
        if is_local(context.master) or not folder.startswith("file:"):
            return
        probes = [Path(folder.removeprefix("file:"))] * (_PROBES_A_CORE * self.backend.cores)
        if not all(context.parallelize(probes, len(probes)).map(Path.exists).collect()):
            raise WakelineError(
                "--output is on the driver's own disk, which the executors cannot see. Use a "
                "folder that every node has mounted, or a URI such as hdfs:// or s3a://."
            )

    def write(self, folder: str, rows: Rows) -> None:
        """Where Python can reach the folder it writes the files, far faster than the JVM."""
        path = folder.removeprefix("file:")
        is_here = self.backend.scratch and path != folder
        if isinstance(rows.blocks, LocalBlocks):
            LocalTables(LocalFiles() if is_here else self.files).write(path, rows)
        elif is_here:
            written = rows.blocks.map_tasks(partial(_write_own, folder=path, schema=rows.schema))
            self.backend.frame(Rows(written, rows.schema)).collect()
            if not Path(path).exists():
                write_table(LocalFiles(), path, rows.schema.empty_table())
        else:
            self.backend.frame(rows).write.parquet(folder)

    def read(self, folder: str, columns: list[str]) -> Blocks:
        return self.backend.blocks(self.backend.spark.read.parquet(escaped(folder)).select(columns))

    def outer_join(self, folder: str, renamed: Mapping[str, str], rows: Rows) -> Blocks:
        columns = [F.col(name).alias(new) for name, new in renamed.items()]
        stored = self.backend.spark.read.parquet(escaped(folder)).select("user_id", *columns)
        return self.backend.outer_join(rows, stored)


def _write_own(
    batches: Iterable[pa.RecordBatch], folder: str, schema: pa.Schema
) -> list[pa.RecordBatch]:
    """The files are named after the task, so one that is run again replaces its own."""
    context = TaskContext.get()
    assert context is not None
    rows = Rows(LocalBlocks(lambda: batches), schema)
    write_parts(LocalFiles(), folder, rows, f"{context.partitionId():05d}-")
    return []
