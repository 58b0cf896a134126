import numpy as np
import polars as pl
import pytest
import torch
from scipy.spatial.transform import Rotation

from schemas.model_card import PhysicsSettings
from screen.dft import OWN_RESULTS
from screen.engines.physics.framework import build_framework
from screen.engines.physics.modes import StableEigh
from screen.formats.references.table import References
from screen.training.dipole_targets import aligned_dipole_derivatives
from screen.training.physics_recipe import PhysicsRecipe
from screen.training.scoring import score
from tests import helpers as h


def test_the_eigenvector_gradient_equals_finite_differences():
    def values_and_squared_vectors(matrix):
        values, vectors = StableEigh.apply(matrix + matrix.T)
        # An eigenvector's sign is arbitrary.
        return values, vectors.square()

    matrix = torch.tensor(np.random.default_rng(0).standard_normal((5, 5)), requires_grad=True)
    assert torch.autograd.gradcheck(values_and_squared_vectors, matrix)


def test_the_gradient_is_finite_where_eigenvalues_are_equal():
    matrix = torch.diag(torch.tensor([1.0, 1.0, 2.0])).requires_grad_()
    (StableEigh.apply(matrix)[1].T @ torch.tensor([1.0, 2.0, 3.0]))[0].square().backward()
    assert matrix.grad.isfinite().all()


def test_training_brings_the_spectra_closer_to_dft(tmp_path):
    rows = References.read([OWN_RESULTS]).dft_spectra()

    def errors(steps):
        engine = PhysicsRecipe(PhysicsSettings(steps=steps), rows).train(tmp_path / str(steps))
        spectra = engine.predict(rows.molecules, np.arange(len(rows)), rows.charges, rows.levels)
        return score(rows, spectra.intensity, spectra.absolute)

    before, after = errors(1), errors(60)
    for column in ("emd_low", "total_error_low"):
        assert after[column].mean() < before[column].mean() / 2


@pytest.fixture(scope="module")
def naphthalene():
    molecules = h.molecules_of(h.NAPHTHALENE)
    rows = pl.read_parquet(OWN_RESULTS).filter(structure_key=molecules.structure_key[0].decode())
    return build_framework(molecules.skeletons), rows.filter(charge=1).row(0, named=True)


def test_dipole_targets_obey_the_sum_rule_and_the_plane(naphthalene):
    frame, row = naphthalene
    targets = aligned_dipole_derivatives(frame, row)
    np.testing.assert_allclose(targets.sum(axis=0), np.eye(3), atol=0.01)
    np.testing.assert_allclose(targets[:, :2, 2], 0, atol=0.01)
    # A hydrogen that leaves the plane carries its positive charge along.
    assert (targets[frame.n_heavy :, 2, 2] > 0.1).all()


def test_dipole_targets_follow_the_atoms_through_any_turn_and_order(naphthalene):
    frame, row = naphthalene
    random = np.random.default_rng(0)
    order = random.permutation(len(row["atomic_numbers"]))
    turn = Rotation.random(random_state=0).as_matrix()
    coordinates = np.array(row["coordinates"])
    centred = (coordinates - coordinates.mean(axis=0))[order] @ turn
    # Each atom's tensor is made from its own place, so its target follows from the drawing.
    turned = {
        "atomic_numbers": np.array(row["atomic_numbers"])[order],
        "coordinates": centred + 5,
        "dipole_derivatives": centred[:, :, None] * centred[:, None, :],
    }
    drawn = np.column_stack([frame.positions.real, frame.positions.imag, 0 * frame.masses])
    expected = drawn[:, :, None] * drawn[:, None, :]
    np.testing.assert_allclose(aligned_dipole_derivatives(frame, turned), expected, atol=0.6)


def test_another_molecule_gives_no_dipole_targets(naphthalene):
    azulene = build_framework(h.molecules_of(h.AZULENE).skeletons)
    assert aligned_dipole_derivatives(azulene, naphthalene[1]) is None
