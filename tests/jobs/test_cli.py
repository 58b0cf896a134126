import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from astropy.table import Table

import screen
from screen.dft import OWN_RESULTS
from tests import helpers as h


def test_help_imports_nothing_heavy():
    script = (
        "import sys, jobs.cli; "
        "print({'numpy', 'polars', 'pydantic', 'ray', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_enumerate(cli):
    assert (
        json.loads(cli("enumerate", "--max-hexagons", 5, "--count", "--json").out)["counts"]["5"]
        == 22
    )
    assert (
        len(
            cli("enumerate", "--max-hexagons", 6, "--kekulean", "--carbons", "20:").out.splitlines()
        )
        == 15 + 51
    )


def test_predict_as_text_json_and_files(cli, tmp_path):
    expected = screen.predict([h.PYRENE] * 2, [-1, 1]).intensity
    printed = json.loads(cli("predict", h.PYRENE, "--charge", "-1,1", "--json").out)
    np.testing.assert_allclose(
        [row["intensity"] for row in printed["spectra"]], expected, rtol=1e-5
    )
    assert len(printed["edges"]) == 321
    assert len(cli("predict", h.PYRENE, "--lines").out.splitlines()) == 1 + 72
    (tmp_path / "in.smi").write_text(f"{h.PYRENE} =pyrene\nCCO ethanol\n")
    done = cli("predict", "in.smi", "--charges", "-1,1", "--out", "out.csv")
    assert "line 2: no fused aromatic core" in done.err
    table = pl.read_csv(tmp_path / "out.csv")
    assert table["user_name"][0] == "'=pyrene"
    np.testing.assert_allclose(table[:, -320:], expected, rtol=1e-3, atol=1e-3)
    assert "C16H10" in cli("predict", "--input", "in.smi").out


def test_commands_on_a_database(cli, benzenoids, tmp_path):
    db = benzenoids.folder.root
    assert json.loads(cli("info", db, "--json").out)["n_spectra"] == 1784
    top = ("--where", "charge = 1", "--sort", "-emission_6_2", "--limit", 3)
    assert [row["charge"] for row in json.loads(cli("query", db, *top, "--json").out)] == [1, 1, 1]
    assert cli("query", db, *top, "--rescore").out.count("physics") == 3
    assert len(cli("select", db, "--count", 5).out.splitlines()) == 6
    assert (
        cli("similar", db, "--smiles", h.PYRENE, "--charge", -1).out.splitlines()[1].split()[2]
        == "C16H10"
    )
    assert cli("export", db, *top, "--out", "top.xyz").ok
    assert cli("plot", db, *top, "--temperature", 800, "--range", "5:15", "--out", "top.pdf").ok
    assert cli("dft", "--db", db, *top, "--inputs", "gaussian", "--out", "inputs").ok
    assert len(list(tmp_path.glob("inputs/*_cation.gjf"))) == 3
    assert "intact" in cli("verify", db).out


def test_diagnose_and_fit(cli, benzenoids, tmp_path):
    db = benzenoids.folder.root
    microns = np.linspace(5.2, 14.6, 500)
    curves = benzenoids.spectra(range(300, 400), 1).curves(1e4 / microns, emission=True)
    table = {"wavelength": microns, "flux": curves.mean(axis=0)}
    Table(table, units=("um", "Jy")).write(tmp_path / "seen.ecsv")
    diagnosis = json.loads(cli("diagnose", "seen.ecsv", "--mask", "9.5:10", "--json").out)
    assert diagnosis["charge"]["neutral"] < 0.3
    assert diagnosis["size"] == dict.fromkeys(["small", "medium", "large"])
    assert "the library cannot vary it" in cli("fit", "seen.ecsv", "--db", db).out
    assert "F770W" in cli("photometry", db, "--limit", 2).out
    assert {path.name for path in tmp_path.glob("*.png")} == {"seen-diagnose.png", "seen-fit.png"}


def test_import_and_evaluate(cli):
    assert "n_rows" in cli("import", OWN_RESULTS, OWN_RESULTS, "--out", "table.parquet").out
    done = cli("evaluate", "table.parquet", "--engine", "physics", "--include-trained", "--json")
    # The sixth is azulene, which is refused.
    assert (json.loads(done.out)["n_rows"], "this is not a test" in done.err) == (5, True)


def test_the_timing_benchmark_runs(cli, tmp_path):
    assert cli("bench", "timing", "--scale", 0.01, "--out", "out").ok
    assert pl.read_parquet(tmp_path / "out/timing.parquet")["curve"].n_unique() == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--max-hexagons", 3], "--out"),
        (["run", "missing.toml", "--out", "a"], "No such file"),
        (["run", "--input", "missing.smi", "--out", "a"], "not a file"),
        (["run", "--max-hexagons", 3, "--out", "http://a"], "local folder or start with s3://"),
        (["run", "--max-hexagons", 3, "--model", "missing", "--out", "a"], "not a model folder"),
        (["predict"], "give SMILES"),
        (["predict", "missing.csv"], "No such file"),
        (["predict", h.PYRENE, "--out", "a.txt"], ".parquet or .csv"),
        (["predict", h.PYRENE, "--device", "tpu"], "device must be"),
        (["info", "."], "not a pahscreen database"),
        (["dft", "C1CC", "--out", "a.parquet"], "not a valid SMILES"),
        (["dft", h.PYRENE, "--inputs", "psi4", "--out", "a"], "gaussian or orca"),
        (["import", "missing.xml", "--out", "a.parquet"], "not a file"),
        (["train", OWN_RESULTS, "--preset", "big", "--out", "a"], "preset"),
        (["evaluate", OWN_RESULTS, "--folds", "7"], "folds must be"),
        (["diagnose", "missing.txt"], "No such file"),
        (["diagnose", "missing.txt", "--redshift", -3], "redshift"),
        (["reproduce", "both", "a", "--out", "a"], "give prediction"),
        (["bench", "speed", "--out", "a"], "no benchmark speed"),
    ],
)
def test_bad_input_gets_one_clear_line_and_leaves_nothing(cli, tmp_path, arguments, message):
    done = cli(*arguments)
    assert (done.ok, done.err.count("\n"), list(tmp_path.iterdir())) == (False, 0, [])
    assert message in done.err
