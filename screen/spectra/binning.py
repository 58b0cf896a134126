"""Between line lists, binned intensities, and each band's shares and total."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from schemas.grid import BAND_OF_BIN, BANDS, EDGES
from screen.support.arrays import Array

# Wavenumbers (cm⁻¹) and intensities (km/mol) of every mode.
LineList = tuple[Array, Array]
# Stands for a row that has only bins, among rows that have lines.
NO_LINES: LineList = (np.empty(0, np.float32), np.empty(0, np.float32))


class LineTable(NamedTuple):
    """The line lists of the `rows` that have one number of modes, as rows × lines."""

    rows: Array
    wavenumbers: Array
    intensities: Array


def line_tables(
    rows: Array, n_lines: Array, wavenumbers: Array, intensities: Array
) -> Iterator[LineTable]:
    """From the lists of these `rows`, laid end to end."""
    starts = n_lines.cumsum(dtype=np.int64) - n_lines
    for count in np.unique(n_lines[n_lines > 0]):
        own = np.flatnonzero(n_lines == count)
        places = starts[own, None] + np.arange(count)
        yield LineTable(rows[own], wavenumbers[places], intensities[places])


def join_bands(shares: Array, totals: Array) -> Array:
    """Scale each band's shares by its total."""
    intensity = np.repeat(totals.astype(np.float32), np.bincount(BAND_OF_BIN), axis=1)
    intensity *= shares
    return intensity


def split_bands(intensity: Array) -> tuple[Array, Array]:
    """Shares and totals of each band. An empty band has no shares."""
    totals = np.stack([intensity[:, band].sum(axis=1) for band in BANDS], axis=1)
    inverse = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
    return join_bands(intensity, inverse), totals.astype(np.float32)


def bin_lines(wavenumbers: Array, intensities: Array, edges: Array = EDGES) -> Array:
    """Add each line to the bin that holds it, for one list or for each row of lists."""
    *rows, n_lines = np.shape(wavenumbers)
    n_rows = int(np.prod(rows))
    # One more bin at each end takes what lies outside.
    width = len(edges) + 1
    bins = np.searchsorted(edges, wavenumbers, "right").reshape(n_rows, n_lines)
    places = bins + width * np.arange(n_rows)[:, None]
    sums = np.bincount(places.ravel(), np.ravel(intensities), n_rows * width)
    return sums.reshape(*rows, width)[..., 1:-1]


def overlap_matrix(edges: Array, new_edges: Array) -> Array:
    """The share of each bin that lies in each new one: linear interpolation of the cumulative."""
    covered = (new_edges[None, :] - edges[:-1, None]) / np.diff(edges)[:, None]
    return np.diff(covered.clip(0, 1), axis=1)
