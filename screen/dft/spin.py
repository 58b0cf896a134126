"""Which spin states could be a molecule's lowest."""

import numpy as np

from screen.structures.bonding import VALENCE
from screen.structures.molecules import Molecules
from screen.structures.skeletons import CARBON, DEGREE, ELEMENT, HYDROGENS, NITROGEN, OXYGEN

# Hückel energies are in units of β, which is about 2.5 eV. Orbitals that are closer than this
# count as degenerate, because unpairing two electrons can then gain more than it costs.
_DEGENERATE_GAP = 0.2
# How far an atom's p orbital lies below carbon's, by its element and the electrons that it gives.
# These are the textbook values for pyridine, pyrrole, a ketone and an ether.
_DEPTHS = {(NITROGEN, 1): 0.5, (NITROGEN, 2): 1.5, (OXYGEN, 1): 1.0, (OXYGEN, 2): 2.0}


def likely_multiplicities(molecule: Molecules, charge: int) -> tuple[int, ...]:
    """For a batch of one molecule: its usual multiplicity, and a rival if it has one."""
    usual = int(molecule.n_unpaired(np.array([0]), np.array([charge]))[0]) + 1
    if usual > 2:
        return usual - 2, usual
    if _spin_flip_gap(molecule, charge) < _DEGENERATE_GAP:
        return usual, usual + 2
    return (usual,)


def count_electrons(molecule: Molecules, charge: int) -> int:
    return int(molecule.skeletons.atoms[:, [ELEMENT, HYDROGENS]].sum()) - charge


def _spin_flip_gap(molecule: Molecules, charge: int) -> float:
    """The Hückel energy that it takes to unpair two more π electrons."""
    atoms = molecule.skeletons.atoms.astype(np.int64)
    has_lone_pair = atoms[:, ELEMENT] != CARBON
    is_unsaturated = atoms[:, DEGREE] + atoms[:, HYDROGENS] < VALENCE[atoms[:, ELEMENT]]
    electrons = np.select([is_unsaturated, has_lone_pair], [1, 2])
    hamiltonian = np.zeros((len(atoms), len(atoms)))
    for atom, row in enumerate(atoms):
        hamiltonian[atom, row[: row[DEGREE]]] = -1
        hamiltonian[atom, atom] = -_DEPTHS.get((row[ELEMENT], electrons[atom]), 0)
    conjugated = np.flatnonzero(electrons)
    levels = np.linalg.eigvalsh(hamiltonian[np.ix_(conjugated, conjugated)])
    n_pairs, n_single = divmod(electrons.sum() - charge, 2)
    if n_pairs < 1 or n_pairs + n_single >= len(levels):
        return np.inf
    return float(levels[n_pairs + n_single] - levels[n_pairs - 1])
