"""Files of one format, and a look at their first bytes."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources.sniffing import shown
from wakeline.sources.spark.listing import escaped
from wakeline.sources.spark.records import explained
from wakeline.storage.files import Entry


class Peeker:
    """Reads on the driver, with the codecs and credentials that Spark's own readers use."""

    def __init__(self, spark: SparkSession) -> None:
        self._jvm: Any = spark._jvm
        self._path = getattr(self._jvm, "org.apache.hadoop.fs.Path")
        self._codecs = getattr(self._jvm, "org.apache.spark.sql.execution.datasources.CodecStreams")
        self._configuration = spark._jsparkSession.sessionState().newHadoopConf()

    def head(self, file: str, size: int) -> bytes:
        """The first bytes, decompressed."""
        with explained(f"Cannot read {shown(file)}"):
            try:
                opened = self._codecs.createInputStream(self._configuration, self._path(file))
                with closing(opened) as stream:
                    return bytes(stream.readNBytes(size))
            except Py4JJavaError as error:
                if "too much memory" in error.java_exception.toString():
                    raise WakelineError(
                        f"{shown(file)} was compressed with a window that Spark cannot open. "
                        "Recompress it: zstd -dc --long=31 OLD.zst | zstd -o NEW.zst"
                    ) from None
                raise

    def parquet_schema(self, file: str) -> str:
        source = getattr(self._jvm, "org.apache.parquet.hadoop.util.HadoopInputFile")
        reader = getattr(self._jvm, "org.apache.parquet.hadoop.ParquetFileReader")
        with closing(reader.open(source.fromPath(self._path(file), self._configuration))) as opened:
            return opened.getFileMetaData().getSchema().toString()


@dataclass(frozen=True)
class Batch:
    spark: SparkSession
    peeker: Peeker
    files: Sequence[Entry]
    settings: InputSettings
    base: str = ""
    """The folder above the files' partition folders."""
    of_profiles: bool = False

    @property
    def origin(self) -> str:
        first, others = shown(self.files[0].path), len(self.files) - 1
        return f"{first} and {others:,} more" if others else first

    def load(self, format: str, schema: StructType | None = None, **options: Any) -> DataFrame:
        options |= {"basePath": self.base} if self.base else {}
        reader = self.spark.read.options(**options).options(**self.settings.options)
        return reader.load([escaped(file.path) for file in self.files], format, schema)

    def lines(self) -> DataFrame | None:
        """The undecoded lines, if they should be UTF-8."""
        return self.load("text") if self.settings.encoding == "utf-8" else None


def spread(files: Sequence[Entry], count: int) -> list[Entry]:
    """At most `count` of the files, evenly spaced."""
    return list(files[:: -(-len(files) // count)])
