"""DFT dipole derivatives, carried over to the vibrational model's flat drawing."""

from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from screen.engines.physics.framework import Framework
from screen.structures.connectivity import bonds_from_geometry, graph_molecule
from screen.support.arrays import Array

# A molecule that is further from flat than this, in Å r.m.s., has other derivatives than its
# drawing.
_MAX_MISFIT = 0.35


def aligned_dipole_derivatives(frame: Framework, row: dict[str, Any]) -> Array | None:
    """Atoms × displacement × dipole component, in the drawing's atom order and axes."""
    numbers = np.array(row["atomic_numbers"])
    coordinates = np.array(row["coordinates"])
    calculated = graph_molecule(numbers, bonds_from_geometry(numbers, coordinates))
    drawn_numbers = np.ones(len(frame.masses), np.int64)
    drawn_numbers[: frame.n_heavy] = 6 + (frame.is_edge_nitrogen | frame.is_inner_nitrogen)
    order = list(calculated.GetSubstructMatch(graph_molecule(drawn_numbers, frame.bonds)))
    if not order:
        return None
    centred = coordinates[order] - coordinates[order].mean(axis=0)
    flat = np.column_stack([frame.positions.real, frame.positions.imag, np.zeros(len(order))])
    rotation = orthogonal_procrustes(centred, flat)[0]
    if np.sqrt(((centred @ rotation - flat) ** 2).sum(axis=1).mean()) > _MAX_MISFIT:
        return None
    return rotation.T @ np.array(row["dipole_derivatives"])[order] @ rotation
