"""The geometry that a calculation starts from, in PySCF or in another program."""

import numpy as np

from screen.dft.tasks import Task
from screen.structures.geometry import Geometry, embed

_SYMMETRY_BREAKING_ANGSTROM = 0.004


def starting_geometry(task: Task) -> Geometry:
    """A force field's geometry.

    Ions and radicals often distort, and forces cannot start that from a symmetric geometry. So
    their heavy atoms are moved a little, within the plane of a flat molecule.
    """
    geometry = embed(task.smiles)
    if task.charge == 0 and task.multiplicities == (1,):
        return geometry
    random = np.random.default_rng(0)
    noise = random.normal(0, _SYMMETRY_BREAKING_ANGSTROM, geometry.coordinates.shape)
    noise[geometry.atomic_numbers == 1] = 0
    noise[:, 2] = 0
    return Geometry(geometry.atomic_numbers, geometry.coordinates + noise)
