"""Clash-free 3D geometries from SMILES."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from schemas.errors import InputError

# Nonbonded atoms in real, crowded PAHs stay above this: a bay's hydrogens are 1.9 to 2.0 Å apart.
CLASH_DISTANCE_ANGSTROM = 1.55
_N_CONFORMERS = 6


@dataclass(frozen=True)
class Geometry:
    """Atoms, hydrogens included, with coordinates in Å."""

    atomic_numbers: NDArray[np.int64]
    coordinates: NDArray[np.float64]

    @property
    def symbols(self) -> list[str]:
        table = Chem.GetPeriodicTable()
        return [table.GetElementSymbol(int(number)) for number in self.atomic_numbers]

    @property
    def formula(self) -> str:
        counts = sorted(Counter(self.symbols).items())
        return "".join(f"{symbol}{count if count > 1 else ''}" for symbol, count in counts)

    def xyz_lines(self) -> str:
        rows = zip(self.symbols, self.coordinates.round(6) + 0.0, strict=True)
        return "\n".join(f"{symbol:<2}{x:14.6f}{y:14.6f}{z:14.6f}" for symbol, (x, y, z) in rows)


def embed(smiles: str) -> Geometry:
    """Return the lowest of a few seeded, force-field-relaxed conformers.

    Distance geometry lifts coves and fjords out of the plane, where a flat drawing
    would leave an optimiser on a saddle point. Heavy atoms keep the order of the SMILES.
    """
    molecule = Chem.AddHs(delocalised(smiles))
    parameters = rdDistGeom.ETKDGv3()
    parameters.randomSeed = 1
    parameters.useRandomCoords = True
    # The "basic knowledge" terms force rings flat, which crowded edges and bowls cannot be.
    parameters.useBasicKnowledge = False
    parameters.useExpTorsionAnglePrefs = False
    with rdBase.BlockLogs():
        rdDistGeom.EmbedMultipleConfs(molecule, _N_CONFORMERS, parameters)
        outcomes = rdForceFieldHelpers.UFFOptimizeMoleculeConfs(molecule, maxIters=5000)
    nonbonded = Chem.GetDistanceMatrix(molecule) > 1
    for index in np.argsort([energy for _, energy in outcomes]):
        distances = Chem.Get3DDistanceMatrix(molecule, confId=int(index), force=True)
        if distances[nonbonded].min(initial=np.inf) > CLASH_DISTANCE_ANGSTROM:
            return Geometry(
                np.array([atom.GetAtomicNum() for atom in molecule.GetAtoms()]),
                _on_principal_axes(molecule.GetConformer(int(index)).GetPositions()),
            )
    raise InputError(f"found no clash-free 3D geometry for {smiles}")


def delocalised(smiles: str) -> Chem.Mol:
    """Every unsaturated ring atom is aromatic here, so that radicals stay flat and match SMARTS."""
    molecule = Chem.MolFromSmiles(smiles)
    for atom in molecule.GetAtoms():
        if atom.IsInRing() and atom.GetTotalDegree() <= 3:
            atom.SetNumExplicitHs(atom.GetTotalNumHs())
            atom.SetNoImplicit(True)
            atom.SetIsAromatic(True)
            atom.SetHybridization(Chem.HybridizationType.SP2)
    for bond in molecule.GetBonds():
        ends = (bond.GetBeginAtom(), bond.GetEndAtom())
        if bond.IsInRing() and all(atom.GetIsAromatic() for atom in ends):
            bond.SetBondType(Chem.BondType.AROMATIC)
            bond.SetIsAromatic(True)
            bond.SetIsConjugated(True)
    molecule.UpdatePropertyCache(strict=False)
    return molecule


def _on_principal_axes(coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Centre the atoms, with the long axis along x and the normal along z."""
    centred = coordinates - coordinates.mean(axis=0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2].T
