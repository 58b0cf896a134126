"""Drawing skeletons as vector graphics."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from rdkit import Chem
from rdkit.Chem import rdDepictor

from screen.plots.style import PALETTE, panels, styled
from screen.structures.checks import require_smiles
from screen.structures.flat_layout import FLAKE_GROUPS, draw_flake
from screen.support.arrays import Array

_ATOM_COLOURS = {"N": PALETTE[0], "O": PALETTE[1]}
_MIN_SPAN_ANGSTROM = 9.0


def draw_molecule(axes: Any, smiles: str) -> None:
    """The σ skeleton, lying along its long axis. Atoms other than carbon are named."""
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
    axes.add_collection(LineCollection(bonds, colors="#222222", linewidths=1, capstyle="round"))
    for atom in molecule.GetAtoms():
        hydrogens = {0: "", 1: "H"}.get(atom.GetTotalNumHs(), f"H$_{atom.GetTotalNumHs()}$")
        if atom.GetSymbol() != "C" or atom.GetTotalNumHs() > 1:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}
            colour = _ATOM_COLOURS.get(atom.GetSymbol(), "#222222")
            axes.text(
                *points[atom.GetIdx()],
                atom.GetSymbol() + hydrogens,
                color=colour,
                size=7,
                ha="center",
                va="center",
                bbox=box,
            )
    half = np.maximum(np.abs(points).max(axis=0) + 0.7, _MIN_SPAN_ANGSTROM / 2)
    axes.set(xlim=(-half[0], half[0]), ylim=(-half[1], half[1]), aspect="equal")
    axes.set_axis_off()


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


@styled
def structure_grid(smiles: list[str], titles: list[str]) -> Figure:
    n_columns = min(len(smiles), int(np.ceil(np.sqrt(1.4 * len(smiles)))))
    n_rows = -(-len(smiles) // n_columns)
    figure, axes = panels(n_rows, n_columns, 1.6 * n_columns, 1.45 * n_rows)
    for panel in axes.flat:
        panel.set_axis_off()
    for panel, text, title in zip(axes.flat, smiles, titles, strict=False):
        draw_molecule(panel, text)
        panel.set_anchor("N")
        panel.set_title(title, size=8)
    return figure
