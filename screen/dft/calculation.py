"""B3LYP/4-31G geometries, dipole derivatives and Hessians, through PySCF."""

import contextlib
import io
import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf import dft, gto
from pyscf.geomopt import geometric_solver

from screen.structures.geometry import Geometry

# Radial and angular points. Against (75, 302), benzene's lines move by under 1 cm⁻¹.
_GRID = (50, 194)
# The orbitals' response to moving atoms, most of a Hessian's cost, needs fewer points still.
_RESPONSE_GRID = (30, 110)
_POINTS_PER_BLOCK = 8 * dft.numint.BLKSIZE
_FIELD_AU = 1e-3
_MAX_OPTIMISATION_STEPS = 100


class _CacheSizedIntegrator(dft.numint.NumInt):
    """PySCF fills the memory with grid points. Blocks that fit the cache are faster."""

    def block_loop(self, *arguments: Any, **options: Any) -> Any:
        return super().block_loop(*arguments, **options | {"blksize": _POINTS_PER_BLOCK})


class CalculationError(Exception):
    """A calculation that must not become a spectrum."""


class Calculation:
    """One molecule in one charge and spin state. Call `optimise` first."""

    def __init__(
        self, start: Geometry, charge: int, multiplicity: int, max_scf_cycles: int = 100
    ) -> None:
        molecule = gto.M(
            atom=list(zip(start.symbols, start.coordinates, strict=True)),
            basis="4-31g",
            charge=charge,
            spin=multiplicity - 1,
            verbose=0,
        )
        # PySCF's "b3lyp" has the VWN-RPA correlation of Gaussian's, which PAHdb used.
        self._scf = dft.KS(molecule, xc="b3lyp").density_fit(auxbasis="def2-universal-jkfit")
        self._scf.grids.atom_grid = _GRID
        self._scf._numint = _CacheSizedIntegrator()
        self._scf.max_cycle = max_scf_cycles
        self._scf.conv_tol = 1e-9
        self._scf.chkfile = None

    @property
    def energy_hartree(self) -> float:
        return float(self._scf.e_tot)

    def optimise(self) -> Geometry:
        """Relax the geometry, and leave a converged SCF there."""
        gradient = self._scf.nuc_grad_method().as_scanner()
        # Without the grid's own motion, a coarse grid leaves forces above the threshold.
        gradient.grid_response = True
        with _geometric_silenced():
            converged, molecule = geometric_solver.kernel(
                gradient,
                assert_convergence=False,
                callback=lambda _: _require_converged(gradient.base),
                maxsteps=_MAX_OPTIMISATION_STEPS,
            )
        if not converged:
            raise CalculationError(
                f"the geometry did not converge in {_MAX_OPTIMISATION_STEPS} steps"
            )
        self._scf.reset(molecule).kernel(dm0=gradient.base.make_rdm1())
        _require_converged(self._scf)
        return Geometry(molecule.atom_charges().astype(np.int64), molecule.atom_coords("Angstrom"))

    def dipole_derivatives(self) -> NDArray[np.float64]:
        """Return ∂μ/∂R in e, as atoms × displacement × dipole component.

        It is minus the change of the gradient with an electric field, so six SCFs give it.
        """
        molecule = self._scf.mol
        density = np.asarray(self._scf.make_rdm1())
        relaxation = np.empty((molecule.natm, 3, 3))
        for axis, position in enumerate(molecule.intor("int1e_r")):
            forward, polarised = self._gradient_in_field(_FIELD_AU * position, density)
            backward, _ = self._gradient_in_field(-_FIELD_AU * position, 2 * density - polarised)
            relaxation[:, :, axis] = (backward - forward) / (2 * _FIELD_AU)
        return relaxation + _rigid_dipole_derivatives(molecule, density)

    def hessian(self) -> NDArray[np.float64]:
        """Return the Hessian in hartree/bohr², as 3N × 3N."""
        scf, hessian = self._scf, self._scf.Hessian()
        coarse = scf.copy()
        coarse.grids = dft.Grids(scf.mol).set(atom_grid=_RESPONSE_GRID).build(with_non0tab=True)
        perturbations = hessian.make_h1(scf.mo_coeff, scf.mo_occ)
        orbitals, energies = coarse.Hessian().solve_mo1(
            scf.mo_energy, scf.mo_coeff, scf.mo_occ, perturbations
        )
        blocks = hessian.hess_elec(mo1=orbitals, mo_e1=energies, h1ao=perturbations)
        blocks += hessian.hess_nuc()
        # Grid error sits in each atom's own block, which translational invariance restores.
        atoms = np.arange(len(blocks))
        blocks[atoms, atoms] -= blocks.sum(axis=1)
        return blocks.transpose(0, 2, 1, 3).reshape(3 * len(blocks), -1)

    def _gradient_in_field(
        self, potential: NDArray[np.float64], guess: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        core = self._scf.get_hcore() + potential
        polarised = self._scf.copy()
        polarised.get_hcore = lambda *_: core
        polarised.conv_tol_grad = 1e-5
        polarised.kernel(dm0=guess)
        _require_converged(polarised)
        return polarised.nuc_grad_method().kernel(), np.asarray(polarised.make_rdm1())


def _rigid_dipole_derivatives(molecule: Any, density: NDArray[np.float64]) -> NDArray[np.float64]:
    """Nuclei and basis functions moving in the field: the term that PySCF's gradient lacks."""
    n_orbitals = molecule.nao
    total_density = density.reshape(-1, n_orbitals, n_orbitals).sum(axis=0)
    integrals = molecule.intor("int1e_irp").reshape(3, 3, n_orbitals, n_orbitals)
    per_orbital = 2 * np.einsum("fxmn,mn->nxf", integrals, total_density)
    electrons = np.add.reduceat(per_orbital, molecule.aoslice_by_atom()[:, 2])
    return electrons + molecule.atom_charges()[:, None, None] * np.eye(3)


def _require_converged(scf: Any) -> None:
    if not scf.converged:
        raise CalculationError(f"the SCF did not converge in {scf.max_cycle} cycles")


@contextlib.contextmanager
def _geometric_silenced() -> Any:
    """geomeTRIC replaces the root logger's handlers, and prints every step through them."""
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)
