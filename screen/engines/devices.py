"""Choosing where torch runs, and in how many threads."""

import contextlib
from collections.abc import Iterator
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from schemas.errors import InputError

# Finding the libraries' thread pools is slow.
_thread_pools = cache(ThreadpoolController)


def choose_device(wanted: str) -> torch.device:
    """CUDA for "auto" where it exists, otherwise what was asked for."""
    if wanted not in ("auto", "cpu", "cuda"):
        raise InputError(f'device must be "auto", "cpu" or "cuda", not {wanted!r}')
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError("device cuda: torch finds no CUDA GPU here; use cpu or auto")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """On matrices this small, NumPy's and torch's thread pools only wait for each other."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(n_threads)
