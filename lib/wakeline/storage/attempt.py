"""Writing a run so that no crash, rerun or rival attempt can damage a complete one.

An attempt writes only inside its own staging folder, and moves the results into place when all
exist, the manifest last. It begins by deleting the staging folders of earlier attempts. One that
is still alive then has nothing to move, and stops at its next check.
"""

import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from wakeline.errors import WakelineError
from wakeline.progress import log
from wakeline.storage.files import Files
from wakeline.storage.layout import ATTEMPTS, LATEST, MANIFEST
from wakeline.storage.runs import FORMAT_VERSION, Manifest, advance_latest, read_manifest

_ALIVE = "_alive"
_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._=+-]{0,199}")


def checked_run_id(run_id: str | None) -> str:
    """The given id, or a new one from the time."""
    if run_id is None:
        return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"
    if not _RUN_ID.fullmatch(run_id) or run_id.upper() == LATEST:
        raise WakelineError(
            f"The run id {run_id!r} cannot name a run's folder. Start with a letter or digit, and "
            "use only those and . _ = + -"
        )
    return run_id


@dataclass
class Attempt:
    files: Files
    output: str
    run_id: str
    request: dict[str, Any]
    """What makes two runs the same: the job, its settings and its inputs, as JSON values."""

    def __post_init__(self) -> None:
        self.output = self.files.absolute(self.output).rstrip("/")
        self.folder = f"{self.output}/{self.run_id}"
        self.staging = f"{self.folder}/{ATTEMPTS}/{secrets.token_hex(8)}"

    def run(self, work: Callable[[Self], Manifest]) -> Manifest:
        """Do the work, which stages the results and describes them, unless the run is complete."""
        manifest = self._begin()
        if manifest is None:
            try:
                manifest = work(self)
                self._commit(manifest)
            except Exception:
                self.check()  # if this attempt was displaced, that is the cause
                raise
            finally:
                with suppress(Exception):  # the next attempt clears what is left
                    self._abandon()
        else:
            log.warning("Run %s is already complete; there is nothing to do.", self.run_id)
        if not advance_latest(self.files, self.output, manifest) and manifest["job"] != "simulate":
            log.warning("LATEST stays as it is: it names a later run.")
        return manifest

    def _begin(self) -> Manifest | None:
        """Claim the run, or return its manifest if it is already complete."""
        if manifest := self._completed():
            return manifest
        found = [entry.name for entry in self.files.children(self.folder)]
        if found and ATTEMPTS not in found:
            raise WakelineError(f"{self.folder} exists and is not a run. Use another --run-id.")
        if any(given["path"].startswith(f"{self.folder}/") for given in self.request["inputs"]):
            raise WakelineError(f"The input lies inside {self.folder}. Use another --run-id.")
        self.files.write(f"{self.staging}/{_ALIVE}", b"")
        for earlier in self.files.children(f"{self.folder}/{ATTEMPTS}"):
            if earlier.path != self.staging:
                # The mark goes first: a live attempt may still be adding files beside it.
                self.files.delete(f"{earlier.path}/{_ALIVE}")
                self.files.delete(earlier.path)
        # An earlier attempt may have finished just before it lost its staging folder.
        if manifest := self._completed():
            self._abandon()
            return manifest
        for leftover in self.files.children(self.folder):
            if leftover.name != ATTEMPTS:
                self.check()
                self.files.delete(leftover.path)
        return None

    def check(self) -> None:
        if not self.files.exists(f"{self.staging}/{_ALIVE}"):
            raise WakelineError(
                f"A newer attempt took over run {self.run_id}, so this one stopped."
            )

    def write_table(self, name: str, table: pa.Table) -> None:
        pq.write_table(table, sink := pa.BufferOutputStream())
        self.files.write(f"{self.staging}/{name}/part-00000.parquet", sink.getvalue().to_pybytes())

    def describe(self, **content: Any) -> Manifest:
        created = datetime.now(UTC).isoformat(timespec="microseconds")
        head = {"format": FORMAT_VERSION, "run_id": self.run_id, "created": created}
        return head | self.request | content

    def _commit(self, manifest: Manifest) -> None:
        text = json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False)
        self.files.write(f"{self.staging}/{MANIFEST}", text.encode())
        staged = {entry.name for entry in self.files.children(self.staging)}
        for name in [*sorted(staged - {_ALIVE, MANIFEST}), MANIFEST]:
            self.check()
            if not self.files.move(f"{self.staging}/{name}", f"{self.folder}/{name}"):
                raise OSError(f"Cannot move {name} into {self.folder}.")
        # Object stores have no empty folders, and this one marks the run as Wakeline's.
        self.files.write(f"{self.folder}/{ATTEMPTS}/_complete", b"")

    def _abandon(self) -> None:
        """Remove what is staged, and the run's folder too if it holds nothing else."""
        self.files.delete(self.staging)
        only_mark = [entry.name for entry in self.files.children(self.folder)] == [ATTEMPTS]
        if only_mark and not self.files.children(f"{self.folder}/{ATTEMPTS}"):
            self.files.delete(self.folder)

    def _completed(self) -> Manifest | None:
        manifest = read_manifest(self.files, self.folder)
        if manifest is None:
            return None
        if changed := [key for key, value in self.request.items() if manifest.get(key) != value]:
            raise WakelineError(
                f"Run {self.run_id} is already complete, but differs in its "
                f"{' and '.join(changed)}. It is kept as it is: use a new --run-id."
            )
        return manifest
