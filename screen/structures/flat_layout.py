"""Flat drawings of fused ring systems. Positions are complex numbers, in Å.

Atoms may overlap across a cove or a fjord. Nothing that reads a drawing chooses its terms
by distance, so only the local angles have to be right.
"""

import cmath

import numpy as np

from screen.structures.groups import group_mask
from screen.structures.perron import distance_matrix
from screen.structures.skeletons import HYDROGENS, Skeletons
from screen.structures.topology import Outline, trace_outline
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

# One flat system of aromatic rings, with nothing but single hydrogens on it.
FLAKE_GROUPS = group_mask(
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


def draw_flake(skeleton: Skeletons) -> Array:
    """For a batch of one molecule of FLAKE_GROUPS: its heavy atoms, then their hydrogens."""
    atoms = skeleton.atoms
    heavy = draw_rings(skeleton, trace_outline(skeleton))
    carriers = np.flatnonzero(atoms[:, HYDROGENS])
    outward = sum(np.sign(heavy[carriers] - heavy[atoms[carriers, slot]]) for slot in (0, 1))
    positions = np.append(heavy, heavy[carriers] + HYDROGEN_BOND_LENGTH * np.sign(outward))
    return positions - positions.mean()


def draw_rings(skeletons: Skeletons, outline: Outline) -> Array:
    """The place of every atom in a ring, and NaN for others. Each molecule is one ring system."""
    starts = skeletons.starts
    positions = np.full(len(skeletons.atoms), np.nan, complex)
    _draw_polygons(starts, outline.rings.copy(), positions)
    odd_rings = np.flatnonzero(outline.rings[:, -1] % 2)
    for molecule in np.unique(np.searchsorted(starts, odd_rings, "right") - 1):
        own = slice(starts[molecule], starts[molecule + 1])
        in_ring = outline.ring_degree[own] > 0
        renumbered = in_ring.cumsum() - 1
        rings = [renumbered[ring[: ring[-1]]] for ring in outline.rings[own] if ring[-1]]
        distances = distance_matrix(skeletons.atoms[own])[np.ix_(in_ring, in_ring)]
        positions[own][in_ring] = _relaxed(positions[own][in_ring], rings, distances)
    return positions


@kernel
def _draw_polygons(starts: Array, all_rings: Array, all_positions: Array) -> None:
    """Set each ring as a regular polygon against a neighbour. Hexagons alone fit exactly."""
    for molecule in range(len(starts) - 1):
        positions = all_positions[starts[molecule] : starts[molecule + 1]]
        rings = all_rings[starts[molecule] : starts[molecule + 1]]
        positions[rings[0, 0]] = 0
        positions[rings[0, 1]] = BOND_LENGTH
        # The first rings are a queue. Each runs anticlockwise, from a bond that is drawn.
        n_queued = 1
        for ring in rings:
            size = ring[-1]
            if not size:
                break
            side = positions[ring[1]] - positions[ring[0]]
            side *= BOND_LENGTH / max(abs(side), 1e-9)
            for corner in range(2, size):
                side *= cmath.exp(2j * cmath.pi / size)
                if cmath.isnan(positions[ring[corner]]):
                    positions[ring[corner]] = positions[ring[corner - 1]] + side
            for corner in range(size):
                n_queued += _queue_ring(rings, n_queued, ring[(corner + 1) % size], ring[corner])


@step
def _queue_ring(rings: Array, n_queued: int, first: int, second: int) -> bool:
    """Queue the waiting ring that has this bond, if any does, so that it starts with the bond."""
    for index in range(n_queued, len(rings)):
        size = rings[index, -1]
        if not size:
            break
        for corner in range(size):
            for direction in (1, size - 1):
                onward = rings[index, (corner + direction) % size]
                if rings[index, corner] == first and onward == second:
                    found = rings[index].copy()
                    for column in range(len(found)):
                        rings[index, column] = rings[n_queued, column]
                        rings[n_queued, column] = found[(corner + direction * column) % size]
                    rings[n_queued, -1] = size
                    return True
    return False


def _relaxed(positions: Array, rings: list[Array], distances: Array) -> Array:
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
