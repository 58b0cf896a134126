"""Coulomb repulsion and exact exchange from fitted densities: their gradient and Hessian."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf import df, lib
from scipy.linalg import cholesky, solve_triangular

from screen.dft.b3lyp.functional import EXACT_EXCHANGE
from screen.dft.b3lyp.orbitals import (
    Orbitals,
    as_hessian,
    functions_by_atom,
    sum_by_atom,
)
from screen.support.arrays import Array

# Made for Coulomb terms alone, but a fifth of exact exchange asks little more of it.
_FITTING_BASIS = "weigend"


class FittedIntegrals:
    """(μν|λσ) as Σ factors[P, μν] factors[P, λσ], where μν runs over a lower triangle."""

    def __init__(self, molecule: Any) -> None:
        self.molecule = molecule
        self.fitting = df.make_auxmol(molecule, _FITTING_BASIS)
        self._metric_root = cholesky(self.fitting.intor("int2c2e"), lower=True)
        self._inverse_root = solve_triangular(
            self._metric_root, np.eye(self.fitting.nao), lower=True
        )
        self.factors = self.whitened(df.incore.aux_e2(molecule, self.fitting, aosym="s2ij").T)

    def whitened(self, integrals: Array) -> Array:
        """Take a first axis over the fitting functions to one in which their metric is 1."""
        return np.tensordot(self._inverse_root, integrals, 1)

    def coefficients(self, factors: Array) -> Array:
        """Take a first axis of factors to coefficients of the fitting functions."""
        return np.tensordot(self._inverse_root.T, factors, 1)

    def half_transformed(self, occupied: Array) -> Array:
        """The factors as fitting × basis × occupied."""
        parts = [self.factors[own] for own in functions_by_atom(self.fitting)]
        return np.concatenate([lib.unpack_tril(part) @ occupied for part in parts])

    def derivatives(self, name: str, atom: int, bra: slice, ket: slice) -> Array:
        """Integrals with one atom's fitting functions, as components × fitting × ν × μ.

        μ is of the atoms `bra`, and ν of the atoms `ket`.
        """
        shells = self.molecule.aoslice_by_atom()[:, :2]
        ranges = (
            shells[bra].min(),
            shells[bra].max(),
            shells[ket].min(),
            shells[ket].max(),
            *self.fitting.aoslice_by_atom()[atom, :2],
        )
        integrals = df.incore.aux_e2(self.molecule, self.fitting, name, shls_slice=ranges)
        return integrals.transpose(0, 3, 2, 1)


class Repulsion:
    """The fitted two-electron energy of one state."""

    def __init__(self, orbitals: Orbitals, integrals: FittedIntegrals) -> None:
        self._orbitals = orbitals
        self._integrals = integrals
        self._molecule = integrals.molecule
        self._fitting = integrals.fitting
        self._occupied = [spin.occupied for spin in orbitals.spins]
        # For each spin, the fit of each product μi, and of each product ij.
        self._mixed_fits = [
            integrals.coefficients(integrals.half_transformed(columns))
            for columns in self._occupied
        ]
        self._pair_fits = [
            columns.T @ fits for columns, fits in zip(self._occupied, self._mixed_fits, strict=True)
        ]
        traces = [np.einsum("pii->p", fits) for fits in self._pair_fits]
        self._density_fit = orbitals.occupancy * np.sum(traces, axis=0)
        self._metric_slopes = self._fitting.intor("int2c2e_ip1")

    def gradient(self) -> Array:
        """atoms × 3."""
        by_function = np.einsum("xpq,pq->px", self._metric_slopes, self._metric_weights())
        total = sum_by_atom(self._fitting, by_function, 0)
        for atom, own, slopes in self._slopes():
            by_function = 2 * np.einsum("xpnm,pnm->mx", slopes, self._integral_weights(own))
            total -= sum_by_atom(self._molecule, by_function, 0)
            # An integral stays the same when its three functions move together.
            total[atom] += by_function.sum(axis=0)
        return total

    def curvature(self) -> Array:
        """The Hessian's terms in the integrals' second derivatives."""
        molecule = self._molecule
        fitting = self._fitting
        functions = functions_by_atom(molecule)
        half = np.zeros((9, molecule.natm, molecule.natm))
        everything = slice(None)
        for atom, own in enumerate(functions_by_atom(fitting)):
            weights = self._integral_weights(own)
            integrals = self._integrals.derivatives("int3c2e_ip1ip2", atom, everything, everything)
            by_function = 2 * np.einsum("xpnm,pnm->xm", integrals, weights)
            half[:, :, atom] += sum_by_atom(molecule, by_function, 1)
            for other in range(1, molecule.natm):
                integrals = self._integrals.derivatives(
                    "int3c2e_ipvip1", atom, slice(other), slice(other, other + 1)
                )
                pair_weights = weights[:, functions[other], : functions[other].start]
                by_function = 2 * np.einsum("xpnm,pnm->xm", integrals, pair_weights)
                starts = [earlier.start for earlier in functions[:other]]
                half[:, :other, other] += np.add.reduceat(by_function, starts, axis=1)
        pairs = fitting.intor("int2c2e_ip1ip2") * self._metric_weights()
        half -= sum_by_atom(fitting, sum_by_atom(fitting, pairs, 1), 2) / 2
        hessian = as_hessian(half.reshape(3, 3, molecule.natm, molecule.natm))
        return hessian + hessian.T

    def frozen_terms(self) -> tuple[Array, list[Array]]:
        """As `functional.frozen_terms`. The Hessian lacks `curvature`."""
        n_changes = 3 * self._molecule.natm
        occupancy = self._orbitals.occupancy
        focks, half_slopes = self._moved_integrals()
        hessian = np.zeros((n_changes, n_changes))
        density_misfit = np.zeros((self._fitting.nao, n_changes))
        for spin, fock in enumerate(focks):
            mixed_fits = self._mixed_fits[spin].transpose(1, 0, 2).reshape(fock.shape[1], -1)
            for orbital, misfit in enumerate(self._misfits(spin, half_slopes.pop(0))):
                density_misfit += occupancy * misfit[:, orbital]
                exchange = mixed_fits @ misfit.reshape(-1, n_changes)
                fock[..., orbital] -= EXACT_EXCHANGE * exchange.T
                # The pairs ij and ji are equal, so those with j < i count twice.
                whitened = self._integrals.whitened(misfit[:, : orbital + 1])
                whitened[:, :orbital] *= np.sqrt(2)
                rows = whitened.reshape(-1, n_changes)
                hessian -= EXACT_EXCHANGE * occupancy * (rows.T @ rows)
        for fock, fits in zip(focks, self._mixed_fits, strict=True):
            fock += np.tensordot(density_misfit, fits, (0, 0))
        whitened = self._integrals.whitened(density_misfit)
        return hessian + whitened.T @ whitened, focks

    def _slopes(self) -> Iterator[tuple[int, slice, Array]]:
        """Each atom, its fitting functions, and their (∇μ ν|P) as 3 × fitting × ν × μ."""
        everything = slice(None)
        for atom, own in enumerate(functions_by_atom(self._fitting)):
            yield (
                atom,
                own,
                self._integrals.derivatives("int3c2e_ip1", atom, everything, everything),
            )

    def _fock_weights(self, spin: int, own: slice) -> Array:
        """The weight of (μν|P) in the Fock element μi, as fitting × ν × occupied."""
        coulomb = self._density_fit[own, None, None] * self._occupied[spin]
        return coulomb - EXACT_EXCHANGE * self._occupied[spin] @ self._pair_fits[spin][own]

    def _integral_weights(self, own: slice) -> Array:
        """The weight of (μν|P) in the energy's derivatives, as fitting × ν × μ."""
        parts = [
            self._fock_weights(spin, own) @ (self._orbitals.occupancy * columns.T)
            for spin, columns in enumerate(self._occupied)
        ]
        return sum(parts[1:], parts[0])

    def _metric_weights(self) -> Array:
        """Minus twice the weight of (P|Q) in the energy's derivatives."""
        weights = np.outer(self._density_fit, self._density_fit)
        for fits in self._pair_fits:
            rows = fits.reshape(len(fits), -1)
            weights -= EXACT_EXCHANGE * self._orbitals.occupancy * (rows @ rows.T)
        return weights

    def _moved_integrals(self) -> tuple[list[Array], list[Array]]:
        """For each spin, the Fock matrix's changes while the fits stay as they are, and (∇μ j|P).

        The latter is basis × 3 × fitting × occupied.
        """
        molecule = self._molecule
        n_basis = molecule.nao
        focks = [np.zeros((molecule.natm, 3, *columns.shape)) for columns in self._occupied]
        half_slopes = [
            np.empty((n_basis, 3, self._fitting.nao, columns.shape[1]))
            for columns in self._occupied
        ]
        for fitting_atom, own, slopes in self._slopes():
            by_moved = np.ascontiguousarray(slopes.transpose(3, 0, 1, 2))
            by_partner = np.ascontiguousarray(slopes.transpose(0, 2, 3, 1))
            for spin, fock in enumerate(focks):
                half_slopes[spin][:, :, own] = np.tensordot(by_moved, self._occupied[spin], 1)
                weights = self._fock_weights(spin, own)
                row_moved = np.tensordot(by_moved, weights, 2).transpose(1, 0, 2)
                for atom, moved in enumerate(functions_by_atom(molecule)):
                    change = np.tensordot(
                        by_partner[:, :, moved], weights[:, moved], ([2, 3], [1, 0])
                    )
                    change[:, moved] += row_moved[:, moved]
                    fock[atom] -= change
                    fock[fitting_atom] += change
        return [fock.reshape(3 * molecule.natm, n_basis, -1) for fock in focks], half_slopes

    def _misfits(self, spin: int, half_slopes: Array) -> Iterator[Array]:
        """For each orbital i, how far displacements move (ij|P) from its frozen fit.

        Each is fitting × occupied × changes. All of them at once would not fit the memory.
        """
        molecule = self._molecule
        fitting = self._fitting
        occupied = self._occupied[spin]
        n_fitting = fitting.nao
        n_occupied = occupied.shape[1]
        owners = list(zip(functions_by_atom(molecule), functions_by_atom(fitting), strict=True))
        for orbital in range(n_occupied):
            fits = self._pair_fits[spin][:, orbital]
            partner_slopes = np.ascontiguousarray(half_slopes[..., orbital])
            misfit = np.empty((molecule.natm, 3, n_fitting, n_occupied))
            for atom, (moved, _) in enumerate(owners):
                misfit[atom] = -np.tensordot(occupied[moved, orbital], half_slopes[moved], 1)
                misfit[atom] -= np.tensordot(partner_slopes[moved], occupied[moved], (0, 0))
            fitting_moved = self._metric_slopes @ fits - misfit.sum(axis=0)
            for atom, (_, own) in enumerate(owners):
                misfit[atom] += self._metric_slopes[:, own].transpose(0, 2, 1) @ fits[own]
                misfit[atom, :, own] += fitting_moved[:, own]
            by_change = misfit.reshape(-1, n_fitting, n_occupied)
            yield np.ascontiguousarray(by_change.transpose(1, 2, 0))
