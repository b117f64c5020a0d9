"""A finished run, read back."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from wakeline.api.explanation import Explanation, explain
from wakeline.errors import WakelineError
from wakeline.lazy import LazyMapping
from wakeline.progress import log
from wakeline.results.manifest import Manifest, RunManifest
from wakeline.runner.similar import search
from wakeline.storage.files import LocalFiles
from wakeline.storage.layout import FIGURES, MODEL, REPORT
from wakeline.storage.runs import find_run, require_parts
from wakeline.storage.tables import LocalTables, read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wakeline.model import Model


class Run:
    """A run's folder. Tables, model and charts are read when first used."""

    def __init__(self, path: Path, manifest: RunManifest) -> None:
        self.path = path
        self._manifest = manifest
        self.manifest: dict[str, Any] = manifest.plain()
        self.report = path / REPORT
        self.tables: Mapping[str, pd.DataFrame] = LazyMapping(
            manifest.tables, lambda name: self._read(name).to_pandas()
        )

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}, tables={self.tables})"

    @cached_property
    def model(self) -> "Model":
        """What the run learned; its `trajectories` or `exposure` is None if that was not run."""
        from wakeline.storage.model_files import read_model

        if not self._manifest.trained:
            raise WakelineError(f"The {self._manifest.job} job saves no model of its own.")
        return read_model(LocalFiles(), str(self.path / MODEL))

    @cached_property
    def charts(self) -> "Mapping[str, Figure]":
        """The report's charts, as Matplotlib figures."""
        from wakeline.report.catalogue import charts

        if not isinstance(self._manifest, Manifest):
            return {}
        places = {name: name for name in self._manifest.tables}
        places |= {p.name: f"{FIGURES}/{p.name}" for p in (self.path / FIGURES).glob("*")}
        return charts(self._manifest, LazyMapping(places, lambda name: self._read(places[name])))

    def similar(self, user_ids: Iterable[object] | str, top: int = 100) -> pd.DataFrame:
        """The `top` other users who behave most like these: `user_id`, and `score` from 0 to 1.

        Its `attrs` hold the channels' `weights`, and the `precision` and `recall` that the search
        reaches on known accounts that it is not shown.
        """
        ids = {user_ids} if isinstance(user_ids, str) else set(map(str, user_ids))
        found = search(LocalTables(), str(self.path), self._manifest, list(ids), top)
        if missing := len(ids) - found.summary.known:
            log.warning("%s of the %s accounts have no cluster in this run.", missing, len(ids))
        frame = pa.table(found.tables["similar"]).to_pandas()
        frame.attrs = found.summary.plain()
        return frame

    def explain(self, user_id: object) -> Explanation:
        """The evidence for one user's cluster and exposure."""
        return explain(str(user_id), self._rows)

    def _rows(self, name: str, **equal: object) -> pd.DataFrame | None:
        """Reads only the matching rows, as a table may be far larger than memory."""
        if name not in self.tables:
            return None
        require_parts(LocalFiles(), str(self.path), self._manifest, name)
        rows = read_table(str(self.path / name), None, **equal)
        return rows.to_pandas() if len(rows) else None

    def _read(self, name: str) -> pa.Table:
        if name in self.tables:
            require_parts(LocalFiles(), str(self.path), self._manifest, name)
        return read_table(str(self.path / name))


def load_run(path: str | os.PathLike[str]) -> Run:
    """The run in a local folder, or the one that `LATEST` names in an output folder."""
    folder, manifest = find_run(LocalFiles(), str(Path(path).expanduser().absolute()))
    return Run(Path(folder), manifest)
