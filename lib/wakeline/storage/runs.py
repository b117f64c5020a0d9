"""Finding complete runs in an output folder, and keeping `LATEST` on the right one."""

import json
import secrets
from datetime import datetime
from typing import Any

from wakeline.errors import WakelineError
from wakeline.storage.files import Files
from wakeline.storage.layout import LATEST, MANIFEST, MODEL
from wakeline.storage.model_files import DESCRIPTION

FORMAT_VERSION = 1

Manifest = dict[str, Any]


def read_manifest(files: Files, run: str) -> Manifest | None:
    """None unless the run is complete: its manifest is written last, and must be whole."""
    if not files.exists(f"{run}/{MANIFEST}"):
        return None
    try:
        manifest = json.loads(files.read(f"{run}/{MANIFEST}"))
    except ValueError:
        return None
    if not isinstance(manifest, dict) or "run_id" not in manifest or "format" not in manifest:
        return None
    if manifest["format"] > FORMAT_VERSION:
        raise WakelineError(f"{run} was written by a newer Wakeline. Upgrade Wakeline to read it.")
    return manifest


def find_run(files: Files, path: str) -> tuple[str, Manifest]:
    """The run at `path`, or the one that `LATEST` names there."""
    for run in (path, f"{path}/{_latest_id(files, path)}"):
        if manifest := read_manifest(files, run):
            return run, manifest
    raise WakelineError(f"{path} is neither a complete run nor an output folder that has one.")


def find_trained_run(files: Files, path: str, other_than: str = "") -> tuple[str, Manifest]:
    """The run at `path`, or of the runs in it the newest that trained a model, backfills aside."""
    folders = [path] if files.exists(f"{path}/{MANIFEST}") else _subfolders(files, path)
    runs = [(run, read_manifest(files, run)) for run in folders if run != other_than]
    trained = [(run, found) for run, found in runs if found and found["trained"]]
    newest = None
    for run in sorted(trained, key=lambda run: run[1]["created"]):
        if newest is None or _supersedes(run[1], newest[1]):
            newest = run
    if newest is None:
        raise WakelineError(f"{path} holds no complete run that trained a model.")
    return newest


def find_model(files: Files, path: str) -> str:
    """The model at `path`, which may also be a run folder or an output folder."""
    if files.exists(f"{path}/{DESCRIPTION}"):
        return path
    return f"{find_trained_run(files, path)[0]}/{MODEL}"


def advance_latest(files: Files, output: str, manifest: Manifest) -> bool:
    """Point `LATEST` at this run unless it names a later one. Says whether it points here now."""
    latest = _latest_id(files, output)
    if latest == manifest["run_id"]:
        return True
    current = read_manifest(files, f"{output}/{latest}") if latest else None
    if current and not _supersedes(manifest, current):
        return False
    content, draft = f"{manifest['run_id']}\n".encode(), f"{output}/.{secrets.token_hex(8)}.latest"
    files.write(draft, content)
    # Stores that will not rename onto a file, as object stores, replace one in a single request.
    if not files.move(draft, f"{output}/{LATEST}"):
        files.write(f"{output}/{LATEST}", content)
        files.delete(draft)
    return True


def _latest_id(files: Files, output: str) -> str:
    path = f"{output}/{LATEST}"
    return files.read(path).decode(errors="replace").strip() if files.exists(path) else ""


def _subfolders(files: Files, path: str) -> list[str]:
    return [entry.path for entry in files.children(path) if entry.is_folder]


def _supersedes(run: Manifest, other: Manifest) -> bool:
    """A backfill, whose `--until` lies before where the other run's window ends, never does."""
    if "window" not in run or "window" not in other:
        return "window" not in other
    end, other_end = (datetime.fromisoformat(m["window"]["end"]) for m in (run, other))
    if run["window"]["until"] and end < other_end:
        return False
    return run["created"] >= other["created"] or bool(other["window"]["until"] and other_end < end)
