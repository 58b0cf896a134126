"""The molecules that a fit mixes, with their emission on a fine grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.grid import EDGES
from schemas.limits import CHARGES
from screen.spectra.anharmonicity import STRETCH_RANGE
from screen.spectra.binning import LineTable, bin_lines, overlap_matrix
from screen.spectra.cascade import Emitters, emit_bins, emit_lines
from screen.spectra.fields import Field
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array

# In cm⁻¹. After the fine steps, one more column has all the aromatic C–H stretches.
FINE_STEP = 2.5
FINE_EDGES = np.arange(450.0, 1751.0, FINE_STEP)
FINE_CENTRES = FINE_EDGES[:-1] + FINE_STEP / 2
# The C–H bends out of the plane lie between the first two, and the C–C bands between the others.
_REGION_EDGES = (670.0, 950.0, 1100.0, 1700.0)
_LEAST_SPREAD = 0.002
COUNTS = ("charge", "n_carbon", "n_hydrogen", "n_nitrogen", "n_oxygen")


@dataclass(frozen=True)
class Library:
    """`table` has `molecule_id`, `formula`, `smiles` and COUNTS for each row.

    `emitted` has an array for each field: rows × columns, as shares of the row's whole emission.
    """

    name: str
    table: pl.DataFrame
    emitted: Sequence[Array]
    # How many rows these were chosen from.
    n_candidates: int

    def __len__(self) -> int:
        return len(self.table)

    def column(self, name: str) -> Array:
        return self.table[name].to_numpy()

    def oddities(self) -> Array:
        """Rows × (charges × regions): how a row's emission departs from the usual for its size.

        Each is in standard deviations among the rows of its charge, and is zero for other rows.
        """
        emitted = self.emitted[0]
        in_region = np.digitize(FINE_CENTRES, _REGION_EDGES)[:, None] == np.array([1, 3])
        shares = np.column_stack([emitted[:, :-1] @ in_region, emitted[:, -1]])
        trend = np.vander(np.log(self.column("n_carbon")), 3)
        oddities = np.zeros((len(self), len(CHARGES), shares.shape[1]))
        for index, charge in enumerate(CHARGES):
            if (own := self.column("charge") == charge).any():
                departures = shares[own] - trend[own] @ np.linalg.lstsq(trend[own], shares[own])[0]
                oddities[own, index] = departures / (departures.std(axis=0) + _LEAST_SPREAD)
        return oddities.reshape(len(self), -1)


def onto_fine_grid() -> Array:
    """Stored bins × a library's columns."""
    parts = (overlap_matrix(EDGES, np.array(edges)) for edges in (FINE_EDGES, STRETCH_RANGE))
    return np.hstack(list(parts)).astype(np.float32)


def emission_of(spectra: Spectra, field: Field) -> Array:
    """As a library holds it. Line lists are used where there are any."""
    energies = emit_bins(spectra.shares, spectra.totals, spectra.emitters, field)
    emitted = energies / energies.sum(axis=1, keepdims=True) @ onto_fine_grid()
    for lines in spectra.line_tables():
        emitted[lines.rows] = emission_of_lines(lines, spectra.emitters, field)
    return emitted


def emission_of_lines(lines: LineTable, emitters: Emitters, field: Field) -> Array:
    photons = emitters.take(lines.rows).photons(field)
    energies = emit_lines(lines.wavenumbers, lines.intensities, photons)
    shares = energies / energies.sum(axis=1, keepdims=True)
    grids = (FINE_EDGES, np.array(STRETCH_RANGE))
    return np.hstack([bin_lines(lines.wavenumbers, shares, edges) for edges in grids])
