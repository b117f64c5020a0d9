"""This virtual environment as an archive that Spark unpacks beside each executor."""

import hashlib
import sys
import sysconfig
import tarfile
from pathlib import Path

from wakeline.cli.commands import fail

PYTHON = "./environment/bin/python"

# Spark brings its own PySpark, and Wakeline travels as a zip.
_NEVER = ("pyspark", "pip", "wakeline", "_wakeline", "_editable_impl_wakeline", "__editable__")
_DRIVER_ONLY = ("torch", "nvidia", "triton", "matplotlib")


def archive(with_driver: bool) -> str:
    """The `--archives` entry. The archive is kept in the environment until its packages change."""
    root, packages = Path(sys.prefix), Path(sysconfig.get_path("purelib"))
    if sys.prefix == sys.base_prefix:
        fail("--ship-environment needs Wakeline installed in a virtual environment (venv).")
    embeds = (packages / "sentence_transformers").exists()
    left_out = _NEVER if with_driver or embeds else _NEVER + _DRIVER_ONLY
    names = sorted(p.name for p in packages.iterdir() if not p.name.startswith(left_out))
    version = hashlib.sha256(" ".join(names).encode()).hexdigest()[:12]
    target = root / f"wakeline-environment-{version}.tar.gz"
    if not target.exists():
        print("Packing the Python environment, once ...", file=sys.stderr)
        draft = target.with_suffix(".partial")
        with tarfile.open(draft, "w:gz", compresslevel=1) as packed:
            packed.add(root / "pyvenv.cfg", "pyvenv.cfg")
            link = tarfile.TarInfo("bin/python")
            link.type, link.linkname = tarfile.SYMTYPE, str(Path(sys.executable).resolve())
            packed.addfile(link)
            for name in names:
                packed.add(packages / name, packages.relative_to(root) / name)
        draft.replace(target)
    return f"{target}#environment"
