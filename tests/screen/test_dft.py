import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from rdkit import Chem

from actors.dft import DftWorker
from schemas.errors import InputError
from screen.dft import OWN_RESULTS, OWN_RESULTS_6_31G_STAR, calculation, compute
from screen.dft.input_files import write_inputs
from screen.dft.modes import harmonic_lines
from screen.dft.results_table import ResultsTable, failed_row
from screen.dft.tasks import Request, make_tasks
from screen.formats.references.pahdb_xml import read_pahdb
from screen.formats.references.table import References
from screen.structures.connectivity import smiles_from_geometry
from screen.structures.geometry import Geometry, embed
from screen.structures.groups import GROUP_BIT
from tests import helpers as h
from tests.helpers import molecules_of

STRAIGHT_WATER = Geometry(np.array([8, 1, 1]), np.array([[0, 0, 0], [0.96, 0, 0], [-0.96, 0, 0]]))


def task(smiles, charge=0, level="b3lyp/4-31g", **options):
    (only,) = make_tasks([Request(smiles, [charge], level)], **options)
    return only


def test_water_at_6_31g_star_has_the_published_lines_and_stores_its_hessian():
    row = compute.compute(task("O", level="B3LYP/6-31G(d)"))
    geometry = Geometry(np.array(row["atomic_numbers"]), np.array(row["coordinates"]))
    harmonic, _ = harmonic_lines(
        geometry, np.array(row["hessian"]), np.array(row["dipole_derivatives"])
    )
    # Gaussian's B3LYP/6-31G*, with six Cartesian d functions.
    np.testing.assert_allclose(harmonic, [1713, 3727, 3849], atol=3)
    assert row["energy_hartree"] == pytest.approx(-76.40895, abs=2e-4)
    np.testing.assert_allclose(row["wavenumbers"] / harmonic, [0.9691, 0.9597, 0.9597])


@pytest.mark.slow
def test_the_lower_of_two_spin_states_is_kept():
    row = compute.compute(task("[CH2]", dipoles_only=True))
    assert (row["multiplicities_tried"], row["multiplicity"]) == ([1, 3], 3)


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_saddle_point_is_left_downhill_and_is_never_a_spectrum(monkeypatch):
    monkeypatch.setattr(compute, "starting_geometry", lambda _: STRAIGHT_WATER)
    assert len(compute.compute(task("O"))["wavenumbers"]) == 3
    monkeypatch.setattr(calculation, "MAX_DOWNHILL_STEPS", 0)
    row = compute.compute(task("O"))
    assert (row["status"], "wavenumbers" in row) == ("failed", False)
    assert "imaginary mode" in row["reason"]


def test_any_failure_is_a_row(monkeypatch, tmp_path):
    monkeypatch.setattr("screen.dft.b3lyp.state.MAX_SCF_CYCLES", 1)
    assert "SCF did not converge" in compute.compute(task("O"))["reason"]
    monkeypatch.setattr(compute, "find_minimum", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in compute.compute(task("O"))["reason"]
    crashing = tmp_path / "python"
    crashing.write_text("#!/bin/sh\nkill -SEGV $$\n")
    crashing.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(crashing))
    assert "process died: Segmentation fault" in DftWorker().compute(task("O"))["reason"]
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    assert "GB of memory" in DftWorker().compute(task(h.CORONENE))["reason"]


def test_tasks_are_distinct_and_cheapest_first():
    requests = [Request(h.PYRENE), Request(h.NAPHTHALENE, [1, 0]), Request("C1=CC=C2C=CC=CC2=C1")]
    found = [(len(each.smiles) > 25, each.charge) for each in make_tasks(requests)]
    assert found == [(False, 0), (False, 1), (True, 0)]


@pytest.mark.parametrize(
    ("smiles", "charge", "multiplicities"),
    [
        (h.CORONENE, 2, (1, 3)),
        (h.BENZENE, 2, (1, 3)),
        ("[CH]1C=CC=C1", 1, (1, 3)),
        (h.TRIANGULENE, 0, (1, 3)),
        (h.CORONENE, 1, (2,)),
        (h.CORONENE, 0, (1,)),
        (h.PYRENE, 2, (1,)),
        (h.PHENALENYL, -1, (1,)),
        ("c1ccc2[nH]ccc2c1", 0, (1,)),
    ],
)
def test_both_spin_states_are_tried_where_orbitals_are_degenerate(smiles, charge, multiplicities):
    assert task(smiles, charge).multiplicities == multiplicities


def test_a_given_multiplicity_must_suit_the_electrons():
    assert task(h.CORONENE, 2, multiplicity=3).multiplicities == (3,)
    with pytest.raises(InputError, match="67 electrons"):
        task(h.NAPHTHALENE, 1, multiplicity=3)


def test_a_table_of_version_0_1_is_added_to_and_answers_only_its_own_tasks(tmp_path):
    old = pl.read_parquet(OWN_RESULTS).drop("hessian", "multiplicities_tried", strict=False)
    old.write_parquet(tmp_path / "a.parquet")
    table = ResultsTable(tmp_path / "a.parquet")
    table.add(failed_row(task(h.CORONENE), "a reason"))
    assert table.read().select(old.columns).head(len(old)).equals(old)
    tasks = [
        task(h.NAPHTHALENE),
        task(h.CORONENE),
        task(h.NAPHTHALENE, level="b3lyp/6-31g*"),
        task(h.NAPHTHALENE, multiplicity=3),
    ]
    assert [row and row["status"] for row in table.rows_for(tasks)] == ["ok", "failed", None, None]


@pytest.mark.parametrize(("program", "state"), [("gaussian", "\n1 2\n"), ("ORCA", "* xyz 1 2\n")])
def test_inputs_hold_the_molecule_and_its_state(tmp_path, program, state):
    tasks = [task(h.HELICENE_5, 1)]
    (path,) = write_inputs(tasks, program, tmp_path).inputs
    atoms = [
        line.split() for line in path.read_text().partition(state)[2].splitlines() if len(line) > 5
    ]
    numbers = np.array([Chem.GetPeriodicTable().GetAtomicNumber(atom[0]) for atom in atoms])
    found = smiles_from_geometry(numbers, np.array([atom[1:] for atom in atoms], float))
    assert molecules_of(found).structure_key == molecules_of(h.HELICENE_5).structure_key
    assert tasks[0].structure_key in path.read_text()
    path.write_text("edited")
    with pytest.raises(InputError, match="never overwritten"):
        write_inputs(tasks, program, tmp_path)


def test_orcas_comment_holds_a_nitrile_whole(tmp_path):
    nitrile = task("N#Cc1cccc2ccccc12", level="b3lyp/6-31g*")
    text = write_inputs([nitrile], "orca", tmp_path).inputs[0].read_text()
    comments = [line[2:] for line in text.splitlines() if line.startswith("#")]
    assert "#" not in "".join(comments)
    assert molecules_of(comments[-1]).structure_key[0].decode() == nitrile.structure_key
    assert "! RKS B3LYP/G 6-31G* " in text


def test_inputs_take_cores_memory_and_a_route_and_slurm_runs_each_once(cli, tmp_path):
    settings = (
        "--threads",
        4,
        "--memory",
        16,
        "--route",
        "PBE1PBE/def2SVP Opt Freq",
        "--workers",
        2,
    )
    done = cli(
        "dft", h.BENZENE, "--charges", "0,2", "--inputs", "gaussian", "--out", "in", *settings
    )
    inputs = sorted(tmp_path.glob("in/*.gjf"))
    assert len(inputs) == len(done.out.splitlines()) == 3
    assert "%nprocshared=4\n%mem=12288MB\n# PBE1PBE/def2SVP Opt Freq\n\n" in inputs[0].read_text()
    (script,) = tmp_path.glob("in/*.sbatch")
    for option in ("--array=0-2%2", "--cpus-per-task=4", "--mem=16384M"):
        assert f"#SBATCH {option}\n" in script.read_text()
    program = tmp_path / "g16"
    program.write_text("#!/bin/sh\necho run >> runs\ncat\necho Normal termination\n")
    program.chmod(0o755)
    for index in (0, 1, 2, 1):
        variables = {"SLURM_ARRAY_TASK_ID": str(index), "GAUSSIAN": str(program)}
        subprocess.run(["bash", script], cwd=script.parent, env=os.environ | variables, check=True)
    assert (tmp_path / "in/runs").read_text().count("run") == 3
    assert all(path.with_suffix(".log").read_text().startswith(path.read_text()) for path in inputs)


def test_molecules_come_from_any_file_or_selection(cli, benzenoids, tmp_path):
    def names(*arguments):
        done = cli("dft", *arguments, "--inputs", "gaussian", "--out", "in", "--json")
        return [path.split("_", 2)[2] for path in json.loads(done.out)], done.err

    (tmp_path / "a.csv").write_text(
        f"smiles;charge;multiplicity\n{h.NAPHTHALENE};2;3\nwrong;;\nN#Cc1ccccc1;;\n"
    )
    written, notes = names("a.csv", "--level", "b3lyp/4-31g")
    assert written == ["neutral.gjf", "triplet_dication.gjf"]
    assert "line 3: not a valid SMILES" in notes
    (tmp_path / "a.xyz").write_text(f"18\ncharge=-1\n{embed(h.NAPHTHALENE).xyz_lines()}")
    assert names("--input", "a.xyz")[0] == ["6-31gd_anion.gjf"]
    database = ("--db", benzenoids.folder.root, "--where", "charge = 1")
    for selection in (("--id", 3), ("--formula", "C16H10"), ("--smiles", h.PYRENE)):
        assert names(*database, *selection)[0] == ["6-31gd_cation.gjf"]
    assert len(names(*database, "--smarts", h.PYRENE, "--limit", 2)[0]) == 2


def test_our_dipole_derivatives_sum_to_each_charge():
    results = pl.read_parquet(OWN_RESULTS).filter(status="ok")
    assert results.filter(pl.col("charge") != 0).group_by("smiles").len()["len"].eq(3).sum() >= 4
    for charge, derivatives in results["charge", "dipole_derivatives"].iter_rows():
        np.testing.assert_allclose(np.sum(derivatives, axis=0), charge * np.eye(3), atol=0.02)


def test_our_phenanthrene_has_the_laboratorys_strongest_bands(data):
    (measured,) = read_pahdb(data / "pahdb/pahdb-experimental_cutdown.xml")
    ours = pl.read_parquet(OWN_RESULTS).filter(
        charge=0, smiles=molecules_of(h.PHENANTHRENE).smiles[0].decode()
    )
    wavenumbers, intensities = (ours[name][0].to_numpy() for name in ("wavenumbers", "intensities"))
    strong = wavenumbers[intensities > 0.1 * intensities[wavenumbers < 1700].max()]
    strongest = np.argsort(-measured["intensities"] * (measured["wavenumbers"] < 1700))[:3]
    assert all(np.abs(strong - band).min() < 15 for band in measured["wavenumbers"][strongest])


def test_our_training_sets_lines_follow_from_its_hessians_and_dipoles():
    for row in pl.read_parquet(OWN_RESULTS_6_31G_STAR).filter(status="ok").iter_rows(named=True):
        geometry = Geometry(np.array(row["atomic_numbers"]), np.array(row["coordinates"]))
        derivatives = np.array(row["dipole_derivatives"])
        found = smiles_from_geometry(geometry.atomic_numbers, geometry.coordinates)
        assert molecules_of(found).structure_key[0].decode() == row["structure_key"]
        np.testing.assert_allclose(derivatives.sum(axis=0), row["charge"] * np.eye(3), atol=0.02)
        harmonic, intensities = harmonic_lines(geometry, np.array(row["hessian"]), derivatives)
        np.testing.assert_allclose(harmonic[-1] * 0.9597, row["wavenumbers"][-1], atol=0.01)
        assert intensities.sum() == pytest.approx(sum(row["intensities"]), rel=1e-4)


@pytest.mark.parametrize(
    "group",
    [
        "nitrile group",
        "ethynyl group",
        "methyl group",
        "hydroxyl group",
        "saturated ring carbon",
        "ring NH",
        "edge nitrogen",
        "inner nitrogen",
        "five-membered ring",
    ],
)
def test_our_training_set_has_each_group_to_learn_from_and_to_test_on(group):
    references = References.read([OWN_RESULTS_6_31G_STAR])
    rows = references.frame.filter(references.molecules["groups"] & GROUP_BIT[group] > 0)
    pairs = rows.filter(charge=0).join(rows.filter(charge=1), "structure_key")
    assert len(pairs) >= 3
    assert {fold < 2 for fold in pairs["fold"]} == {True, False}
