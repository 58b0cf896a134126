import numpy as np
import polars as pl
import pytest
from rdkit import Chem

from schemas.errors import InputError
from screen.dft import OWN_RESULTS, compute
from screen.dft.calculation import Calculation, CalculationError
from screen.dft.input_files import write_inputs
from screen.dft.tasks import make_tasks
from screen.references.pahdb_xml import read_pahdb
from screen.structures.connectivity import smiles_from_geometry
from screen.structures.geometry import Geometry, embed
from tests import helpers as h
from tests.helpers import molecules_of


def test_dipole_derivatives_equal_finite_differences_of_the_dipole():
    calculation = Calculation(embed("O"), 1, 2)
    geometry = calculation.optimise()
    derivatives = calculation.dipole_derivatives()
    np.testing.assert_allclose(derivatives.sum(axis=0), np.eye(3), atol=5e-3)
    dipoles = []
    for step in (0.005, -0.005):
        moved = geometry.coordinates.copy()
        moved[1, 0] += step
        scf = Calculation(Geometry(geometry.atomic_numbers, moved), 1, 2)._scf.run()
        dipoles.append(scf.dip_moment(unit="AU", verbose=0) * 0.529177)
    np.testing.assert_allclose(derivatives[1, 0], (dipoles[0] - dipoles[1]) / 0.01, atol=5e-3)


def test_an_unconverged_scf_is_a_failure():
    with pytest.raises(CalculationError, match="SCF did not converge"):
        Calculation(embed("O"), 0, 1, max_scf_cycles=1).optimise()


def test_a_saddle_point_is_a_failure_and_no_spectrum(monkeypatch):
    straight = Geometry(np.array([8, 1, 1]), np.array([[0, 0, 0], [0.96, 0, 0], [-0.96, 0, 0]]))
    monkeypatch.setattr(compute, "embed", lambda _: straight)
    row = compute.compute(make_tasks(["O"], [None])[0])
    assert (row["status"], "imaginary mode" in row["reason"], "wavenumbers" in row) == (
        "failed",
        True,
        False,
    )


def test_tasks_are_distinct_cheapest_first_with_their_multiplicities():
    tasks = make_tasks(
        [h.TRIANGULENE, h.NAPHTHALENE, "C1=CC=C2C=CC=CC2=C1"], [[0, 1], [1, 0], None]
    )
    assert [(task.charge, task.multiplicity) for task in tasks] == [(0, 1), (1, 2), (0, 3), (1, 2)]


@pytest.mark.parametrize(("program", "state"), [("gaussian", "\n1 2\n"), ("ORCA", "* xyz 1 2\n")])
def test_inputs_hold_the_molecule_and_its_state(tmp_path, program, state):
    tasks = make_tasks([h.HELICENE_5], [[1]])
    (path,) = write_inputs(tasks, program, tmp_path)
    atoms = [
        line.split() for line in path.read_text().partition(state)[2].splitlines() if len(line) > 5
    ]
    numbers = np.array([Chem.GetPeriodicTable().GetAtomicNumber(atom[0]) for atom in atoms])
    found = smiles_from_geometry(numbers, np.array([atom[1:] for atom in atoms], float))
    assert molecules_of(found).structure_key == molecules_of(h.HELICENE_5).structure_key
    path.write_text("edited")
    with pytest.raises(InputError, match="never overwritten"):
        write_inputs(tasks, program, tmp_path)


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
