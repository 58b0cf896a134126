"""How the orbitals relax when atoms move or a field is applied: coupled-perturbed Kohn–Sham."""

from collections.abc import Iterator

import numpy as np
from pyscf import lib

from screen.dft.b3lyp.functional import EXACT_EXCHANGE, fock_changes, local_terms, orbital_values
from screen.dft.b3lyp.grid import make_grid
from screen.dft.b3lyp.orbitals import Orbitals
from screen.dft.b3lyp.repulsion import FittedIntegrals
from screen.dft.errors import CalculationError
from screen.dft.memory import EXCHANGE_CACHE_BYTES
from screen.support.arrays import Array

# The response is smooth, so it needs fewer points than the energy.
_GRID = (30, 110)
_MAX_ITERATIONS = 40


class Response:
    """The Fock matrix's change that follows from a change of the occupied orbitals."""

    def __init__(self, orbitals: Orbitals, integrals: FittedIntegrals) -> None:
        self._orbitals = orbitals
        self._integrals = integrals
        self._factors = [
            integrals.half_transformed(spin.occupied).astype(np.float32) for spin in orbitals.spins
        ]
        self._exchange_cache: dict[tuple[int, int], Array] = {}
        densities = orbitals.densities.astype(np.float32)
        self._blocks = []
        for block in make_grid(orbitals.molecule, _GRID):
            values = block.basis_values(orbitals.molecule, 1)
            kernel = local_terms(block, values, densities, 2).kernel
            basis = np.ascontiguousarray(values.transpose(2, 0, 1))
            occupied = [
                orbital_values(basis, spin.occupied.astype(np.float32)) for spin in orbitals.spins
            ]
            self._blocks.append((kernel, basis, occupied))

    def fock_changes(self, orbital_changes: list[Array]) -> list[Array]:
        """Both lists have a changes × basis × occupied array for each spin."""
        changes = [change.astype(np.float32) for change in orbital_changes]
        # An orbital appears twice in the density, which makes this the density's factor.
        weight = 2 * self._orbitals.occupancy
        fitted_density = weight * sum(
            np.tensordot(change, factors, ([1, 2], [1, 2]))
            for change, factors in zip(changes, self._factors, strict=True)
        )
        focks = [weight * part for part in self._functional(changes)]
        for spin, (fock, change) in enumerate(zip(focks, changes, strict=True)):
            fock += np.tensordot(fitted_density, self._factors[spin], 1)
            rows = change.transpose(0, 2, 1).reshape(len(change), -1)
            for orbital, kernel in enumerate(self._exchange_kernels(spin)):
                fock[..., orbital] -= EXACT_EXCHANGE * (rows @ kernel)
        return focks

    def relaxation(self, forces: list[Array], wanted: slice, tolerance: float) -> Array:
        """Return −forces · stiffness⁻¹ · forces, as changes × changes.

        `forces` has a changes × virtual × occupied array for each spin. All the changes are solved
        in one growing subspace, until those that are `wanted` are within `tolerance`. Between
        two of those, the result's error is of the tolerance's square.
        """
        spins = self._orbitals.spins
        # In these units the stiffness is 1 plus the response, which is what makes it converge.
        scales = [(s.virtual_energies[:, None] - s.occupied_energies) ** -0.5 for s in spins]
        targets = _joined([force * scale for force, scale in zip(forces, scales, strict=True)])
        subspace = images = np.empty((0, targets.shape[1]))
        residuals = targets[wanted]
        result = np.zeros((len(targets), len(targets)))
        for _ in range(_MAX_ITERATIONS):
            fresh = _directions(residuals - (residuals @ subspace.T) @ subspace, tolerance)
            if not len(fresh):
                return result
            subspace = np.vstack([subspace, fresh])
            images = np.vstack([images, fresh + self._scaled_response(fresh, scales)])
            stiffness = subspace @ images.T
            curvatures, axes = np.linalg.eigh((stiffness + stiffness.T) / 2)
            if curvatures[0] <= 0:
                raise CalculationError("the SCF is unstable: it found an excited state")
            projected = targets @ subspace.T @ axes
            result = -(projected / curvatures) @ projected.T
            residuals = targets[wanted] - (projected[wanted] / curvatures) @ axes.T @ images
        raise CalculationError(f"the response did not converge in {_MAX_ITERATIONS} iterations")

    def _scaled_response(self, rows: Array, scales: list[Array]) -> Array:
        spins = self._orbitals.spins
        parts = np.split(rows, np.cumsum([scale.size for scale in scales])[:-1], axis=1)
        changes = [
            spin.virtual @ (scale * part.reshape(len(rows), *scale.shape))
            for spin, scale, part in zip(spins, scales, parts, strict=True)
        ]
        focks = zip(spins, scales, self.fock_changes(changes), strict=True)
        return _joined([scale * (spin.virtual.T @ fock) for spin, scale, fock in focks])

    def _functional(self, changes: list[Array]) -> list[Array]:
        by_basis = [np.ascontiguousarray(change.transpose(1, 0, 2)) for change in changes]
        by_orbital = [np.ascontiguousarray(change.transpose(2, 0, 1)) for change in changes]
        focks = [np.zeros(change.shape) for change in changes]
        for kernel, basis, occupied in self._blocks:
            densities = []
            for spin, values in enumerate(occupied):
                density = np.tensordot(basis[:, 0], by_basis[spin], 1) @ values.mT
                partners = np.tensordot(values[:, 0], by_orbital[spin], 1)
                density[..., 1:] += partners @ basis[:, 1:].mT
                densities.append(density)
            potentials = np.concatenate(densities, axis=2) @ kernel
            for spin, potential in enumerate(np.split(potentials, len(occupied), axis=2)):
                focks[spin] += fock_changes(potential, basis, occupied[spin])
        return focks

    def _exchange_kernels(self, spin: int) -> Iterator[Array]:
        """For each orbital i, (μν|ij) + (μj|νi) as (j ν) × μ."""
        factors = self._factors[spin]
        n_fitting, n_basis, n_occupied = factors.shape
        cache = self._exchange_cache
        for orbital in range(n_occupied):
            if (spin, orbital) in cache:
                yield cache[spin, orbital]
                continue
            own = np.ascontiguousarray(factors[..., orbital])
            pair_factors = own @ self._orbitals.spins[spin].occupied
            direct = lib.unpack_tril(pair_factors.T @ self._integrals.factors)
            crossed = own.T @ factors.reshape(n_fitting, -1)
            kernel = crossed.reshape(n_basis, n_basis, n_occupied).transpose(2, 0, 1) + direct
            kernel = kernel.reshape(-1, n_basis).astype(np.float32)
            if len(cache) * kernel.nbytes < EXCHANGE_CACHE_BYTES:
                cache[spin, orbital] = kernel
            yield kernel


def _joined(parts: list[Array]) -> Array:
    return np.hstack([part.reshape(len(part), -1) for part in parts])


def _directions(rows: Array, tolerance: float) -> Array:
    """Orthonormal rows that span `rows` to within the tolerance."""
    squares, mixtures = np.linalg.eigh(rows @ rows.T)
    kept = squares > tolerance**2
    return (mixtures[:, kept] / np.sqrt(squares[kept])).T @ rows
