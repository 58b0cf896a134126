"""Choosing where torch runs."""

import torch

from schemas.errors import InputError


def choose_device(wanted: str) -> torch.device:
    """CUDA for "auto" where it exists, otherwise what was asked for."""
    if wanted not in ("auto", "cpu", "cuda"):
        raise InputError(f'device must be "auto", "cpu" or "cuda", not {wanted!r}')
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError("device cuda: torch finds no CUDA GPU here; use cpu or auto")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")
