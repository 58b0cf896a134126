import shutil

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from schemas.grid import CENTRES
from schemas.model_card import EngineCard, PhysicsSettings
from screen.dft import OWN_RESULTS, OWN_RESULTS_6_31G_STAR
from screen.engines.physics.framework import Framework
from screen.engines.physics.modes import StableEigh
from screen.formats.references.table import References
from screen.training import evidence
from screen.training.calibration import Trial
from screen.training.cards import learn_domain
from screen.training.mlp_trainer import MlpTrainer, TrainingSet
from screen.training.mode_targets import mode_targets
from screen.training.model_labels import Labeller
from screen.training.optimiser import Adam, one_cycle
from screen.training.physics_recipe import PhysicsRecipe
from screen.training.physics_trainer import PhysicsTrainer
from screen.training.recipe import Training, train
from screen.training.scoring import score
from screen.training.soap import Soap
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


@pytest.fixture(scope="module")
def calculations():
    return References.read([OWN_RESULTS_6_31G_STAR])


def test_training_brings_the_spectra_closer_to_dft(tmp_path):
    rows = References.read([OWN_RESULTS]).dft_spectra()

    def errors(steps):
        engine = (
            PhysicsRecipe(PhysicsSettings(steps=steps), rows).train(tmp_path / str(steps)).final
        )
        spectra = engine.predict(rows.molecules, np.arange(len(rows)), rows.charges, rows.levels)
        return score(rows, spectra.intensity, spectra.absolute)

    before, after = errors(1), errors(40)
    for column in ("emd_low", "total_error_low"):
        assert after[column].mean() < before[column].mean() / 2


def test_soap_starts_as_adam_and_then_does_better_on_a_badly_conditioned_problem():
    torch.manual_seed(0)
    inputs = torch.randn(64, 8) * torch.logspace(0, -2, 8) @ torch.linalg.qr(torch.randn(8, 8))[0]
    true = torch.randn(8, 3)
    ours, theirs = (torch.nn.Parameter(torch.zeros(8, 3)) for _ in range(2))
    soap = Soap([("weights", ours)])
    adam = Adam([("weights", theirs)])
    for step in range(300):
        for weights in (ours, theirs):
            (inputs @ (weights - true)).square().mean().backward()
        soap.step_at(0.1 * one_cycle(step / 300), step)
        adam.step_at(0.1 * one_cycle(step / 300))
        if step == 0:
            torch.testing.assert_close(ours, theirs)
    assert (ours - true).norm() < 0.8 * (theirs - true).norm()


def calculation_of(calculations, smiles, charge):
    molecules = h.molecules_of(smiles)
    rows = calculations.frame.filter(
        structure_key=molecules.structure_key[0].decode(), charge=charge
    )
    return Framework(molecules.skeletons), rows.row(0, named=True)


@pytest.mark.parametrize(
    "smiles",
    [h.CYANONAPHTHALENE, h.INDENE, "Cc1cccc2ccccc12", "Oc1ccc2ccccc2c1", "C#Cc1ccc2ccccc2c1"],
)
def test_mode_targets_have_the_calculations_intensities_in_any_turn_and_order(calculations, smiles):
    frame, row = calculation_of(calculations, smiles, 1)
    n_atoms = len(row["atomic_numbers"])
    order = np.random.default_rng(0).permutation(n_atoms)
    turn = Rotation.random(random_state=0).as_matrix()
    moved = np.kron(np.eye(n_atoms)[:, order], turn)
    turned = row | {
        "atomic_numbers": np.array(row["atomic_numbers"])[order],
        "coordinates": np.array(row["coordinates"])[order] @ turn + 5,
        "dipole_derivatives": turn.T @ np.array(row["dipole_derivatives"])[order] @ turn,
        "hessian": moved.T @ np.array(row["hessian"]) @ moved,
    }
    blocks = mode_targets(frame, turned).blocks
    wavenumbers = np.concatenate([block.wavenumbers for block in blocks])
    intensities = np.concatenate([974.9 * (block.dipoles**2).sum(axis=1) for block in blocks])
    true = np.array(row["intensities"])[np.argsort(row["wavenumbers"])]
    assert np.abs(intensities[wavenumbers.argsort()] - true).sum() < 0.03 * true.sum()
    for block in blocks:
        np.testing.assert_allclose(
            block.modes.T @ block.modes, np.eye(len(block.dipoles)), atol=1e-6
        )


def test_another_molecule_and_a_pyramid_give_no_mode_targets(calculations):
    azulene = Framework(h.molecules_of(h.AZULENE).skeletons)
    assert mode_targets(azulene, calculation_of(calculations, h.NAPHTHALENE, 1)[1]) is None
    assert mode_targets(*calculation_of(calculations, "Nc1ccccc1", 0)) is None


def test_a_group_is_kept_only_where_its_trial_is_near_dft_and_has_its_band(calculations):
    card = EngineCard(levels=["b3lyp/6-31g*"], domain=learn_domain(calculations), data=[])
    intensity = calculations.spectra.intensity.copy()
    charges = calculations.charges
    # Neutrals lose the nitrile's stretch, cations have the O–H stretch moved, and anions are poor.
    intensity[np.ix_(charges == 0, (CENTRES > 1900) & (CENTRES < 2400))] = 0
    high = np.ix_(charges == 1, CENTRES > 3300)
    intensity[high] = np.roll(intensity[high], 5, axis=1)
    trial = Trial(calculations, intensity, np.empty(0), np.where(charges == -1, 50.0, 10.0))
    domain = evidence.tested_domain(card, trial, 1, {})
    lost = {
        charge: set(card.domain[charge].groups) - set(domain[charge].groups) for charge in domain
    }
    assert lost[0] == {"nitrile group"}
    # The only cation with a seven-membered ring is ethynylazulene, which is refused.
    assert lost[1] == {"hydroxyl group", "ring NH", "ethynyl group", "seven-membered ring"}
    assert evidence.tested_domain(card, trial, 99, {})[0].groups == ["aromatic carbon"]
    assert domain[-1].groups == ["aromatic carbon"]
    assert evidence.tested_domain(card, None, 1, domain)[0].groups == domain[0].groups


def test_no_trial_sees_the_skeletons_that_test_it(tmp_path, monkeypatch):
    """Every row that a trainer gets is recorded, and every trial is checked against them."""
    learned = {}
    overlaps = []

    def record(network, molecules):
        learned.setdefault(network, set()).update(molecules.structure_key.tolist())

    class Physics(PhysicsTrainer):
        def __init__(self, network, card, references, settings):
            record(network, references.molecules)
            super().__init__(network, card, references, settings)

    class Mlp(MlpTrainer):
        def __init__(self, engine, examples, *others):
            learned.setdefault(engine.network, set()).update(examples.keys)
            super().__init__(engine, examples, *others)

    class Examples(TrainingSet):
        def __init__(self, engine, parts):
            self.keys = {key for part in parts for key in part.molecules.structure_key.tolist()}
            for part in parts:
                self.keys |= learned.get(getattr(part, "teacher", None), set())
            super().__init__(engine, parts)

    def label(self, *arguments):
        parts = original_label(self, *arguments)
        for part in parts:
            part.__dict__["teacher"] = self.teacher.network
        return parts

    def trial(engine, held):
        overlaps.append(learned[engine.network] & set(held.molecules.structure_key.tolist()))
        return original_trial(engine, held)

    original_label, original_trial = Labeller.label, Trial.of
    monkeypatch.setattr("screen.training.physics_recipe.PhysicsTrainer", Physics)
    monkeypatch.setattr("screen.training.mlp_recipe.MlpTrainer", Mlp)
    monkeypatch.setattr("screen.training.mlp_recipe.TrainingSet", Examples)
    monkeypatch.setattr(Labeller, "label", label)
    monkeypatch.setattr(Trial, "of", trial)
    table = shutil.copy(OWN_RESULTS_6_31G_STAR, tmp_path / "table.parquet")
    train([table], tmp_path / "m", Training(steps=1, labels=80, epochs=1))
    assert overlaps == [set()] * 5
