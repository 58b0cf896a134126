import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch

import screen
from schemas.errors import InputError
from schemas.grid import BANDS, CENTRES
from screen.dft import OWN_RESULTS
from screen.engines.loading import load_engine
from screen.engines.mlp.precision import MAX_ADDED_EMD, probe_batch, try_precision
from screen.engines.model import SHIPPED_MODELS, Model
from screen.engines.physics.body import Body
from screen.engines.physics.coordinates import Shape
from screen.engines.physics.electrons import PiSystem
from screen.engines.physics.framework import Framework
from tests import helpers as h
from tests.helpers import emd, molecules_of

ENGINES = ["mlp", "physics"]


@pytest.mark.parametrize("engine", ENGINES)
def test_one_spectrum_however_the_molecule_is_written(engine):
    spectra = screen.predict([h.shuffled_smiles(h.CORONENE, seed) for seed in range(20)], 1, engine)
    assert spectra.intensity.shape == (20, 320)
    assert spectra.edges[[0, 147, 320]] == pytest.approx([6.95, 1753.31, 3808.55])
    assert emd(spectra.intensity, spectra.intensity[0]).max() < 0.01


@pytest.mark.parametrize("engine", ENGINES)
def test_charge_does_what_laboratories_see(engine):
    anion, neutral, cation = screen.predict([h.PYRENE] * 3, [-1, 0, 1], engine).intensity
    stretches, skeleton = CENTRES > 2800, (CENTRES > 1100) & (CENTRES < 1650)
    assert anion[stretches].sum() > neutral[stretches].sum() > 3 * cation[stretches].sum()
    assert min(anion[skeleton].sum(), cation[skeleton].sum()) > 3 * neutral[skeleton].sum()


def test_formal_charges():
    cation = "[CH+]1C=Cc2cccc3cccc1c23"
    assert screen.predict([cation, h.PHENALENYL]).charge.tolist() == [1, 0]
    with pytest.warns(
        UserWarning, match=r"formal charge of \+1, which conflicts with the charge -1"
    ):
        assert screen.predict(cation, -1).charge.tolist() == [-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([h.PYRENE, "CCO"],), "'CCO' .number 2 of 2.: no fused aromatic core"),
        (("Nc1cccc2ccccc12", 1), "not proven on cations with: amino group"),
        (("C#Cc1cccc2ccccc12", -1), "not proven on anions with: .*ethynyl group"),
        ((h.CYANONAPHTHALENE, 0, "mlp"), "not proven on neutrals with: .*nitrile group"),
        ((h.PYRENE, 3), "among -1, 0, 1 and 2"),
        ((h.PYRENE, 0.5), "among -1, 0, 1 and 2"),
        ((h.PYRENE, [0, 1]), "one for each"),
        ((h.PYRENE, 0, "dft"), "engine must be"),
        ((h.PYRENE, 0, "mlp", "hf/sto-3g"), "knows the levels"),
        (([None],), "must be text"),
    ],
)
def test_what_cannot_be_known_is_a_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        screen.predict(*arguments)


def test_no_molecules_give_no_spectra():
    assert screen.predict([]).intensity.shape == (0, 320)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_level_moves_the_hydrogen_stretch(engine):
    pair = [
        screen.predict(h.CORONENE, 0, engine, level).intensity[0, BANDS[1]]
        for level in (None, "B3LYP/6-311+G*")
    ]
    default, other = (CENTRES[BANDS[1]] @ values / values.sum() for values in pair)
    assert 15 < other - default < 50


@pytest.mark.parametrize("engine", ENGINES)
def test_expected_error_rises_for_fjords_and_degenerate_ions(engine, benzenoids):
    picene = "c1ccc2c(c1)ccc1c2ccc2c3ccccc3ccc21"
    smooth, fjord = screen.predict([picene, h.HELICENE_5], 0, engine).expected_error
    assert fjord > 1.3 * smooth
    smiles = benzenoids.query("charge = 1 and kekulean and n_fjords = 0")["smiles"]
    frame = Framework(molecules_of(*smiles).skeletons)
    ones = np.ones((len(smiles), 1), int)
    gaps = PiSystem(Body(frame, Shape.drawn(frame)), 0).solve(ones, ones).gap[:, 0].numpy()
    errors = screen.predict(smiles, 1, engine).expected_error
    assert errors[gaps < 0.08].mean() > 1.2 * errors[gaps > 0.3].mean()


def test_what_astrochemists_study_gets_line_lists_as_neutral_and_cation():
    cyanopyrene = "N#Cc1ccc2ccc3cccc4ccc1c2c34"
    cyanoindene = "N#CC1=Cc2ccccc2C1"
    protonated = "C1C=C[CH]c2ccccc12"
    smiles = [
        h.QUINOLINE,
        h.INDENE,
        h.FLUORANTHENE,
        h.NAPHTHOL,
        cyanopyrene,
        cyanoindene,
        protonated,
    ]
    spectra = screen.predict(smiles * 2, np.repeat([0, 1], len(smiles)))
    n_modes = 3 * (spectra.n_heavy + spectra.n_hydrogen) - 6
    assert [len(wavenumbers) for wavenumbers, _ in spectra.lines] == n_modes.tolist()
    assert spectra.absolute.all()


def test_a_model_of_folds_2_to_4_matches_unseen_dft():
    row = pl.read_parquet(OWN_RESULTS).filter(
        charge=0, smiles=molecules_of(h.NAPHTHALENE).smiles[0].decode()
    )
    wavenumbers, _ = screen.predict(h.NAPHTHALENE, 0, "physics", "b3lyp/4-31g", "held-out").lines[0]
    assert np.abs(wavenumbers - row["wavenumbers"][0].to_numpy()).mean() < 20


def test_the_shipped_weights_are_small_and_say_what_they_learned_from():
    assert sum(path.stat().st_size for path in SHIPPED_MODELS.rglob("*.*")) < 25e6
    assert {source.labels for source in Model().card.mlp.data} == {"dft", "model-labelled"}


def test_damaged_and_newer_models(tmp_path):
    folder = shutil.copytree(Model().folder, tmp_path / "model")
    (folder / "mlp.safetensors").write_bytes(b"x" * 100)
    with pytest.raises(InputError, match="damaged"):
        screen.predict(h.PYRENE, engine="mlp", model=folder)
    (folder / "card.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(InputError, match="newer pahscreen"):
        Model(folder)
    with pytest.raises(InputError, match="not a model folder"):
        Model(tmp_path)


def test_reduced_precision_is_kept_only_where_it_is_harmless():
    engine = load_engine(Model(), "mlp")
    batch = probe_batch(engine.vocabulary, engine.card.network, 32)
    for precision in (torch.bfloat16, torch.float16):
        added = try_precision(engine.network, batch, precision)
        assert added > 0
        assert engine.network.precision == (precision if added < MAX_ADDED_EMD else None)


def test_inference_runs_on_a_bare_machine():
    script = (
        "import runpy, sys\n"
        "for name in 'pydantic polars pyarrow rdkit ray zarr scipy "
        "typer'.split(): sys.modules[name] = None\n"
        "sys.argv[1:] = ['cpu']; runpy.run_module('benchmarks.inference', run_name='__main__')"
    )
    assert "spectra/s" in subprocess.check_output(
        [sys.executable, "-c", script], text=True, cwd=h.ROOT
    )
