"""Libraries by perimeter, by formula and of derivatives, and the columns that rank isomers."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from rdkit import Chem

import screen
from benchmarks.isomers import isomers
from schemas.errors import InputError
from schemas.job import load_job
from screen.pipeline.libraries.enumerated import count_benzenoids, list_benzenoids
from screen.structures.derivatives import derive, options_of
from screen.structures.molecules import Molecules
from screen.structures.stability import energy_terms
from tests.helpers import (
    ANTHRACENE,
    AZULENE,
    BENZENE,
    CORANNULENE,
    CORONENE,
    CYANONAPHTHALENE,
    FLUORANTHENE,
    NAPHTHALENE,
    PHENALENYL,
    PHENANTHRENE,
    PYRENE,
    QUINOLINE,
    benzenoid_batches,
    molecules_of,
    rdkit_skeleton,
    screen_in_process,
)

TRIPHENYLENE = "c1ccc2c(c1)c1ccccc1c1ccccc21"
CHRYSENE = "c1ccc2c(c1)ccc1c3ccccc3ccc21"


def listed(**fields):
    return np.concatenate(list(list_benzenoids(load_job(None, **fields)))).tolist()


def test_counts_by_hydrogens_are_those_of_the_oeis():
    counts = count_benzenoids(load_job(None, max_hydrogens=21))
    a258206 = [1, 0, 1, 1, 3, 2, 12, 14, 50, 97, 312, 744, 2291, 6186, 18714, 53793]
    assert counts == dict(zip(range(6, 22), a258206, strict=True))


def test_walking_rims_and_growing_patches_give_the_same_molecules():
    by_rim = listed(max_hydrogens=15, carbons="0:29")
    assert sorted(by_rim) == sorted(listed(max_hexagons=11, hydrogens="0:15", carbons="0:29"))
    assert sorted(listed(formula="c30h16")) == sorted(
        listed(max_hexagons=8, carbons=30, hydrogens=16)
    )


@pytest.mark.parametrize(("formula", "count"), [("C42H18", 187), ("C54H18", 1), ("C₂₂H₁₄", 12)])
def test_a_formula_has_its_published_number_of_isomers(formula, count):
    assert len(set(listed(formula=formula))) == count


@pytest.mark.parametrize(
    ("formula", "message"),
    [("C60", "no benzenoid"), ("C9H7N", "only C and H"), ("C100H48", "too many"), ("x", "not a")],
)
def test_a_formula_that_cannot_be_listed_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        listed(formula=formula)


def test_a_limit_says_which_sizes_are_complete(tmp_path):
    database = screen_in_process(tmp_path / "cut", max_hexagons=6, limit=40, charges=0)
    assert "5 hexagons" in database.info()["complete_sizes"]
    assert len(database.query(formula="C22H14")) == 12
    with pytest.warns(UserWarning, match="run --formula C26H16"):
        database.query(formula="C26H16")


@pytest.mark.parametrize(
    ("smiles", "symbol"),
    [
        (BENZENE, b"D6h"),
        (CORONENE, b"D6h"),
        (NAPHTHALENE, b"D2h"),
        (PYRENE, b"D2h"),
        (PHENANTHRENE, b"C2v"),
        (FLUORANTHENE, b"C2v"),
        (AZULENE, b"C2v"),
        (CHRYSENE, b"C2h"),
        (TRIPHENYLENE, b"D3h"),
        (PHENALENYL, b"D3h"),
        (QUINOLINE, b"Cs"),
        (CYANONAPHTHALENE, b"Cs"),
        ("N#Cc1c2ccccc2cc2ccccc12", b"C2v"),
        ("c1cnc2cccnc2c1", b"C2h"),
        (CORANNULENE, b""),
    ],
)
def test_well_known_point_groups(smiles, symbol):
    assert molecules_of(smiles)["point_group"][0] == symbol


def test_a_point_group_has_as_many_symmetries_as_rdkit_finds():
    order = {b"Cs": 1, b"C2v": 2, b"C2h": 2, b"C3h": 3, b"D2h": 4, b"D3h": 6, b"D6h": 12}
    for batch in benzenoid_batches(7):
        for smiles, symbol in zip(batch.smiles, batch["point_group"], strict=True):
            skeleton = rdkit_skeleton(smiles.decode())
            assert len(skeleton.GetSubstructMatches(skeleton, uniquify=False)) == order[symbol]


def count_matchings(neighbours, left):
    if not left:
        return 1
    atom = min(left)
    return sum(count_matchings(neighbours, left - {atom, b}) for b in neighbours[atom] & left)


def test_kekule_counts_equal_brute_force():
    for batch in benzenoid_batches(6):
        counts = np.exp(energy_terms(batch.skeletons, batch.bonding, batch)[:, 0])
        for smiles, count in zip(batch.smiles, np.nan_to_num(counts), strict=True):
            atoms = rdkit_skeleton(smiles.decode()).GetAtoms()
            neighbours = [{other.GetIdx() for other in atom.GetNeighbors()} for atom in atoms]
            assert count == pytest.approx(count_matchings(neighbours, set(range(len(atoms)))))


def test_isomer_energy_is_null_outside_kekulean_benzenoids():
    energies = molecules_of(ANTHRACENE, PHENANTHRENE, PHENALENYL, QUINOLINE, AZULENE).isomer_energy
    # The measured heats of formation differ by 0.27 eV.
    assert energies[0] - energies[1] == pytest.approx(0.27, abs=0.1)
    assert np.isnan(energies[2:]).all()


def test_isomer_energy_against_dft_that_it_was_not_fitted_to(data):
    tables = isomers(data)
    assert tables["isomers"]["mean_ev"][0] < 0.06
    weights = tables["isomer-weights"]
    np.testing.assert_allclose(weights["shipped"], weights["fitted"], atol=1e-3)


def changed_by_rdkit(smiles, changes):
    molecule = Chem.RWMol(rdkit_skeleton(smiles))
    chains = {"cyano": [(6, 0), (7, 0)], "methyl": [(6, 3)], "hydroxyl": [(8, 1)]}
    for place, name in changes:
        atom = molecule.GetAtomWithIdx(place)
        atom.SetNumExplicitHs(2 if name == "protonation" else 0)
        if name == "edge-nitrogen":
            atom.SetAtomicNum(7)
        for element, hydrogens in chains.get(name, []):
            added = Chem.Atom(element)
            added.SetNumExplicitHs(hydrogens)
            added.SetNoImplicit(True)
            end, place = place, molecule.AddAtom(added)
            molecule.AddBond(end, place, Chem.BondType.SINGLE)
    molecule.UpdatePropertyCache(strict=False)
    return Chem.MolToSmiles(molecule, allHsExplicit=True)


@pytest.mark.parametrize("parent", [BENZENE, PYRENE, PHENANTHRENE, CORONENE])
@pytest.mark.parametrize("names", [["cyano", "protonation"], ["methyl", "edge-nitrogen"]])
def test_derivatives_equal_brute_force(parent, names):
    sites = [atom.GetIdx() for atom in rdkit_skeleton(parent).GetAtoms() if atom.GetTotalNumHs()]
    expected = {
        changed_by_rdkit(parent, zip(places, chosen, strict=True))
        for places in combinations(sites, 2)
        for chosen in product(names, repeat=2)
    }
    skeleton = molecules_of(parent).skeletons
    n_options = len(options_of(skeleton, names)[0])
    derived = derive(skeleton, names, 2, np.arange(n_options * (n_options - 1) // 2))
    found = [
        Chem.MolToSmiles(rdkit_skeleton(smiles.decode()), allHsExplicit=True)
        for smiles in Molecules(derived.skeletons).smiles
    ]
    assert sorted(found) == sorted(expected)


def test_a_job_of_derivatives_accounts_for_its_parents(cli, tmp_path):
    (tmp_path / "parents.csv").write_text(f"name,smiles\nnaphthalene,{NAPHTHALENE}\nbad,c1cc\n")
    groups = ("--groups", "Cyano, protonation")
    assert cli("run", "--derivatives-of", "parents.csv", *groups, "--out", "derived").ok
    database = screen.open(tmp_path / "derived")
    table = database.query("true")
    assert set(table["user_name"]) == {"naphthalene"}
    assert table.filter(changes="cyano", charge=0)["formula"].to_list() == ["C11H7N"] * 2
    assert table.filter(changes="protonation")["charge"].to_list() == [1, 1]
    assert database.rejected.select(pl.col("input_line")).collect().item() == 3
    assert "cyano" in cli("run", "--derivatives-of", PYRENE, "--groups", "cyan", "--out", "x").err
