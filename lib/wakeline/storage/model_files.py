"""A model as two files, with no pickle: `model.json`, and `arrays.npz` for its arrays."""

import hashlib
import io
import json
from typing import Any

import numpy as np

from wakeline.errors import WakelineError
from wakeline.storage.files import Files

FORMAT_VERSION = 1
DESCRIPTION = "model.json"

_ARRAYS = "arrays.npz"
_ARRAY_KEY = "$array"


def write_model(files: Files, folder: str, state: dict[str, Any]) -> None:
    """`state` is nested dicts and lists of JSON values and NumPy arrays."""
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = value
        return {_ARRAY_KEY: name}

    plain = json.loads(json.dumps(state, default=set_aside))
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    content = buffer.getvalue()
    description = {"format": FORMAT_VERSION, "sha256": _digest(plain, content), "model": plain}
    files.write(f"{folder}/{_ARRAYS}", content)
    files.write(f"{folder}/{DESCRIPTION}", json.dumps(description).encode())


def read_model(files: Files, folder: str) -> dict[str, Any]:
    def damaged(reason: str) -> WakelineError:
        return WakelineError(f"The model in {folder} is damaged: {reason}. Restore it, or retrain.")

    try:
        description = json.loads(files.read(f"{folder}/{DESCRIPTION}"))
        version = int(description["format"])
    except (OSError, ValueError, KeyError, TypeError):
        raise damaged(f"{DESCRIPTION} cannot be read") from None
    if version > FORMAT_VERSION:
        raise WakelineError(
            f"The model in {folder} has format version {version}, newer than the {FORMAT_VERSION} "
            "that this Wakeline reads. Upgrade Wakeline."
        )
    if not files.exists(f"{folder}/{_ARRAYS}"):
        raise damaged(f"{_ARRAYS} is missing")
    content, plain = files.read(f"{folder}/{_ARRAYS}"), description.get("model")
    if _digest(plain, content) != description.get("sha256"):
        raise damaged("its files do not match their checksum")
    arrays = np.load(io.BytesIO(content), allow_pickle=False)

    def restore(entry: dict[str, Any]) -> Any:
        return arrays[entry[_ARRAY_KEY]] if entry.keys() == {_ARRAY_KEY} else entry

    return json.loads(json.dumps(plain), object_hook=restore)


def _digest(plain: Any, content: bytes) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode() + content).hexdigest()
