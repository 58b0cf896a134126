"""A GPU must give the processor's answers. These tests skip where there is none."""

import numpy as np
import pytest
import torch

import screen
from tests import helpers
from tests.helpers import emd, run_command

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

BENZENOIDS = [helpers.NAPHTHALENE, helpers.PYRENE, helpers.CORONENE, helpers.PHENALENYL]
SUBSTITUTED = [helpers.QUINOLINE, helpers.CYANONAPHTHALENE, helpers.INDENE, helpers.FLUORANTHENE]


def assert_alike(cpu, gpu):
    assert emd(cpu.intensity, gpu.intensity).max() < 0.5
    np.testing.assert_allclose(gpu.intensity.sum(axis=1), cpu.intensity.sum(axis=1), rtol=0.02)


def on_both(smiles, **options):
    return (screen.predict(smiles, device=device, **options) for device in ("cpu", "cuda"))


@pytest.mark.parametrize("charge", [-1, 0, 1, 2])
def test_the_mlp(benzenoids, charge):
    smiles = benzenoids.query("charge = 0 and n_carbon > 20", "smiles")["smiles"]
    assert_alike(*on_both(smiles, engine="mlp", charge=charge))


@pytest.mark.parametrize("charge", [-1, 0, 1, 2])
def test_the_physics_engine(charge):
    smiles = BENZENOIDS + (SUBSTITUTED if charge == 0 else [])
    assert_alike(*on_both(smiles, engine="physics", charge=charge))


@pytest.mark.slow
def test_a_job(benzenoids, tmp_path):
    done = run_command("run", "--max-hexagons", 7, "--device", "cuda", "--out", tmp_path / "db")
    assert done.returncode == 0, done.stderr
    assert_alike(*(db.spectra(range(446), 1) for db in (benzenoids, screen.open(tmp_path / "db"))))
