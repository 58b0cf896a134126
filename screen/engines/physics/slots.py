"""Between flat lists over a batch of molecules, and padded tables with a row for each."""

import numpy as np

from screen.structures.skeletons import starts_of
from screen.support.arrays import Array


class Slots:
    """Where each item of a flat list stands in a table of molecules × `width`.

    Local terms are computed on flat lists, which waste nothing. Matrices need the table.
    A molecule's items keep their order. `place` counts through the whole table, row by row.
    """

    def __init__(self, molecule: Array, n_molecules: int) -> None:
        self.molecule = molecule
        self.counts = np.bincount(molecule, minlength=n_molecules)
        self.width = int(self.counts.max())
        order = np.argsort(molecule, kind="stable")
        self.slot = np.empty_like(order)
        self.slot[order] = np.arange(len(order)) - starts_of(self.counts)[molecule[order]]
        self.place = molecule * self.width + self.slot

    @property
    def is_filled(self) -> Array:
        return np.arange(self.width) < self.counts[:, None]

    def padded(self, values: Array) -> Array:
        """Molecules × width × the values' other axes, with zeros where there is no item."""
        table = np.zeros((len(self.counts) * self.width, *values.shape[1:]), values.dtype)
        table[self.place] = values
        return table.reshape(len(self.counts), self.width, *values.shape[1:])
