"""Harmonic line lists from a Hessian and dipole derivatives."""

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from scipy.linalg import null_space

from screen.structures.geometry import Geometry

_WAVENUMBER_PER_ROOT_FORCE = 5140.487  # cm⁻¹ per √(hartree / bohr² / amu)
_INTENSITY_PER_SQUARED_CHARGE = 974.88  # km/mol per e² / amu


def normal_modes(
    geometry: Geometry, hessian: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the 3N − 6 unscaled wavenumbers (cm⁻¹, imaginary as negative) and the modes.

    Modes are rows of 3N Cartesian displacements, in 1/√amu.
    """
    table = Chem.GetPeriodicTable()
    masses = np.array([table.GetMostCommonIsotopeMass(int(z)) for z in geometry.atomic_numbers])
    root_mass = np.repeat(np.sqrt(masses), 3)
    translations = [np.tile(axis, len(masses)) for axis in np.eye(3)]
    rotations = [np.cross(axis, geometry.coordinates).ravel() for axis in np.eye(3)]
    rigid = np.array(translations + rotations) * root_mass
    # The tolerance lets a nearly linear molecule keep both of its bends.
    vibrations = null_space(rigid, rcond=1e-3) / root_mass[:, None]
    forces, modes = np.linalg.eigh(vibrations.T @ hessian @ vibrations)
    wavenumbers = _WAVENUMBER_PER_ROOT_FORCE * np.sign(forces) * np.sqrt(np.abs(forces))
    return wavenumbers, (vibrations @ modes).T


def harmonic_lines(
    geometry: Geometry, hessian: NDArray[np.float64], dipole_derivatives: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the wavenumbers of `normal_modes`, and their intensities in km/mol."""
    wavenumbers, modes = normal_modes(geometry, hessian)
    dipole_changes = modes @ dipole_derivatives.reshape(-1, 3)
    return wavenumbers, _INTENSITY_PER_SQUARED_CHARGE * (dipole_changes**2).sum(axis=1)
