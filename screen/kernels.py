"""What every numba kernel shares: compile options and integer hashing."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def step(function: _Function) -> _Function:
    """A part of a kernel. Without a Python entry point of its own it compiles much sooner."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(error_model="numpy", **options)(function))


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
