"""What every numba kernel shares: compile options and integer hashing."""

import os
import stat
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    compiled = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, compiled(cache=True))
    except RuntimeError:
        # Neither the install nor the home folder can be written to, as in many containers.
        numba.config.CACHE_DIR = _private_temporary_folder()  # type: ignore[attr-defined]
        return cast(Function, compiled(cache=bool(numba.config.CACHE_DIR)))  # type: ignore[attr-defined]


def _private_temporary_folder() -> str:
    """Empty unless it is this user's alone, because numba runs what it finds there."""
    try:
        folder = Path(tempfile.gettempdir(), f"pahscreen-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return ""
    facts = folder.lstat()
    is_private = facts.st_uid == os.getuid() and facts.st_mode == stat.S_IFDIR | 0o700
    return str(folder) if is_private and os.access(folder, os.W_OK) else ""


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel. Without a Python entry point of its own it compiles much sooner."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


@step
def mix(value: Any) -> Any:
    """SplitMix64's step: a bijection of 64-bit words in which every bit moves every other."""
    word = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


def table_size(n_entries: int) -> int:
    """Slots for an open-addressed hash table: a power of two, at most a quarter full."""
    return 1 << (4 * n_entries).bit_length()
