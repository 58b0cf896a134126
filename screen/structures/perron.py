"""The Perron root: the largest eigenvalue of the heavy atoms' topological distance matrix."""

import numpy as np

from screen.structures.skeletons import DEGREE, Skeletons
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

# Rows are padded to a multiple of this, and indexed by unsigned numbers, so that every loop
# along a row compiles to whole vector instructions.
_LANES = 32
_FAR = 30000
# The other eigenvalues reach down to about −0.4 times the root. Centring them on zero
# halves the number of power iterations.
_SHIFT = 0.2
_TOLERANCE = 1e-10


def perron_roots(skeletons: Skeletons) -> Array:
    """Roots of connected skeletons, to about 1e-10 relative."""
    width = skeletons.max_size + _LANES
    distances = np.empty(width * width, np.uint16)
    roots = np.empty(len(skeletons))
    vector, image = np.empty((2, width))
    _perron_roots(skeletons.starts, skeletons.atoms, distances, vector, image, roots)
    return roots


def distance_matrix(atoms: Array) -> Array:
    """Bonds on the shortest path between each two atoms of one skeleton."""
    distances = np.empty((len(atoms), len(atoms)), np.uint16)
    _fill_distances(atoms, len(atoms), distances.ravel())
    return distances


@kernel
def _perron_roots(
    starts: Array, graphs: Array, distances: Array, vector: Array, image: Array, roots: Array
) -> None:
    for molecule in range(len(roots)):
        atoms = graphs[starts[molecule] : starts[molecule + 1]]
        width = -(-len(atoms) // _LANES) * _LANES
        _fill_distances(atoms, width, distances)
        roots[molecule] = _power_iteration(distances, len(atoms), vector[:width], image[:width])


@kernel
def _fill_distances(atoms: Array, width: int, distances: Array) -> None:
    """Relax each atom's row against its neighbours', to and fro, until no distance falls."""
    n_atoms = len(atoms)
    for position in range(n_atoms * width):
        distances[position] = _FAR
    for atom in range(n_atoms):
        distances[atom * width + atom] = 0
    backward = False
    changed = np.uint16(1)
    while changed:
        changed = np.uint16(0)
        for turn in range(n_atoms):
            atom = n_atoms - 1 - turn if backward else turn
            own = np.uint64(atom * width)
            last = atoms[atom, DEGREE] - 1
            # Three neighbours in one pass suit a PAH. An atom with fewer repeats its last.
            for slot in range(0, last + 1, 3):
                a = np.uint64(atoms[atom, slot] * width)
                b = np.uint64(atoms[atom, min(slot + 1, last)] * width)
                c = np.uint64(atoms[atom, min(slot + 2, last)] * width)
                for lane in range(np.uint64(width)):
                    nearest = min(distances[a + lane], distances[b + lane], distances[c + lane])
                    old = distances[own + lane]
                    new = min(old, np.uint16(nearest + np.uint16(1)))
                    distances[own + lane] = new
                    changed = np.uint16(changed | np.uint16(old ^ new))
        backward = not backward


@step
def _power_iteration(distances: Array, n_atoms: int, vector: Array, image: Array) -> float:
    for atom in range(n_atoms):
        vector[atom] = 1.0
    root = 0.0
    while True:
        for lane in range(len(image)):
            image[lane] = 0.0
        for atom in range(n_atoms):
            row = np.uint64(atom * len(image))
            weight = vector[atom]
            for lane in range(np.uint64(len(image))):
                image[lane] += distances[row + lane] * weight
        overlap = norm = 0.0
        for atom in range(n_atoms):
            overlap += vector[atom] * image[atom]
            norm += vector[atom] * vector[atom]
        previous = root
        root = overlap / norm
        if abs(root - previous) <= _TOLERANCE * root:
            return root
        scale = 1 / (root * (1 + _SHIFT))
        for atom in range(n_atoms):
            vector[atom] = (image[atom] + _SHIFT * root * vector[atom]) * scale
