"""The energies of benzenoid isomers, from their Kekulé structures and their rims."""

from typing import Any

import numpy as np

from screen.structures.bonding import Bonding
from screen.structures.groups import GROUP_BIT
from screen.structures.skeletons import DEGREE, Skeletons, parent_of
from screen.support.arrays import Array
from screen.support.kernels import kernel

RESONANCE = "log of the Kekulé count"
# In eV. `pahscreen bench isomers` fits them to DFT energies of the COMPAS project (Wahab and
# Gershoni-Poranne), and tests them on other isomers.
WEIGHTS = {
    RESONANCE: -1.157,
    "n_bays": -0.0549,
    "n_coves": 0.1595,
    "n_fjords": 0.2758,
    "n_solo": -0.0787,
    "n_duo": -0.0404,
    "n_trio": -0.0045,
}


def energy_terms(skeletons: Skeletons, bonding: Bonding, counts: Any) -> Array:
    """Molecules × WEIGHTS. A row has NaN unless the molecule is a Kekuléan benzenoid.

    `counts` gives the columns of `count_topology` by name.
    """
    is_known = (counts["groups"] == GROUP_BIT["aromatic carbon"]) & (counts["n_radicals"] == 0)
    resonance = np.full(len(skeletons), np.nan)
    size = skeletons.max_size
    is_starred, pair_of = np.empty((2, size), np.int64)
    _count_kekule_structures(
        skeletons.starts,
        skeletons.atoms,
        bonding.partners[0],
        np.flatnonzero(is_known),
        np.empty((size // 2, size // 2)),
        is_starred,
        pair_of,
        resonance,
    )
    return np.column_stack([resonance if name == RESONANCE else counts[name] for name in WEIGHTS])


def isomer_energies(skeletons: Skeletons, bonding: Bonding, counts: Any) -> Array:
    """In eV, or NaN. Only differences within one formula have a meaning."""
    terms = energy_terms(skeletons, bonding, counts)
    return (terms * list(WEIGHTS.values())).sum(axis=1).round(3)


@kernel
def _count_kekule_structures(
    starts: Array,
    graphs: Array,
    partners: Array,
    chosen: Array,
    matrix: Array,
    is_starred: Array,
    pair_of: Array,
    logarithms: Array,
) -> None:
    """The count is the determinant of the bonds between a benzenoid's two kinds of atoms.

    See Dewar and Longuet-Higgins, Proc. R. Soc. A 214, 482 (1952). With the double bonds of one
    structure on the diagonal, each leading minor counts a part's structures, so no pivot is zero.
    """
    for molecule in chosen:
        atoms = graphs[starts[molecule] : starts[molecule + 1]]
        partner = partners[starts[molecule] : starts[molecule + 1]]
        n_pairs = 0
        for atom in range(len(atoms)):
            is_starred[atom] = atom == 0 or not is_starred[parent_of(atoms, atom)]
            if is_starred[atom]:
                pair_of[atom] = pair_of[partner[atom]] = n_pairs
                n_pairs += 1
        count = 1.0
        for atom in range(len(atoms)):
            if not is_starred[atom]:
                continue
            row = pair_of[atom]
            for column in range(n_pairs):
                matrix[row, column] = 0.0
            for slot in range(atoms[atom, DEGREE]):
                matrix[row, pair_of[atoms[atom, slot]]] = 1.0
            for earlier in range(row):
                if matrix[row, earlier] != 0:
                    factor = matrix[row, earlier] / matrix[earlier, earlier]
                    for later in range(np.uint64(earlier + 1), np.uint64(n_pairs)):
                        matrix[row, later] -= factor * matrix[earlier, later]
            count *= matrix[row, row]
        logarithms[molecule] = np.log(count)
