"""Files of one format, and a look at their first bytes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from wakeline.backends.spark_errors import explained
from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources import matching, partitions
from wakeline.sources.matching import Path
from wakeline.sources.sniffing import shown
from wakeline.sources.spark.frame_layout import FrameLayout
from wakeline.storage.files import Entry, Files
from wakeline.storage.hadoop import escaped

_CODECS = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd"}
_PLAIN_FILES = "org.apache.hadoop.fs.RawLocalFileSystem"
_HADOOP_CODECS = ("deflate", "lz4", "snappy")
_BLOCK_BYTES = {"gzip": 2**16, "zstd": 2**18, "bz2": 2**21}
"""How far each decompressor may have to read beyond what it returns."""
_FILES_AT_ONCE = 32

_Seen = TypeVar("_Seen")


@dataclass(frozen=True)
class FileSet:
    spark: SparkSession
    storage: Files
    files: Sequence[Entry]
    settings: InputSettings
    base: str = ""
    """The folder above the files' partition folders."""
    of_profiles: bool = False
    trained: Mapping[str, str] = field(default_factory=dict)
    """The columns that a model was trained with."""

    @property
    def origin(self) -> str:
        first, others = shown(self.files[0].path), len(self.files) - 1
        return f"{first} and {others:,} more" if others else first

    def load(self, format: str, schema: StructType | None = None, **options: Any) -> DataFrame:
        options |= {"basePath": self.base} if self.base else {}
        if any(":" in file.name for file in self.files):
            # Hadoop's usual local file system fails to name the checksum file of such a file.
            options |= {"fs.file.impl": _PLAIN_FILES, "fs.file.impl.disable.cache": True}
        reader = self.spark.read.options(**options).options(**self.settings.options)
        return reader.load([escaped(file.path) for file in self.files], format, schema)

    def layout(self, frame: DataFrame, **more: Any) -> FrameLayout:
        lines = (lambda: self.load("text")) if self.settings.encoding == "utf-8" else None
        size = sum(file.size for file in self.files)
        return FrameLayout.of(frame, self.origin, stored_bytes=size, lines=lines, **more)

    def has_columns(self, paths: Sequence[Path]) -> bool:
        """Whether these, with the partition folders, have the columns that every record needs."""
        paths = [*paths, *((key,) for key in partitions.split_base(self.files[0].path)[1])]
        needed = {c: matching.names_for(c, self.settings) for c in ("user_id", "timestamp")}
        if self.of_profiles:
            needed = {"profile_user_id": matching.profile_user_names(self.settings)}
        return all(matching.find([*n, self.trained.get(c, "")], paths) for c, n in needed.items())

    def head(self, file: Entry, size: int) -> bytes:
        """The first bytes, decompressed."""
        ending = file.name.rpartition(".")[2].lower()
        with explained(f"Cannot read {shown(file.path)}"):
            if ending in _HADOOP_CODECS:  # Only Hadoop knows how it frames these.
                lines = self.spark.read.text(escaped(file.path)).limit(size // 16)
                return "".join(f"{line}\n" for (line,) in lines.collect()).encode()[:size]
            if (codec := _CODECS.get(ending)) is None:
                return self.storage.read(file.path, size)
            start = self.storage.read(file.path, size + _BLOCK_BYTES[codec])
            try:
                return pa.input_stream(pa.py_buffer(start), codec).read(size)
            except OSError as error:
                if "too much memory" in str(error):
                    raise WakelineError(
                        f"{shown(file.path)} was compressed with a window that Spark cannot open. "
                        "Recompress it: zstd -dc --long=31 OLD.zst | zstd -o NEW.zst"
                    ) from None
                raise


def look_at(files: Sequence[Entry], look: Callable[[Entry], _Seen]) -> dict[Entry, _Seen]:
    """Many at once, as a read mostly waits: for a remote store, and 40 ms for Py4J's socket."""
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        return dict(zip(files, pool.map(look, files), strict=True))


def spread(files: Sequence[Entry], count: int) -> list[Entry]:
    """At most `count` of the files, evenly spaced."""
    return list(files[:: -(-len(files) // count)])
