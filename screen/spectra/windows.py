"""Absorption, emission and the peak within any window of wavenumbers."""

import numpy as np

from schemas.grid import BAND_OF_BIN, BIN_WIDTH, CENTRES, EDGES
from screen.spectra.binning import overlap_matrix
from screen.support.arrays import Array

# A line with less of the spectrum's intensity than this is a dark mode, or rounding.
_LEAST_PEAK_SHARE = 1e-5
# In cm⁻¹. Lines this close are one, as the two of a degenerate pair are.
_SAME_LINE = 0.5


class BinnedWindow:
    """The bins that a window touches, with the share of each that lies in it."""

    def __init__(self, low: float, high: float) -> None:
        self._limits = low, high
        self.shares = overlap_matrix(EDGES, np.array([low, high]))[:, 0].astype(np.float32)
        touched = np.flatnonzero(self.shares)
        self._bins = slice(touched[0], touched[-1] + 1)

    def absorption(self, shares: Array, totals: Array) -> Array:
        return self._inside(shares, totals).sum(axis=1)

    def peak(self, shares: Array, totals: Array) -> Array:
        """In cm⁻¹: the centre of gravity of the strongest bin and its two neighbours."""
        inside = self._inside(shares, totals)
        padded = np.pad(inside, ((0, 0), (1, 1)))
        strongest = inside.argmax(axis=1)
        before, top, after = np.take_along_axis(padded, strongest[:, None] + np.arange(3), 1).T
        offset = (after - before) / np.where(top > 0, before + top + after, np.nan)
        return (CENTRES[self._bins][strongest] + BIN_WIDTH * offset).clip(*self._limits)

    def _inside(self, shares: Array, totals: Array) -> Array:
        bins = self._bins
        return shares[:, bins] * totals[:, BAND_OF_BIN[bins]] * self.shares[bins]


def sum_of_lines(wavenumbers: Array, strengths: Array, low: float, high: float) -> Array:
    """For rows × lines."""
    return (strengths * ((low <= wavenumbers) & (wavenumbers < high))).sum(axis=1)


def strongest_line(wavenumbers: Array, intensities: Array, low: float, high: float) -> Array:
    """In cm⁻¹, for rows × ascending lines. NaN where the window has no bright line."""
    inside = intensities * ((low <= wavenumbers) & (wavenumbers < high))
    is_paired = np.abs(np.diff(wavenumbers, axis=1)) < _SAME_LINE
    inside[:, :-1] += inside[:, 1:] * is_paired * (inside[:, :-1] > 0)
    strongest = np.take_along_axis(wavenumbers, inside.argmax(axis=1)[:, None], 1)[:, 0]
    is_bright = inside.max(axis=1) > _LEAST_PEAK_SHARE * intensities.sum(axis=1)
    return np.where(is_bright, strongest, np.nan)
