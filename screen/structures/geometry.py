"""Clash-free 3D geometries from SMILES."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy.spatial.distance import pdist, squareform

from schemas.errors import InputError
from screen.structures.aromatic import delocalised
from screen.structures.checks import accept_smiles
from screen.structures.flat_layout import FLAKE_GROUPS, draw_flake
from screen.structures.groups import GROUP_BIT
from screen.structures.molecules import Molecules

# Nonbonded atoms in real, crowded PAHs stay above this: a bay's hydrogens are 1.9 to 2.0 Å apart.
CLASH_DISTANCE_ANGSTROM = 1.55
_N_ROUNDS = 5
_N_CONFORMERS = 3
_LIFT_ANGSTROM = 1.0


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

    Coves and fjords start out of the plane: a flat start would leave an optimiser on a saddle
    point. For a canonical SMILES, heavy atoms keep its order.
    """
    accepted = accept_smiles([smiles])
    is_flake = len(accepted.molecules) and not accepted.molecules["groups"][0] & ~FLAKE_GROUPS
    molecule = Chem.AddHs(
        delocalised(accepted.molecules.smiles[0].decode() if is_flake else smiles)
    )
    nonbonded = Chem.GetDistanceMatrix(molecule) > 1
    for seed in range(1, _N_ROUNDS + 1):
        molecule.RemoveAllConformers()
        with rdBase.BlockLogs():
            if is_flake:
                _add_buckled(molecule, accepted.molecules, seed)
            else:
                _add_random(molecule, seed)
            energies = _relax(molecule)
        for index in np.argsort(energies):
            points = molecule.GetConformer(int(index)).GetPositions()
            if squareform(pdist(points))[nonbonded].min(initial=np.inf) > CLASH_DISTANCE_ANGSTROM:
                numbers = np.array([atom.GetAtomicNum() for atom in molecule.GetAtoms()])
                return Geometry(numbers, _on_principal_axes(points))
    raise InputError(f"found no clash-free 3D geometry for {smiles}")


def _relax(molecule: Chem.Mol) -> list[float]:
    """Each conformer's energy. To look for fragments, RDKit would kekulise, which can fail."""
    if not molecule.GetNumConformers():
        return []
    outcomes = rdForceFieldHelpers.UFFOptimizeMoleculeConfs(
        molecule, maxIters=5000, ignoreInterfragInteractions=False
    )
    return [energy for _, energy in outcomes]


def _add_buckled(molecule: Chem.Mol, flake: Molecules, seed: int) -> None:
    """Lift the flat drawing by smooth waves along the bonds, which part atoms that overlap.

    Distance geometry takes several times as long on large flakes, and can tangle them.
    """
    flat = draw_flake(flake.skeletons)
    adjacency = Chem.GetAdjacencyMatrix(molecule)
    stiffness, waves = np.linalg.eigh(np.diag(adjacency.sum(axis=1)) - adjacency)
    own = slice(1, len(flat) // 4)
    random = np.random.default_rng(seed)
    for _ in range(1 if flake.planar[0] else _N_CONFORMERS):
        heights = waves[:, own] @ (random.standard_normal(own.stop - 1) / np.sqrt(stiffness[own]))
        lift = (
            0
            if flake.planar[0] and flake["groups"][0] == GROUP_BIT["aromatic carbon"]
            else _LIFT_ANGSTROM
        )
        conformer = Chem.Conformer(len(flat))
        conformer.SetPositions(np.column_stack([flat.real, flat.imag, lift * heights]))
        molecule.AddConformer(conformer, assignId=True)


def _add_random(molecule: Chem.Mol, seed: int) -> None:
    parameters = rdDistGeom.ETKDGv3()
    parameters.randomSeed = seed
    parameters.useRandomCoords = True
    # The "basic knowledge" terms force rings flat, which crowded edges and bowls cannot be.
    parameters.useBasicKnowledge = False
    parameters.useExpTorsionAnglePrefs = False
    parameters.ignoreSmoothingFailures = True
    rdDistGeom.EmbedMultipleConfs(molecule, 2 * _N_CONFORMERS, parameters)


def _on_principal_axes(coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Centre the atoms, with the long axis along x and the normal along z."""
    centred = coordinates - coordinates.mean(axis=0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2].T
