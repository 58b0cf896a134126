"""Distances between spectra. The earth mover's distance (EMD) is always in cm⁻¹.

It is the area between two cumulative spectra: how far, on average, intensity must move to turn
one into the other. The first two functions take NumPy arrays and torch tensors alike.
"""

from functools import partial
from typing import Any

import numpy as np

from schemas.grid import BIN_WIDTH
from screen.support.arrays import Array
from screen.support.kernels import kernel


def emd_of_cumulative(first: Any, second: Any, widths: Any) -> Any:
    """Between cumulative spectra along the last axis, whose steps have these widths in cm⁻¹."""
    return (abs(first - second) * widths).sum(-1)


def emd(first: Any, second: Any) -> Any:
    """Between rows × bins of one band of pahscreen's grid. Each row should sum to 1."""
    return emd_of_cumulative((first - second).cumsum(-1), 0, BIN_WIDTH)


def distances_from(target: Array, spectra: Array, wavenumbers: Array, metric: str) -> Array:
    """The EMD, or one minus the cosine, from one spectrum to each of rows × wavenumbers.

    Spectra may be on any scale. An empty one is infinitely far away.
    """
    distances = np.empty(len(spectra), np.float32)
    steps = np.diff(wavenumbers).astype(np.float32)
    _measure(spectra, target.astype(np.float32), steps, metric == "emd", distances)
    return distances


# A search reads millions of rows, so this makes one pass over each, with no temporary arrays.
@partial(kernel, fastmath={"reassoc", "contract"})
def _measure(spectra: Array, target: Array, steps: Array, is_emd: bool, distances: Array) -> None:
    cumulative = np.cumsum(target) / target.sum()
    target_norm = np.sqrt((target * target).sum())
    values = np.empty(len(target), np.float32)
    for row in range(len(spectra)):
        for index in range(len(values)):
            values[index] = spectra[row, index]
        total = overlap = square = np.float32(0)
        for index in range(len(values)):
            total += values[index]
            overlap += values[index] * target[index]
            square += values[index] * values[index]
        distance = running = np.float32(0)
        if is_emd:
            scale = np.float32(1) / total
            for index in range(len(steps)):
                running += values[index]
                distance += abs(running * scale - cumulative[index]) * steps[index]
        else:
            distance = max(np.float32(1 - overlap / (np.sqrt(square) * target_norm)), np.float32(0))
        distances[row] = distance if total > 0 else np.inf
