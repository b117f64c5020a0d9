"""Numba compilation, cached on disk where that is possible."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call. A closure is specialised to the values it holds."""
    # One cache file per specialisation: workers that share a file can overwrite each other.
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    function.__qualname__ += "".join(f"_{value}" for value in held)
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    # From a zip, Numba accepts a cache folder that it cannot write and fails at the first call.
    if Path(inspect.getfile(function)).is_file():
        with suppress(RuntimeError):
            kernel.enable_caching()
    return kernel
