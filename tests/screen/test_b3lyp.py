"""Our B3LYP derivatives, against PySCF's own and against finite differences."""

import numpy as np
import pytest
from pyscf import dft

from screen.dft.b3lyp import response
from screen.dft.b3lyp.state import GRID, State
from screen.dft.calculation import make_molecule
from screen.structures.geometry import Geometry, embed


def bent(smiles, charge, level):
    """Away from the minimum, and without any symmetry that could hide a wrong term."""
    geometry = embed(smiles)
    noise = np.random.default_rng(0).normal(0, 0.03, geometry.coordinates.shape)
    moved = Geometry(geometry.atomic_numbers, geometry.coordinates + noise)
    return make_molecule(moved, charge, 1 + charge, level)


def pyscfs_own(molecule):
    scf = dft.KS(molecule, xc="b3lyp").density_fit(auxbasis="weigend")
    scf.grids.atom_grid = GRID
    return scf.run(conv_tol=1e-11, conv_tol_cpscf=1e-6, chkfile=None)


@pytest.mark.parametrize(
    ("smiles", "charge", "level"), [("C=O", 0, "b3lyp/4-31g"), ("O", 1, "b3lyp/6-31g*")]
)
def test_energy_gradient_and_hessian_equal_pyscfs(smiles, charge, level):
    molecule = bent(smiles, charge, level)
    state, scf = State(molecule), pyscfs_own(molecule)
    assert state.energy == pytest.approx(scf.e_tot, abs=3e-6)
    gradient = scf.nuc_grad_method().set(grid_response=True).kernel()
    np.testing.assert_allclose(state.gradient(), gradient, atol=2e-5)
    ours = state.second_derivatives()[1].reshape(molecule.natm, 3, molecule.natm, 3)
    # PySCF leaves the grid's error in each atom's own block.
    between_atoms = ~np.eye(molecule.natm, dtype=bool)
    np.testing.assert_allclose(
        ours.transpose(0, 2, 1, 3)[between_atoms], scf.Hessian().kernel()[between_atoms], atol=6e-5
    )
    np.testing.assert_allclose(ours.sum(axis=0), 0, atol=2e-4)


@pytest.mark.slow
def test_dipole_derivatives_equal_finite_differences_of_the_dipole(monkeypatch):
    molecule = bent("O", 1, "b3lyp/4-31g")
    state = State(molecule)
    derivatives, _ = state.second_derivatives()
    np.testing.assert_allclose(derivatives.sum(axis=0), np.eye(3), atol=1e-3)
    dipoles = []
    for step in (0.01, -0.01):
        moved = molecule.atom_coords()
        moved[1, 0] += step
        scf = pyscfs_own(molecule.set_geom_(moved, "Bohr", inplace=False))
        dipoles.append(scf.dip_moment(unit="AU", verbose=0))
    np.testing.assert_allclose(derivatives[1, 0], (dipoles[0] - dipoles[1]) / 0.02, atol=1e-3)
    # A large molecule rebuilds its exchange kernel at each use.
    monkeypatch.setattr(response, "EXCHANGE_CACHE_BYTES", 0)
    np.testing.assert_allclose(
        state.second_derivatives(dipoles_only=True)[0], derivatives, atol=3e-4
    )
