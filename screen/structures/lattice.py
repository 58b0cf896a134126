"""Benzenoids as cells of the hexagonal lattice, and their carbon graphs."""

import numpy as np

from screen.structures.canonical import canonicalise
from screen.structures.skeletons import (
    ATOM_WIDTH,
    CARBON,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    Skeletons,
    add_bond,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

# A cell is the number x + ROW * y, in axial coordinates. A patch of n cells spans at most n
# columns, so ROW leaves room on both sides of the largest one that the sampler grows.
ROW = 256
N_CELLS = ROW * ROW
CENTRE = ROW // 2 * (ROW + 1)
# The six neighbours of a cell, going round it. Corner k lies between neighbours k and k + 1.
AROUND = np.array([1, ROW, ROW - 1, -1, -ROW, 1 - ROW])
# Each cell names its corners 0 and 1, as sites 2 * cell and 2 * cell + 1; its others are theirs.
CORNERS = np.array([0, 1, -2, 1 - 2 * ROW, -2 * ROW, 3 - 2 * ROW])


def benzenoid_skeletons(starts: Array, cells: Array) -> Skeletons:
    """The skeletons of patches whose uint16 cells are `cells[starts[i]:starts[i + 1]]`."""
    atom_starts = np.zeros_like(starts)
    atoms = np.zeros((4 * len(cells) + 2 * len(starts), ATOM_WIDTH), np.uint16)
    _fill_graphs(starts, cells, np.full(2 * N_CELLS, -1, np.int16), atom_starts, atoms)
    return canonicalise(atom_starts, atoms[: atom_starts[-1]])


@kernel
def _fill_graphs(
    starts: Array, cells: Array, atom_at: Array, atom_starts: Array, atoms: Array
) -> None:
    for patch in range(len(starts) - 1):
        first = atom_starts[patch]
        own = cells[starts[patch] : starts[patch + 1]]
        atom_starts[patch + 1] = first + fill_graph(own, atom_at, atoms[first:])


@step
def fill_graph(cells: Array, atom_at: Array, atoms: Array) -> int:
    """Write one patch's carbons into zeroed `atoms`, and return their number.

    Bonds come from the cells' own sides: lattice neighbours across a fjord are not bonded.
    `atom_at` is -1 everywhere before and after.
    """
    n_atoms = 0
    for cell in cells:
        for corner in range(6):
            site = 2 * cell + CORNERS[corner]
            if atom_at[site] < 0:
                atom_at[site] = n_atoms
                n_atoms += 1
        previous = atom_at[2 * cell + CORNERS[5]]
        for corner in range(6):
            atom = atom_at[2 * cell + CORNERS[corner]]
            bonded = False
            for slot in range(3):
                bonded |= (slot < atoms[atom, DEGREE]) & (atoms[atom, slot] == previous)
            if not bonded:
                add_bond(atoms, atom, previous)
            previous = atom
    for cell in cells:
        for corner in range(6):
            atom_at[2 * cell + CORNERS[corner]] = -1
    for atom in range(n_atoms):
        atoms[atom, ELEMENT] = CARBON
        atoms[atom, HYDROGENS] = 3 - atoms[atom, DEGREE]
    return n_atoms
