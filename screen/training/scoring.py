"""Errors of predicted spectra, measured on each reference's own bins."""

import numpy as np
import polars as pl

from schemas.grid import BAND_NAMES, EDGES
from screen.formats.references.table import References
from screen.spectra.distance import emd_of_cumulative
from screen.support.arrays import Array


def score(references: References, intensity: Array, absolute: Array) -> pl.DataFrame:
    """For each row and band: EMD in cm⁻¹ and in bins, and the relative error of the total.

    The prediction's cumulative intensity is interpolated onto the reference's edges, and both
    are normalised within the band. Values are null where either has nothing to compare.
    """
    cumulative = np.pad(intensity.astype(np.float64).cumsum(axis=1), ((0, 0), (1, 0)))
    both_absolute = absolute & references.frame["absolute"].to_numpy()
    columns: dict[str, Array] = {}
    for band in BAND_NAMES:
        emd, emd_bins, total_error = np.full((3, len(references)), np.nan)
        for row, (edges, values) in enumerate(references.band(band)):
            predicted = np.interp(edges, EDGES, cumulative[row])
            predicted = predicted[1:] - predicted[0]
            true = values.cumsum()
            if predicted[-1] > 0 and true[-1] > 0:
                pair = (predicted / predicted[-1], true / true[-1])
                emd[row] = emd_of_cumulative(*pair, np.diff(edges))
                emd_bins[row] = emd_of_cumulative(*pair, 1)
                if both_absolute[row]:
                    total_error[row] = abs(predicted[-1] / true[-1] - 1)
        columns |= {
            f"emd_{band}": emd,
            f"emd_bins_{band}": emd_bins,
            f"total_error_{band}": total_error,
        }
    return pl.DataFrame(columns).fill_nan(None)
