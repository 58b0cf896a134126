"""Every option has its effect or is refused, and results keep their database's origin."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import screen
from schemas.errors import InputError
from schemas.job import load_job
from screen.dft import OWN_RESULTS
from screen.engines.model import Model
from tests import helpers as h

DB = "<the database>"
LEVEL = "b3lyp/6-311+g*"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--max-hexagons", 3, "--seed", 1, "--out", "a"], "seed: needs sample"),
        (["run", "--dft", OWN_RESULTS, "--engine", "physics", "--out", "a"], "engine: does not go"),
        (
            ["run", "--max-hexagons", 3, "--charges", 0, "--charges", 1],
            "--charges is given 2 times",
        ),
        (["predict", h.PYRENE, "--smiles-column", "a"], "--smiles-column goes with a file"),
        (["predict", h.PYRENE, "--lines", "--engine", "mlp"], "only the physics engine"),
        (["predict", h.PYRENE, "--overwrite"], "--overwrite goes with --out"),
        (["query", DB, "--model", "held-out"], "--model goes with --rescore"),
        (["query", DB, "--formula", "C6H6", "--formula", "C10H8"], "given 2 times"),
        (["similar", DB, "--id", 3, "--energy", 8], "--energy goes with an observed spectrum"),
        (["similar", DB, "--id", 3, "--model", "held-out"], "--model goes with --smiles"),
        (["similar", DB, "--spectrum", "a.txt", "--charge", 0], "--charge goes with"),
        (["export", DB, "--out", "a.csv", "--energy", 0], "--energy goes with"),
        (["export", DB, "--out", "a.csv", "--model", "held-out"], "--model goes with .xml"),
        (
            ["plot", DB, "--out", "a.png", "--kind", "density", "--energy", 10],
            "--energy has no effect",
        ),
        (
            ["plot", DB, "--out", "a.png", "--kind", "structures", "--range", "5:9"],
            "--range has no",
        ),
        (
            ["plot", DB, "--out", "a.png", "--kind", "sum", "--sort", "charge"],
            "--sort has no effect",
        ),
        (["plot", DB, "--out", "a.png", "--no-log-y"], "--log-y goes with --kind density"),
        (["dft", h.PYRENE, "--out", "a", "--inputs", "orca", "--dipoles-only"], "does not go with"),
        (["dft", h.PYRENE, "--out", "a.parquet", "--route", "freq"], "--route goes with --inputs"),
        (["dft", h.PYRENE, "--out", "a.parquet", "--limit", 1], "--limit goes with --db"),
        (["dft", h.PYRENE, "--out", "a.parquet", "--level", "pbe/sto-3g"], "computes at b3lyp"),
        (["import", OWN_RESULTS, "--scale", 0.96, "--out", "a.parquet"], "--scale is for Gaussian"),
        (["train", OWN_RESULTS, "--engine", "physics", "--epochs", 1, "--out", "a"], "--epochs is"),
        (["train", OWN_RESULTS, "--engine", "mlp", "--steps", 1, "--out", "a"], "--steps is for"),
        (["train", OWN_RESULTS, "--engine", "mlp", "--labels", 9, "--out", "a"], "needs a teacher"),
        (["bench", "mixtures", "--dft", "--out", "a"], "--dft goes with the timing"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_an_option_without_effect_is_refused(cli, benzenoids, tmp_path, arguments, message):
    done = cli(*(benzenoids.folder.root if each == DB else each for each in arguments))
    assert (done.ok, list(tmp_path.iterdir())) == (False, [])
    assert message in done.err


def test_maps_of_one_spectrum_are_refused(cli, benzenoids, tmp_path):
    benzenoids.export(tmp_path / "a.ecsv", "charge = 0", ids=[300], energy_ev=6)
    assert "is for a cube" in cli("diagnose", "a.ecsv", "--out", "b.fits").err
    assert (
        "does not go with --no-plot"
        in cli("diagnose", "a.ecsv", "--plot", "b.png", "--no-plot").err
    )


@pytest.fixture(scope="module")
def other_origin(tmp_path_factory):
    out = tmp_path_factory.mktemp("origin") / "db"
    return h.screen_in_process(out, max_hexagons=3, charges=[0], model="held-out", level=LEVEL)


def test_xml_and_rescoring_use_the_databases_model_and_level(other_origin, tmp_path):
    rows = other_origin.query(smiles=h.ANTHRACENE)
    expected = screen.predict(h.ANTHRACENE, 0, "physics", LEVEL, "held-out").lines[0]
    other_origin.export(tmp_path / "a.xml", smiles=h.ANTHRACENE)
    specie = ElementTree.parse(tmp_path / "a.xml").find(".//{*}specie")
    frequencies = specie.findall(".//{*}frequency")
    np.testing.assert_allclose([float(each.text) for each in frequencies], expected[0], atol=0.05)
    assert {each.get("scale") for each in frequencies} == {"0.9757"}
    assert [specie.findtext(f"{{*}}{tag}") for tag in ("n_ch", "n_ch2", "n_ch3")] == [
        "10",
        "0",
        "0",
    ]
    again = other_origin.rescore(rows)
    stretch = np.average(expected[0][-10:], weights=expected[1][-10:])
    assert again["level", "source"].row(0) == (LEVEL, "physics")
    assert again["position_3_3"].item() == pytest.approx(1e4 / stretch, abs=0.006)


def test_similar_predicts_with_the_databases_model(other_origin):
    target = screen.predict(h.PYRENE, 0, "physics", LEVEL, "held-out")
    assert other_origin.similar(smiles=h.PYRENE).equals(other_origin.similar(spectrum=target))


def test_a_model_that_is_not_shipped_must_be_named(tmp_path):
    mine = shutil.copytree(Model().folder, tmp_path / "mine")
    card = json.loads((mine / "card.json").read_text()) | {"notes": ["Mine."]}
    (mine / "card.json").write_text(json.dumps(card))
    database = h.screen_in_process(tmp_path / "db", max_hexagons=2, model=mine)
    with pytest.raises(InputError, match="name its folder with --model"):
        database.similar(smiles=h.PYRENE)
    assert len(database.similar(smiles=h.PYRENE, model=mine)) == 8


def test_dft_takes_the_databases_level_or_asks(cli, other_origin):
    done = cli("dft", "--db", other_origin.folder.root, "--inputs", "gaussian", "--out", "a")
    assert f"the rows are at {LEVEL}" in done.err


def test_a_job_file_elsewhere_can_name_a_shipped_model(tmp_path):
    (tmp_path / "job.toml").write_text('max_hexagons = 2\nmodel = "held-out"\n')
    assert Model(load_job(tmp_path / "job.toml").model).hash == Model("held-out").hash


def test_nitrogen_holds_heat_as_carbon_does():
    phenazine = screen.predict("c1ccc2nc3ccccc3nc2c1", engine="physics")
    wavenumbers = np.arange(2900.0, 3300)
    by_lines = phenazine.curves(wavenumbers, emission=True, profile="gaussian").sum()
    by_bins = phenazine.emission()[0, phenazine.wavenumber > 2900].sum()
    assert by_bins == pytest.approx(by_lines, rel=0.03)


def test_version(cli):
    assert cli("--version").out.startswith("pahscreen 0.")


def test_an_accent_in_an_ascii_locale(tmp_path):
    (tmp_path / "a.smi").write_text(f"{h.NAPHTHALENE} naphtalène\n", encoding="utf-8")
    strict = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = h.run_command("predict", tmp_path / "a.smi", env=os.environ | strict)
    assert "C10H8" in done.stdout, done.stderr


def test_a_users_own_schemas_module_is_named(tmp_path):
    (tmp_path / "schemas.py").write_text("")
    command = [sys.executable, "-c", "import screen; screen.open"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "schemas.py hides pahscreen's own package" in done.stderr
