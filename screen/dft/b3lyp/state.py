"""A converged B3LYP state at one geometry, and its derivatives."""

from typing import Any

import numpy as np
from pyscf import dft, lib

from screen.dft.b3lyp import functional
from screen.dft.b3lyp.grid import make_grid
from screen.dft.b3lyp.orbitals import Orbitals, as_hessian, spread_to_atoms, sum_by_atom
from screen.dft.b3lyp.repulsion import FittedIntegrals, Repulsion
from screen.dft.b3lyp.response import Response
from screen.dft.errors import CalculationError
from screen.support.arrays import Array

# Radial and angular points. Against (75, 302), benzene's lines move by under 1 cm⁻¹.
GRID = (50, 194)
MAX_SCF_CYCLES = 100
# The orbital gradient decides convergence. The energy has single precision's noise in it.
TIGHT_SCF = 3e-5
_ENERGY_TOLERANCE = 1e-4
_LEVEL_SHIFT = 0.3
_HESSIAN_RESIDUAL = 2e-3
_DIPOLE_RESIDUAL = 1e-4
_FIELDS = slice(-3, None)


class State:
    """`guess` is the same state at a nearby geometry."""

    def __init__(
        self,
        molecule: Any,
        guess: Orbitals | None = None,
        tolerance: float = TIGHT_SCF,
        grid_shape: tuple[int, int] = GRID,
    ) -> None:
        self._grid = make_grid(molecule, grid_shape)
        self._integrals = FittedIntegrals(molecule)
        scf = dft.KS(molecule, xc=functional.FUNCTIONAL).density_fit()
        scf.with_df._cderi = self._integrals.factors
        scf._numint = functional.Integrator(molecule, self._grid)
        # The integrator has the grid. This keeps PySCF from building one of its own.
        scf.grids.coords = np.zeros((1, 3))
        scf.set(max_cycle=MAX_SCF_CYCLES, chkfile=None, conv_check=False)
        scf.set(conv_tol=_ENERGY_TOLERANCE, conv_tol_grad=tolerance)
        scf.kernel(dm0=guess and _carried_over(guess, molecule))
        if not scf.converged:
            # Electrons can hop between nearly degenerate orbitals for ever. A shift parts those,
            # and is taken off again because derivatives need the true orbital energies.
            scf.set(level_shift=_LEVEL_SHIFT).kernel()
            scf.set(level_shift=0).kernel()
        if not scf.converged:
            raise CalculationError(f"the SCF did not converge in {MAX_SCF_CYCLES} cycles")
        self.energy = float(scf.e_tot)
        self.orbitals = Orbitals.of(scf)
        self.molecule = molecule

    def gradient(self) -> Array:
        """atoms × 3, in hartree/bohr."""
        orbitals = self.orbitals
        molecule = self.molecule
        one_electron = molecule.UHF().nuc_grad_method()
        core_slopes = one_electron.hcore_generator()
        density = orbitals.densities.sum(axis=0)
        core = [np.tensordot(core_slopes(atom), density) for atom in range(molecule.natm)]
        overlap = np.einsum(
            "xmn,mn->mx", molecule.intor("int1e_ipovlp"), orbitals.energy_weighted_density
        )
        return (
            one_electron.grad_nuc()
            + np.array(core)
            + 2 * sum_by_atom(molecule, overlap, 0)
            + Repulsion(orbitals, self._integrals).gradient()
            + functional.gradient(orbitals, self._grid)
        )

    def second_derivatives(self, dipoles_only: bool = False) -> tuple[Array, Array | None]:
        """Return ∂μ/∂R in e, and unless `dipoles_only` the Hessian in hartree/bohr².

        The first is atoms × displacement × dipole component, and the second 3N × 3N.
        """
        repulsion = Repulsion(self.orbitals, self._integrals)
        hessian, repulsion_focks = repulsion.frozen_terms()
        if not dipoles_only:
            hessian += repulsion.curvature() + self._one_electron_curvature()
        del repulsion
        functional_hessian, functional_focks = functional.frozen_terms(self.orbitals, self._grid)
        focks = list(map(np.add, repulsion_focks, functional_focks, strict=True))
        relaxation = self._relaxation(focks, dipoles_only)
        # The dipole is minus the energy's derivative by the field.
        dipoles = self._frozen_dipole_derivatives() - relaxation[:-3, _FIELDS].reshape(-1, 3, 3)
        if dipoles_only:
            return dipoles, None
        return dipoles, _translation_invariant(hessian + functional_hessian + relaxation[:-3, :-3])

    def _relaxation(self, two_electron_focks: list[Array], dipoles_only: bool) -> Array:
        """What the orbitals' response adds to the energy's second derivatives.

        The changes are the displacements, and then an electric field along x, y and z.
        """
        molecule = self.molecule
        spins = self.orbitals.spins
        core_slopes = molecule.UHF().nuc_grad_method().hcore_generator()
        cores = np.concatenate([*map(core_slopes, range(molecule.natm)), molecule.intor("int1e_r")])
        overlaps = np.zeros_like(cores)
        overlaps[:-3] = -spread_to_atoms(molecule, molecule.intor("int1e_ipovlp"))
        overlaps = overlaps + overlaps.mT
        response = Response(self.orbitals, self._integrals)
        # Keeping the occupied orbitals orthonormal fixes one part of their change outright.
        occupied_overlaps = [spin.occupied.T @ overlaps @ spin.occupied for spin in spins]
        induced = response.fock_changes(
            [-spin.occupied @ own / 2 for spin, own in zip(spins, occupied_overlaps, strict=True)]
        )
        half = np.zeros((len(cores), len(cores)))
        forces = []
        for index, spin in enumerate(spins):
            fock = cores @ spin.occupied
            fock[:-3] += two_electron_focks[index]
            fock -= overlaps @ (spin.occupied * spin.occupied_energies)
            forces.append(spin.virtual.T @ (fock + induced[index]))
            occupied_fock = spin.occupied.T @ (fock + induced[index] / 2)
            half -= np.tensordot(occupied_overlaps[index], occupied_fock, ([1, 2], [1, 2]))
        if dipoles_only:
            half += response.relaxation(forces, _FIELDS, _DIPOLE_RESIDUAL)
        else:
            half += response.relaxation(forces, slice(None), _HESSIAN_RESIDUAL)
        return self.orbitals.occupancy * (half + half.T)

    def _one_electron_curvature(self) -> Array:
        molecule = self.molecule
        one_electron = molecule.UHF().Hessian()
        core_curvature = one_electron.hcore_generator()
        density = self.orbitals.densities.sum(axis=0)
        overlap = molecule.intor("int1e_ipovlpip") * self.orbitals.energy_weighted_density
        blocks = -2 * sum_by_atom(molecule, sum_by_atom(molecule, overlap, 1), 2)
        blocks = blocks.reshape(3, 3, molecule.natm, molecule.natm)
        for first, second in zip(*np.triu_indices(molecule.natm, 1), strict=True):
            block = np.tensordot(core_curvature(first, second), density)
            blocks[..., first, second] += block
            blocks[..., second, first] += block.T
        return as_hessian(blocks + one_electron.hess_nuc().transpose(2, 3, 0, 1))

    def _frozen_dipole_derivatives(self) -> Array:
        """Nuclei and basis functions that move, with the orbitals' coefficients fixed."""
        molecule = self.molecule
        integrals = molecule.intor("int1e_irp").reshape(3, 3, molecule.nao, molecule.nao)
        by_function = 2 * np.einsum("fxmn,smn->nxf", integrals, self.orbitals.densities)
        nuclei = molecule.atom_charges()[:, None, None] * np.eye(3)
        return sum_by_atom(molecule, by_function, 0) + nuclei


def _translation_invariant(hessian: Array) -> Array:
    """Set each atom's own block so that moving the whole molecule takes no force."""
    n_atoms = len(hessian) // 3
    blocks = hessian.reshape(n_atoms, 3, n_atoms, 3).copy()
    atoms = np.arange(n_atoms)
    blocks[atoms, :, atoms] -= blocks.sum(axis=2)
    restored = blocks.reshape(hessian.shape)
    return (restored + restored.T) / 2


def _carried_over(orbitals: Orbitals, molecule: Any) -> Array:
    """The density of orbitals that keep their coefficients in Löwdin's basis as the atoms move."""
    transport = _overlap_power(molecule, -0.5) @ _overlap_power(orbitals.molecule, 0.5)
    columns = transport @ np.array([np.hstack([s.occupied, s.virtual]) for s in orbitals.spins])
    counts = np.array([[spin.occupied.shape[1]] for spin in orbitals.spins])
    filling = float(orbitals.occupancy) * (np.arange(columns.shape[2]) < counts)
    density = (columns * filling[:, None]) @ columns.mT
    # PySCF's exchange is much faster when it is told the orbitals behind a density.
    return lib.tag_array(density.squeeze(), mo_coeff=columns.squeeze(), mo_occ=filling.squeeze())


def _overlap_power(molecule: Any, power: float) -> Array:
    values, vectors = np.linalg.eigh(molecule.intor("int1e_ovlp"))
    return (vectors * values**power) @ vectors.T
