"""Strengths and positions of the astronomical bands in binned spectra."""

import numpy as np

from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.grid import CENTRES, EDGES
from screen.emission.cascade import emit_bins
from screen.spectra import Array, overlap_matrix

# Bins × bands: the share of each bin that lies in each window.
WINDOWS = np.hstack(
    [overlap_matrix(EDGES, 1e4 / np.array([red, blue])) for blue, red in BAND_WINDOWS_UM.values()]
).astype(np.float32)
_WINDOW_MOMENTS = np.hstack([WINDOWS, WINDOWS * CENTRES[:, None]]).astype(np.float32)
# Three decimal digits are far inside any model's error, and compress to half the size.
_DROPPED_BITS = 12


def band_columns(
    intensity: Array, absolute: Array, n_carbon: Array, n_hydrogen: Array
) -> dict[str, Array]:
    """Absorption (km/mol), emission (eV) and position (µm) of each band. NaN where unknown."""
    absorption, moment = np.hsplit(intensity @ _WINDOW_MOMENTS, 2)
    unknown = np.where(absolute, 1, np.nan).astype(np.float32)[:, None]
    position = np.divide(1e4 * absorption, moment, out=moment * np.nan, where=moment > 0)
    quantities = {
        "absorption": _rounded(absorption) * unknown,
        "emission": _rounded(emit_bins(intensity, n_carbon, n_hydrogen) @ WINDOWS) * unknown,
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
