"""Skeletons from 3D geometries, which list atoms and no bonds."""

import numpy as np
from rdkit import Chem
from scipy.spatial import KDTree

from schemas.errors import InputError
from schemas.limits import MAX_HEAVY_ATOMS
from screen.support.arrays import Array

_N_ELEMENTS = 118
_COVALENT_RADII = np.array(
    [Chem.GetPeriodicTable().GetRcovalent(z) for z in range(_N_ELEMENTS + 1)]
)
# Bonds are at most this much longer than the sum of the radii, in Å. The closest unbonded
# carbons, across a four-membered ring, are about 0.5 Å further apart than that sum.
_TOLERANCE = 0.35
_CLOSEST_ANGSTROM = 0.5


def smiles_from_geometry(atomic_numbers: Array, coordinates: Array) -> str:
    """A single-bond SMILES with every atom, hydrogens too. Coordinates are in Å."""
    molecule = graph_molecule(atomic_numbers, bonds_from_geometry(atomic_numbers, coordinates))
    return Chem.MolToSmiles(molecule, isomericSmiles=False, canonical=False, allHsExplicit=True)


def bonds_from_geometry(atomic_numbers: Array, coordinates: Array) -> Array:
    """The pairs of atoms that are within bonding distance."""
    if (atomic_numbers > 1).sum() > MAX_HEAVY_ATOMS or len(atomic_numbers) > 4 * MAX_HEAVY_ATOMS:
        raise InputError(f"larger than the limit of {MAX_HEAVY_ATOMS} heavy atoms")
    known = (atomic_numbers >= 1) & (atomic_numbers <= _N_ELEMENTS)
    if not (len(known) and known.all() and np.isfinite(coordinates).all()):
        raise InputError("no usable geometry")
    radii = _COVALENT_RADII[atomic_numbers]
    pairs = KDTree(coordinates).query_pairs(2 * radii.max() + _TOLERANCE, output_type="ndarray")
    distances = np.linalg.norm(coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]], axis=1)
    if (distances < _CLOSEST_ANGSTROM).any():
        raise InputError(f"two atoms are less than {_CLOSEST_ANGSTROM} Å apart")
    # Hydrogens that face each other across a cove are close in a flat drawing, but not bonded.
    bonded = (distances < radii[pairs].sum(axis=1) + _TOLERANCE) & (
        atomic_numbers[pairs].max(axis=1) > 1
    )
    return pairs[bonded]


def graph_molecule(atomic_numbers: Array, bonds: Array) -> Chem.Mol:
    """Exactly these atoms, joined by single bonds."""
    molecule = Chem.RWMol()
    for number in atomic_numbers.tolist():
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        molecule.AddAtom(atom)
    for first, second in bonds.tolist():
        molecule.AddBond(first, second, Chem.BondType.SINGLE)
    molecule.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(molecule)
    return molecule
