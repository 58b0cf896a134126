"""A flat drawing of one fused ring system. Positions are complex numbers, in Å.

Atoms may overlap across a cove or a fjord. Nothing that reads the drawing chooses its terms
by distance, so only the local angles have to be right.
"""

import cmath
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from screen.structures.bonding import find_bonding
from screen.structures.groups import group_mask
from screen.structures.perron import distance_matrix
from screen.structures.skeletons import HYDROGENS, Skeletons
from screen.structures.topology import Outline, trace_outline
from screen.support.arrays import Array

# A flat π system in which every atom has three σ orbitals.
COVERED_GROUPS = group_mask(
    [
        "aromatic carbon",
        "edge nitrogen",
        "inner nitrogen",
        "five-membered ring",
        "seven-membered ring",
    ]
)
BOND_LENGTH = 1.41
HYDROGEN_BOND_LENGTH = 1.085
_RELAXATION_STEPS = 60


class Drawing(NamedTuple):
    """`positions` has the heavy atoms, then the hydrogens in the order of their carriers.

    `distances` counts the bonds between heavy atoms, as heavy atoms × heavy atoms.
    """

    positions: Array
    distances: Array
    outline: Outline


def draw_flat(skeleton: Skeletons) -> Drawing:
    """Draw a batch of one molecule, all of whose groups are in COVERED_GROUPS."""
    atoms = skeleton.atoms.astype(np.int64)
    outline = trace_outline(skeleton, find_bonding(skeleton))
    distances = distance_matrix(skeleton.atoms)
    heavy = _draw_rings(outline.rings, len(atoms), distances)
    carriers = np.flatnonzero(atoms[:, HYDROGENS])
    outward = sum(np.sign(heavy[carriers] - heavy[atoms[carriers, slot]]) for slot in (0, 1))
    positions = np.append(heavy, heavy[carriers] + HYDROGEN_BOND_LENGTH * np.sign(outward))
    return Drawing(positions - positions.mean(), distances, outline)


def _draw_rings(rings: list[list[int]], n_atoms: int, distances: Array) -> Array:
    """Set each ring as a regular polygon against a neighbour. Hexagons alone fit exactly."""
    rings_at = defaultdict(list)
    for index, ring in enumerate(rings):
        for first, second in zip(ring, ring[1:] + ring[:1], strict=True):
            rings_at[first, second].append((index, 1))
            rings_at[second, first].append((index, -1))
    positions = {rings[0][0]: 0j, rings[0][1]: complex(BOND_LENGTH)}
    # Each entry is a ring that runs anticlockwise, from a bond that is already drawn.
    queue = [rings[0]]
    queued = {0}
    for ring in queue:
        side = positions[ring[1]] - positions[ring[0]]
        side *= BOND_LENGTH / max(abs(side), 1e-9)
        corner = positions[ring[1]]
        for atom in ring[2:]:
            side *= cmath.exp(2j * cmath.pi / len(ring))
            corner = positions.setdefault(atom, corner + side)
        for first, second in zip(ring, ring[1:] + ring[:1], strict=True):
            for index, direction in rings_at[second, first]:
                if index not in queued:
                    queued.add(index)
                    beside = rings[index][::direction]
                    start = beside.index(second)
                    queue.append(beside[start:] + beside[:start])
    drawn = np.array([positions[atom] for atom in range(n_atoms)])
    return drawn if all(len(ring) == 6 for ring in rings) else _relaxed(drawn, rings, distances)


def _relaxed(positions: Array, rings: list[list[int]], distances: Array) -> Array:
    """Spread the strain of pentagons and heptagons: springs on 1–2 and 1–3 distances."""
    lengths = BOND_LENGTH * np.where(distances == 1, 1, np.sqrt(3))
    for ring in rings:
        across = np.roll(ring, 2)
        lengths[ring, across] = lengths[across, ring] = 2 * BOND_LENGTH * np.cos(np.pi / len(ring))
    first, second = np.nonzero(np.triu(distances <= 2, 1))
    springs = np.zeros((len(first), len(positions)))
    stiffness = np.where(distances[first, second] == 1, 3.0, 1.0)
    springs[np.arange(len(first)), first] = stiffness
    springs[np.arange(len(first)), second] = -stiffness
    solver = np.linalg.solve(
        springs.T @ springs + 1, springs.T * stiffness * lengths[first, second]
    )
    for _ in range(_RELAXATION_STEPS):
        directions = positions[first] - positions[second]
        directions /= np.abs(directions) + 1e-12
        positions = solver @ directions.real + 1j * (solver @ directions.imag)
    return positions
