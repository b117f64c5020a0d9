"""From an outcome to the files of a run."""

import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata

import pyarrow as pa

import wakeline
from wakeline.collector import without_collection
from wakeline.progress import current_watcher, stage
from wakeline.results.manifest import Manifest
from wakeline.runner.outcome import Outcome
from wakeline.storage.attempt import Attempt
from wakeline.storage.layout import FIGURES, MODEL, REPORT
from wakeline.storage.model_files import write_model
from wakeline.storage.tables import Tables, write_table

_LIBRARIES = ("pyspark", "numpy", "numba", "pandas", "pyarrow", "scikit-learn", "scipy", "torch")


def publish(attempt: Attempt, outcome: Outcome, store: Tables) -> Manifest:
    """Stage the results, and return the manifest."""
    with without_collection():
        from wakeline.report.page import render

    findings, trained = outcome.findings, attempt.request.job != "score"
    files, staging, timings = attempt.files, attempt.staging, current_watcher().timings
    small = {n: table for n, table in findings.tables.items() if isinstance(table, pa.Table)}
    large = {n: table for n, table in findings.tables.items() if n not in small}
    manifest = attempt.describe(
        Manifest,
        findings.summary,
        trained=trained,
        tables=sorted(findings.tables),
        versions=_versions(),
        timings=timings,
    )
    with stage("Writing the tables and the report"), ThreadPoolExecutor(1) as workers:
        writing = [workers.submit(store.write, f"{staging}/{n}", rows) for n, rows in large.items()]
        report = render(manifest, findings.figures | small)
        for name, content in (findings.files | {REPORT: report}).items():
            files.write(f"{staging}/{name}", content)
        figures = {f"{FIGURES}/{name}": table for name, table in findings.figures.items()}
        for name, table in (small | figures).items():
            write_table(files, f"{staging}/{name}", table)
        if trained:
            write_model(files, f"{staging}/{MODEL}", outcome.model)
        for write in writing:
            write.result()
    return manifest.model_copy(update={"timings": timings})


def _versions() -> dict[str, str]:
    """spark-submit puts its own PySpark ahead of the installed one, so ask what was imported."""
    versions = {"wakeline": wakeline.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        module = sys.modules.get("sklearn" if name == "scikit-learn" else name)
        with suppress(metadata.PackageNotFoundError):
            versions[name] = str(module.__version__) if module else metadata.version(name)
    return versions
