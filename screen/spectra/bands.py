"""Strengths and positions of the astronomical bands in binned spectra."""

import numpy as np

from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.grid import BAND_OF_BIN, CENTRES, EDGES
from screen.spectra.binning import overlap_matrix
from screen.spectra.cascade import emit_bins
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array

# Bins × bands: the share of each bin that lies in each window.
WINDOWS = np.hstack(
    [overlap_matrix(EDGES, 1e4 / np.array([red, blue])) for blue, red in BAND_WINDOWS_UM.values()]
).astype(np.float32)
_WINDOW_MOMENTS = np.hstack([WINDOWS, WINDOWS * CENTRES[:, None]]).astype(np.float32)
# Three decimal digits are far inside any model's error, and compress to half the size.
_DROPPED_BITS = 12
# Few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 2048


def band_columns(spectra: Spectra) -> dict[str, Array]:
    """Absorption (km/mol), emission (eV) and position (µm) of each band. NaN where unknown."""
    absorption, moment = np.empty((2, len(spectra), len(BAND_WINDOWS_UM)), np.float32)
    for first in range(0, len(spectra), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        absorption[rows], moment[rows] = np.hsplit(spectra.shares[rows] @ _WINDOW_MOMENTS, 2)
    # No window spans both bands of the grid.
    totals = spectra.totals[:, BAND_OF_BIN[WINDOWS.argmax(axis=0)]]
    absorption *= totals
    moment *= totals
    emission = emit_bins(spectra.shares, spectra.totals, spectra.emitters, onto=WINDOWS)
    unknown = np.where(spectra.absolute, 1, np.nan).astype(np.float32)[:, None]
    position = np.divide(1e4 * absorption, moment, out=moment * np.nan, where=moment > 0)
    quantities = {
        "absorption": _rounded(absorption) * unknown,
        "emission": _rounded(emission) * unknown,
        "position": position.round(3),
    }
    return {
        band_column(quantity, band): values[:, index]
        for quantity, values in quantities.items()
        for index, band in enumerate(BAND_WINDOWS_UM)
    }


def _rounded(values: Array) -> Array:
    bits = np.ascontiguousarray(values).view(np.uint32) + (1 << _DROPPED_BITS - 1)
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32)
