"""The Kohn–Sham orbitals of one converged state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from screen.support.arrays import Array


@dataclass(frozen=True)
class Spin:
    """One spin's orbitals as columns over the basis, and their energies."""

    occupied: Array
    virtual: Array
    occupied_energies: Array
    virtual_energies: Array


@dataclass(frozen=True)
class Orbitals:
    molecule: Any
    spins: list[Spin]

    @classmethod
    def of(cls, scf: Any) -> Orbitals:
        n_orbitals = np.shape(scf.mo_occ)[-1]
        coefficients = np.reshape(scf.mo_coeff, (-1, scf.mol.nao, n_orbitals))
        energies = np.reshape(scf.mo_energy, (-1, n_orbitals))
        is_filled = np.reshape(scf.mo_occ, (-1, n_orbitals)) > 0
        spins = [
            Spin(columns[:, filled], columns[:, ~filled], levels[filled], levels[~filled])
            for columns, levels, filled in zip(coefficients, energies, is_filled, strict=True)
        ]
        return cls(scf.mol, spins)

    @property
    def occupancy(self) -> int:
        """Electrons in each occupied orbital."""
        return 2 // len(self.spins)

    @cached_property
    def densities(self) -> Array:
        """spins × basis × basis. A closed shell's one matrix counts both spins."""
        return self.occupancy * np.array([spin.occupied @ spin.occupied.T for spin in self.spins])

    @cached_property
    def energy_weighted_density(self) -> Array:
        """basis × basis."""
        parts = [(spin.occupied * spin.occupied_energies) @ spin.occupied.T for spin in self.spins]
        return self.occupancy * np.sum(parts, axis=0)


def functions_by_atom(molecule: Any) -> list[slice]:
    return [slice(start, stop) for start, stop in molecule.aoslice_by_atom()[:, 2:]]


def sum_by_atom(molecule: Any, values: Array, axis: int) -> Array:
    """Turn an axis over the molecule's functions into one over its atoms."""
    return np.add.reduceat(values, molecule.aoslice_by_atom()[:, 2], axis=axis)


def spread_to_atoms(molecule: Any, values: Array) -> Array:
    """From 3 × functions × n to changes × functions × n: each atom keeps its own functions."""
    spread = np.zeros((molecule.natm, *values.shape))
    for atom, own in enumerate(functions_by_atom(molecule)):
        spread[atom, :, own] = values[:, own]
    return spread.reshape(3 * molecule.natm, *values.shape[1:])


def as_hessian(blocks: Array) -> Array:
    """From 3 × 3 × atoms × atoms to changes × changes."""
    size = 3 * blocks.shape[-1]
    return blocks.transpose(2, 0, 3, 1).reshape(size, size)
