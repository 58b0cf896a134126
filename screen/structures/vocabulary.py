"""The fragments that a model knows, and their input columns."""

import numpy as np

from screen.structures.ecfp import Counts, slot_of
from screen.support.arrays import Array
from screen.support.kernels import kernel, table_size


class Vocabulary:
    """Column `i` of a model's input counts the fragment `identifiers[i]`."""

    def __init__(self, identifiers: Array) -> None:
        self.identifiers = np.array(identifiers, np.uint32)
        self._table = np.full(table_size(2 * len(identifiers)), -1, np.int32)
        _index(self.identifiers, self._table)

    @classmethod
    def learn(cls, fingerprints: Counts, min_molecules: int) -> Vocabulary:
        """Keep the fragments that at least `min_molecules` of these molecules have."""
        identifiers, n_molecules = np.unique(fingerprints.features, return_counts=True)
        return cls(identifiers[n_molecules >= min_molecules])

    def __len__(self) -> int:
        return len(self.identifiers)

    def encode(self, fingerprints: Counts) -> Counts:
        """Replace identifiers by columns, and drop unknown fragments."""
        starts = np.zeros_like(fingerprints.starts)
        columns = np.empty(len(fingerprints.features), np.int64)
        counts = np.empty_like(fingerprints.counts)
        _encode(*fingerprints, self.identifiers, self._table, starts, columns, counts)
        return Counts(starts, columns[: starts[-1]], counts[: starts[-1]])


@kernel
def _index(identifiers: Array, table: Array) -> None:
    mask = np.uint64(len(table) - 1)
    for column in range(len(identifiers)):
        slot = slot_of(identifiers[column], mask)
        while table[slot] >= 0:
            slot = (slot + np.uint64(1)) & mask
        table[slot] = column


@kernel
def _encode(
    starts: Array,
    features: Array,
    counts: Array,
    identifiers: Array,
    table: Array,
    known_starts: Array,
    columns: Array,
    known_counts: Array,
) -> None:
    mask = np.uint64(len(table) - 1)
    n_known = 0
    for molecule in range(len(starts) - 1):
        for entry in range(starts[molecule], starts[molecule + 1]):
            slot = slot_of(features[entry], mask)
            while table[slot] >= 0 and identifiers[table[slot]] != features[entry]:
                slot = (slot + np.uint64(1)) & mask
            columns[n_known] = table[slot]
            known_counts[n_known] = counts[entry]
            n_known += table[slot] >= 0
        known_starts[molecule + 1] = n_known
