"""Where the bonds and labels of a skeleton's drawing go, for a figure or a web page."""

from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor

from screen.structures.checks import require_smiles
from screen.structures.flat_layout import FLAKE_GROUPS, draw_flake
from screen.support.arrays import Array

_MIN_SPAN_ANGSTROM = 9.0


class Label(NamedTuple):
    x: float
    y: float
    element: str
    n_hydrogens: int


class Drawing(NamedTuple):
    """In Å about the origin. `bonds` is bonds × ends × coordinates."""

    bonds: Array
    labels: list[Label]
    half_size: Array


def drawing_of(smiles: str) -> Drawing:
    """The σ skeleton, lying along its long axis. Atoms other than plain carbon are named."""
    molecules = require_smiles([smiles], only_pahs=False).molecules
    molecule = Chem.MolFromSmiles(molecules.smiles[0].decode())
    if molecules["groups"][0] & ~FLAKE_GROUPS:
        rdDepictor.Compute2DCoords(molecule)
        points = molecule.GetConformer().GetPositions()[:, :2]
    else:
        # RDKit bends rings out of shape to keep a fjord's atoms apart.
        flat = draw_flake(molecules.skeletons)[: molecule.GetNumAtoms()]
        points = np.column_stack([flat.real, flat.imag])
    points = _lying(points, molecule)
    bonds = [points[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]] for bond in molecule.GetBonds()]
    labels = [
        Label(x, y, atom.GetSymbol(), atom.GetTotalNumHs())
        for atom, (x, y) in zip(molecule.GetAtoms(), points.tolist(), strict=True)
        if atom.GetSymbol() != "C" or atom.GetTotalNumHs() > 1
    ]
    half_size = np.maximum(np.abs(points).max(axis=0) + 0.7, _MIN_SPAN_ANGSTROM / 2)
    return Drawing(np.array(bonds), labels, half_size)


def _lying(points: Array, molecule: Chem.Mol) -> Array:
    """Of the turns that leave the first bond on the lattice's axes, take the flattest."""
    flat = points[:, 0] + 1j * points[:, 1]
    bond = molecule.GetBondWithIdx(0)
    flat = flat / np.sign(flat[bond.GetEndAtomIdx()] - flat[bond.GetBeginAtomIdx()])
    flat = min(
        (flat * np.exp(1j * np.pi * step / 6) for step in range(6)), key=lambda z: np.ptp(z.imag)
    )
    points = np.column_stack([flat.real, flat.imag])
    return points - (points.max(axis=0) + points.min(axis=0)) / 2
