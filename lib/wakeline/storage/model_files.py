"""A model as two files, with no pickle: `model.json`, and `arrays.npz` for its arrays."""

import hashlib
import io
import json
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from wakeline.errors import WakelineError
from wakeline.model import Model
from wakeline.storage.codec import decode, encode
from wakeline.storage.files import Files
from wakeline.storage.layout import MODEL_ARRAYS, MODEL_DESCRIPTION
from wakeline.storage.migration import migrated
from wakeline.storage.schema import FORMAT_VERSION


def write_model(files: Files, folder: str, model: Model) -> None:
    plain, arrays = encode(model)
    # `np.savez_compressed` takes over twice as long, for a file that is hardly smaller.
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)
    content = buffer.getvalue()
    description = {"format": FORMAT_VERSION, "sha256": _digest(plain, content), "model": plain}
    files.write(f"{folder}/{MODEL_ARRAYS}", content)
    files.write(f"{folder}/{MODEL_DESCRIPTION}", json.dumps(description).encode())


def read_model(files: Files, folder: str) -> Model:
    def damaged(reason: str) -> WakelineError:
        return WakelineError(f"The model in {folder} is damaged: {reason}. Restore it, or retrain.")

    try:
        description = json.loads(files.read(f"{folder}/{MODEL_DESCRIPTION}"))
        version = int(description["format"])
    except (OSError, ValueError, KeyError, TypeError):
        raise damaged(f"{MODEL_DESCRIPTION} cannot be read") from None
    if version > FORMAT_VERSION:
        raise WakelineError(
            f"The model in {folder} has format version {version}, newer than the {FORMAT_VERSION} "
            "that this Wakeline reads. Upgrade Wakeline."
        )
    if not files.exists(f"{folder}/{MODEL_ARRAYS}"):
        raise damaged(f"{MODEL_ARRAYS} is missing")
    content, plain = files.read(f"{folder}/{MODEL_ARRAYS}"), description.get("model")
    if _digest(plain, content) != description.get("sha256"):
        raise damaged("its files do not match their checksum")
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    return decode(migrated(plain, version), arrays)


def _digest(plain: Any, content: bytes) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode() + content).hexdigest()
