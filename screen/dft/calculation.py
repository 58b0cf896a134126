"""From a starting geometry to a true minimum, its dipole derivatives and its Hessian."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf import gto

from screen.dft.b3lyp.orbitals import Orbitals
from screen.dft.b3lyp.state import State
from screen.dft.errors import CalculationError
from screen.dft.modes import normal_modes
from screen.dft.relaxation import relax
from screen.dft.tasks import Task
from screen.structures.geometry import Geometry
from screen.support.arrays import Array

_DOWNHILL_STEP_ANGSTROM = 0.25
MAX_DOWNHILL_STEPS = 2


@dataclass(frozen=True)
class Minimum:
    """The arrays are as `State.second_derivatives` gives them."""

    geometry: Geometry
    multiplicity: int
    energy_hartree: float
    dipole_derivatives: Array
    hessian: Array | None


def find_minimum(start: Geometry, task: Task) -> Minimum:
    """Relax each of the task's spin states, and take the derivatives of the lowest."""
    relaxed = [
        relax(make_molecule(start, task.charge, multiplicity, task.level))
        for multiplicity in task.multiplicities
    ]
    _, orbitals = min(relaxed, key=lambda outcome: outcome[0])
    for n_steps in range(MAX_DOWNHILL_STEPS + 1):
        found = _derivatives(orbitals, task.dipoles_only)
        if found.hessian is None:
            return found
        wavenumbers, modes = normal_modes(found.geometry, found.hessian)
        if wavenumbers[0] > 0:
            return found
        if n_steps < MAX_DOWNHILL_STEPS:
            step = _DOWNHILL_STEP_ANGSTROM * modes[0] / np.linalg.norm(modes[0])
            downhill = found.geometry.coordinates + step.reshape(-1, 3)
            _, orbitals = relax(orbitals.molecule.set_geom_(downhill, "Angstrom", inplace=False))
    raise CalculationError(
        f"imaginary mode at {-wavenumbers[0]:.0f}i cm⁻¹: the geometry is a saddle point"
    )


def make_molecule(geometry: Geometry, charge: int, multiplicity: int, level: str) -> Any:
    basis = level.partition("/")[2]
    return gto.M(
        atom=list(zip(geometry.symbols, geometry.coordinates, strict=True)),
        basis=basis,
        # Gaussian's 6-31G*, to which PAHdb's factors were fitted, has six Cartesian d functions.
        cart="*" in basis,
        charge=charge,
        spin=multiplicity - 1,
        verbose=0,
    )


def _derivatives(orbitals: Orbitals, dipoles_only: bool) -> Minimum:
    molecule = orbitals.molecule
    state = State(molecule, orbitals)
    geometry = Geometry(molecule.atom_charges().astype(np.int64), molecule.atom_coords("Angstrom"))
    dipole_derivatives, hessian = state.second_derivatives(dipoles_only)
    return Minimum(geometry, molecule.multiplicity, state.energy, dipole_derivatives, hessian)
