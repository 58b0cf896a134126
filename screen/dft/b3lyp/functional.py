"""The part of B3LYP that is integrated on a grid: its potential, gradient and Hessian."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf import dft

from screen.dft.b3lyp.grid import Block
from screen.dft.b3lyp.orbitals import Orbitals, as_hessian, spread_to_atoms, sum_by_atom
from screen.support.arrays import Array

# PySCF's "b3lyp" has the VWN-RPA correlation of Gaussian's, which PAHdb used.
FUNCTIONAL = "b3lyp"
EXACT_EXCHANGE = 0.2
# For x, y and z: where PySCF keeps that derivative of a function, and of its gradient.
_DERIVATIVES = [[1, 4, 5, 6], [2, 5, 7, 8], [3, 6, 8, 9]]
_LIBXC = dft.numint.NumInt()


@dataclass(frozen=True)
class LocalTerms:
    """The functional on one block of points.

    `energy` is per volume. `potential` (spins × 4 × points) and `kernel` (points × 4 spins ×
    4 spins) are its first and second derivatives by the density, times the points' weights.
    """

    energy: Array
    potential: Array
    kernel: Array


def local_terms(block: Block, values: Array, densities: Array, order: int) -> LocalTerms:
    """The kernel is empty unless `order` is 2."""
    n_spins = len(densities)
    n_points = len(block.weights)
    density = np.einsum("cmg,smg->scg", values[:4], densities @ values[0]).astype(float)
    density[:, 1:] *= 2
    per_electron, first, second, _ = _LIBXC.eval_xc_eff(
        FUNCTIONAL, density if n_spins == 2 else density[0], deriv=order, xctype="GGA"
    )
    potential = (first * block.weights).reshape(n_spins, 4, n_points)
    kernel = np.empty(0)
    if order == 2:
        kernel = (second * block.weights).reshape(4 * n_spins, 4 * n_spins, n_points).T
    return LocalTerms(
        per_electron * density[:, 0].sum(axis=0),
        potential.astype(np.float32),
        np.ascontiguousarray(kernel, np.float32),
    )


class Integrator(dft.numint.NumInt):
    """Serves PySCF's SCF loop, and evaluates the basis once for all of its cycles."""

    def __init__(self, molecule: Any, grid: list[Block]) -> None:
        super().__init__()
        self._blocks = [(block, block.basis_values(molecule, 1)) for block in grid]

    def nr_rks(self, molecule: Any, _grid: Any, _name: str, density: Array, **_: Any) -> Any:
        """Return the number of electrons, the energy, and the potential over the basis."""
        densities = np.asarray(density, np.float32).reshape(-1, molecule.nao, molecule.nao)
        energy = 0.0
        halves = np.zeros(densities.shape)
        for block, values in self._blocks:
            terms = local_terms(block, values, densities, 1)
            energy += terms.energy @ block.weights
            # Adding the transpose below completes the gradient's term, but doubles this one.
            terms.potential[:, 0] /= 2
            halves += np.einsum("scg,cmg->smg", terms.potential, values) @ values[0].T
        potential = halves + halves.transpose(0, 2, 1)
        return molecule.nelectron, energy, potential.reshape(np.shape(density))

    nr_uks = nr_rks


def gradient(orbitals: Orbitals, grid: list[Block]) -> Array:
    """atoms × 3. It includes the grid's own motion, without which forces never quite vanish."""
    molecule = orbitals.molecule
    densities = orbitals.densities.astype(np.float32)
    total = np.zeros((molecule.natm, 3))
    for block in grid:
        values = block.basis_values(molecule, 2)
        terms = local_terms(block, values, densities, 1)
        by_function = np.zeros((molecule.nao, 3))
        for density, potential in zip(densities, terms.potential, strict=True):
            on_moved, on_partner = _potential_on_basis(potential, values)
            by_function -= 2 * np.einsum("xmg,mg->mx", on_moved, density @ values[0])
            by_function -= 2 * np.einsum("xmg,mg->mx", values[1:4], density @ on_partner)
        total += sum_by_atom(molecule, by_function, 0) + block.weight_gradients @ terms.energy
        total[block.atom] -= by_function.sum(axis=0)
    return total


def frozen_terms(orbitals: Orbitals, grid: list[Block]) -> tuple[Array, list[Array]]:
    """What displacements do while the orbitals' coefficients stay as they are.

    Return the Hessian, and each spin's change of Fock matrix as changes × basis × occupied.
    """
    molecule = orbitals.molecule
    n_changes = 3 * molecule.natm
    n_basis = molecule.nao
    densities = orbitals.densities.astype(np.float32)
    occupied = [spin.occupied.astype(np.float32) for spin in orbitals.spins]
    hessian = np.zeros((n_changes, n_changes))
    focks = [np.zeros((n_changes, *columns.shape)) for columns in occupied]
    one_moved = np.zeros((len(densities), 3, n_basis, n_basis))
    both_moved = np.zeros((len(densities), 3 * n_basis, 3 * n_basis))
    for block in grid:
        values = block.basis_values(molecule, 2)
        terms = local_terms(block, values, densities, 2)
        density_changes = _displaced_densities(molecule, values, densities)
        potential_changes = density_changes @ terms.kernel
        hessian += np.tensordot(density_changes, potential_changes, ([0, 2], [0, 2]))
        by_point = np.ascontiguousarray(values[:4].transpose(2, 0, 1))
        slopes = values[1:4].reshape(3 * n_basis, -1)
        for spin, changes in enumerate(np.split(potential_changes, len(densities), axis=2)):
            focks[spin] += fock_changes(changes, by_point, orbital_values(by_point, occupied[spin]))
            on_moved, on_partner = _potential_on_basis(terms.potential[spin], values)
            one_moved[spin] -= on_moved @ values[0].T + values[1:4] @ on_partner.T
            # As in the potential, the transpose is added later.
            on_moved -= terms.potential[spin, 0] / 2 * values[1:4]
            both_moved[spin] += on_moved.reshape(3 * n_basis, -1) @ slopes.T
    for own, fock, matrix in zip(orbitals.spins, focks, one_moved, strict=True):
        rows = spread_to_atoms(molecule, matrix)
        fock += (rows + rows.transpose(0, 2, 1)) @ own.occupied
    both_moved = both_moved.reshape(-1, 3, n_basis, 3, n_basis)
    pairs = 2 * np.einsum("sxmyn,smn->xymn", both_moved, orbitals.densities)
    half = as_hessian(sum_by_atom(molecule, sum_by_atom(molecule, pairs, 2), 3))
    return hessian + half + half.T, focks


def orbital_values(basis: Array, columns: Array) -> Array:
    """From points × 4 × basis to points × 4 × orbitals."""
    return np.tensordot(basis, columns, 1)


def fock_changes(potentials: Array, basis: Array, occupied: Array) -> Array:
    """Integrate potentials (points × changes × 4) to changes × basis × occupied.

    `basis` and `occupied` hold those functions' values, as points × 4 × functions.
    """
    on_occupied = np.tensordot(basis[:, 0], potentials @ occupied, (0, 0))
    on_basis = np.tensordot(occupied[:, 0], potentials[..., 1:] @ basis[:, 1:], (0, 0))
    return on_occupied.transpose(1, 0, 2) + on_basis.transpose(1, 2, 0)


def _potential_on_basis(potential: Array, values: Array) -> tuple[Array, Array]:
    """A product of two functions, the first of which moves, feels the potential on each.

    Return the factor of the first (3 × basis × points), and of its partner (basis × points).
    """
    on_moved = [np.einsum("cg,cmg->mg", potential, values[rows]) for rows in _DERIVATIVES]
    return np.array(on_moved), np.einsum("cg,cmg->mg", potential[1:], values[1:4])


def _displaced_densities(molecule: Any, values: Array, densities: Array) -> Array:
    """How each displacement changes the density: points × changes × 4 spins."""
    membership = sum_by_atom(molecule, np.eye(molecule.nao, dtype=np.float32), 0)
    changes = np.empty((values.shape[-1], molecule.natm, 3, len(densities), 4), np.float32)
    for spin, density in enumerate(densities):
        partners = density @ values[:4]
        for axis, rows in enumerate(_DERIVATIVES):
            products = values[rows] * partners[0]
            products[1:] += values[1 + axis] * partners[1:]
            changes[:, :, axis, spin] = -2 * (membership @ products).T
    return changes.reshape(len(changes), 3 * molecule.natm, -1)
