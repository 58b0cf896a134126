import itertools
from functools import cache

import numpy as np
import polars as pl
import pytest
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from screen.structures.checks import accept_smiles
from screen.structures.ecfp import ecfp_counts
from screen.structures.geometry import CLASH_DISTANCE_ANGSTROM, embed
from screen.structures.groups import REFINEMENTS, group_names
from screen.structures.lattice import CENTRE, ROW, benzenoid_skeletons
from screen.structures.molecules import Molecules
from screen.structures.reading import read_smiles
from screen.structures.sampling import Sampler
from screen.structures.selection import select_diverse
from tests import helpers as h
from tests.helpers import molecules_of, rdkit_skeleton, shuffled_smiles

EDGE_COLUMNS = ("n_solo", "n_duo", "n_trio", "n_quartet", "n_bays", "n_coves", "n_fjords")


def random_smiles(count, carbons, seed=0):
    sampler = Sampler(seed, carbons, (0, 2), (0, 2), (0, 3))
    return Molecules(sampler.draw(np.arange(count))[0]).smiles.astype(str).tolist()


def round_flake(n_hexagons_across):
    """The coronene family, as a SMILES."""
    span = range(1 - n_hexagons_across, n_hexagons_across)
    cells = np.array([CENTRE + x + ROW * y for x in span for y in span if x + y in span], np.uint16)
    return Molecules(benzenoid_skeletons(np.array([0, len(cells)]), cells)).smiles[0].decode()


@pytest.mark.parametrize(
    ("smiles", "expected"),
    [
        (h.ANTHRACENE, (2, 0, 0, 8, 0, 0, 0)),
        (h.PHENANTHRENE, (0, 2, 0, 8, 1, 0, 0)),
        (h.PYRENE, (0, 4, 6, 0, 0, 0, 0)),
        (h.CORONENE, (0, 12, 0, 0, 0, 0, 0)),
        ("c1ccc2c(c1)c1ccccc1c1ccccc21", (0, 0, 0, 12, 3, 0, 0)),
        (h.HELICENE_4, (0, 4, 0, 8, 0, 1, 0)),
        (h.HELICENE_5, (0, 6, 0, 8, 0, 0, 1)),
        (h.QUINOLINE, (0, 0, 3, 4, 0, 0, 0)),
    ],
)
def test_edges_of_textbook_molecules(smiles, expected):
    molecules = molecules_of(smiles)
    assert tuple(molecules[name][0] for name in EDGE_COLUMNS) == expected


@pytest.mark.parametrize(
    ("smiles", "unpaired"),
    [
        (h.PYRENE, [1, 0, 1, 0]),
        (h.PHENALENYL, [0, 1, 0, 1]),
        (h.TRIANGULENE, [1, 2, 1, 0]),
        (h.AZULENE, [1, 0, 1, 0]),
        ("c1cc[n+]2ccccc2c1", [0, 1, 0, 1]),
        ("N#Cc1cccc2ccccc12", [1, 0, 1, 0]),
    ],
)
def test_unpaired_electrons_by_charge(smiles, unpaired):
    assert (
        molecules_of(smiles).n_unpaired(np.zeros(4, int), np.array([-1, 0, 1, 2])).tolist()
        == unpaired
    )


def fewest_unpaired(neighbours):
    @cache
    def among(atoms):
        if not atoms:
            return 0
        first, rest = min(atoms), atoms - {min(atoms)}
        return min(
            [1 + among(rest), *(among(rest - {other}) for other in neighbours[first] & rest)]
        )

    return among(frozenset(neighbours))


def test_matching_is_maximum_with_odd_rings():
    for smiles in random_smiles(150, (10, 26)):
        skeleton = rdkit_skeleton(smiles)
        free = [a for a in skeleton.GetAtoms() if a.GetAtomicNum() == 6 or a.GetDegree() == 2]
        neighbours = {a.GetIdx(): {b.GetIdx() for b in a.GetNeighbors()} for a in free}
        assert molecules_of(smiles)["n_radicals"][0] == fewest_unpaired(neighbours)


def test_spellings_give_one_key_and_one_smiles():
    spellings = [
        h.NAPHTHALENE,
        "C1=CC=C2C=CC=CC2=C1",
        "C1=CC2=C(C=C1)C=CC=C2",
        "[H]c1c([H])c([H])c2c([H])c([H])c([H])c([H])c2c1[H]",
        "[CH]1[CH][CH][C]2[CH][CH][CH][CH][C]2[CH]1",
        "[CH+]1[CH]C=C2C=CC=CC2=C1",
    ]
    molecules = molecules_of(*spellings)
    assert len(set(molecules.structure_key)) == len(set(molecules.smiles)) == 1


@pytest.mark.parametrize(
    "smiles", [round_flake(4), h.FULLERENE, h.TRIANGULENE, *random_smiles(4, (30, 200))]
)
def test_atom_order_changes_nothing(smiles):
    molecules = molecules_of(*(shuffled_smiles(smiles, seed) for seed in range(100)))
    assert len(set(molecules.structure_key)) == len(set(molecules.perron_root)) == 1


def test_keys_never_change():
    """Stored databases hold these."""
    assert molecules_of(h.NAPHTHALENE, h.CORONENE).structure_key.tolist() == [
        b"678f6a3bdfe8cf804a7379c3e736fbdb",
        b"f1261f88ae62c6696c6ce38ac1c8b547",
    ]


def test_graphs_that_colour_refinement_confuses_get_different_keys():
    assert len(set(molecules_of("C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1").structure_key)) == 2


def test_keys_agree_with_rdkit_on_which_structures_are_the_same(data):
    accepted = accept_smiles(real_structures(data), only_pahs=False)
    texts = np.array(real_structures(data))[accepted.positions]
    canonical = [
        Chem.MolToSmiles(rdkit_skeleton(text), allHsExplicit=True, isomericSmiles=False)
        for text in texts
    ]
    keys = accepted.molecules.structure_key
    assert len(set(zip(canonical, keys, strict=True))) == len(set(canonical)) == len(set(keys))


def test_more_than_99_open_ring_closures_are_read_and_written():
    # A ladder, written one rail after the other, has all its rungs open at once.
    rungs = [f"%({number})" for number in range(100, 220)]
    ladder = (
        "".join(f"C{rung}" for rung in rungs) + "C" + "".join(f"C{rung}" for rung in rungs[::-1])
    )
    molecules = molecules_of(ladder, round_flake(9))
    assert molecules["n_rings"].tolist() == [120, 217]
    for written, key in zip(molecules.smiles.astype(str), molecules.structure_key, strict=True):
        assert (
            molecules_of(
                Chem.MolToSmiles(rdkit_skeleton(written), allHsExplicit=True)
            ).structure_key[0]
            == key
        )


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("", "no SMILES"),
        ("c1ccc", "not a valid SMILES"),
        (h.NAPHTHALENE + "é", "not a valid SMILES"),
        (h.NAPHTHALENE + " name", "not a valid SMILES"),
        ("CC(C)(C)(C)C", "valence"),
        ("CCO", "no fused aromatic core"),
        ("Cc1ccccc1", "no fused aromatic core"),
        ("c1ccccc1-c1ccccc1", "no fused aromatic core"),
        ("C1CCC2CCCCC2C1", "no fused aromatic core"),
        (f"{h.NAPHTHALENE}.{h.BENZENE}", "several fragments"),
        ("[c]1[c][c]c2ccccc2c1", "more than 2 missing hydrogens"),
        ("Clc1cccc2ccccc12", "contains Cl"),
        ("[2H]c1cccc2ccccc12", "isotope"),
        (round_flake(11), "limit of 512 heavy atoms"),
    ],
)
def test_reasons_for_refusing(smiles, reason):
    accepted = accept_smiles([h.BENZENE, smiles, h.PHENALENYL])
    assert accepted.positions.tolist() == [0, 2]
    assert reason in accepted.problems[1]


@pytest.mark.parametrize(
    ("smiles", "group"),
    [
        (h.FULLERENE, "closed cage"),
        (h.NAPHTHOL, "hydroxyl group"),
        (h.AZULENE, "seven-membered ring"),
        ("c1cc2ccc3ccc4ccc5ccc1c1c2c3c4c51", "bowl or saddle"),
        ("c1ccccc1-c1cccc2ccccc12", "bond between ring systems"),
        ("c1ccc2c(c1)Cc1ccccc12", "saturated ring carbon"),
    ],
)
def test_groups(smiles, group):
    assert group in group_names(molecules_of(smiles)["groups"][0])


@pytest.mark.parametrize(
    ("smiles", "is_curved"),
    [
        (h.FLUORANTHENE, False),
        ("c1cc2ccc3ccc4cccc5c(c1)c2c3c45", False),  # benzo[ghi]fluoranthene
        (h.CORANNULENE, True),
        ("C1c2ccc3Cc4ccc5Cc6ccc1c1c2c3c4c5c61", True),  # sumanene
    ],
)
def test_only_a_bowl_counts_as_one(smiles, is_curved):
    molecules = molecules_of(smiles)
    assert ("bowl or saddle" in group_names(molecules["groups"][0])) == is_curved
    assert molecules.planar[0] != is_curved


@pytest.mark.parametrize(
    ("smiles", "refinement"),
    [
        (h.INDENE, None),
        (h.CYANONAPHTHALENE, None),
        ("Cc1c(O)c(N)c(C#C)c2ccccc12", None),
        ("OC1C=Cc2ccccc12", "branched saturated ring carbon"),
        ("C1Cc2cccc3cccc1c23", "row of saturated ring carbons"),
        ("Cn1ccc2ccccc12", "unusual side chain"),
        ("CC#Cc1cccc2ccccc12", "unusual side chain"),
        ("[C]#Cc1cccc2ccccc12", "unusual side chain"),
        ("[N]c1cccc2ccccc12", "unusual side chain"),
        ("c1ccccc1C#Cc1cccc2ccccc12", "unusual side chain"),
    ],
)
def test_what_breaks_the_mirror_plane_or_has_no_dft_is_a_group_of_its_own(smiles, refinement):
    groups = group_names(accept_smiles([smiles]).molecules["groups"][0])
    assert set(groups) & set(REFINEMENTS) == {refinement} - {None}


def test_perron_root_is_the_largest_eigenvalue():
    texts = [h.BENZENE, "C", "CC", "CC(C)(C)c1cccc2ccccc12", *random_smiles(40, (10, 400))]
    expected = [
        np.linalg.eigvalsh(Chem.GetDistanceMatrix(rdkit_skeleton(text)))[-1] for text in texts
    ]
    np.testing.assert_allclose(molecules_of(*texts).perron_root, expected, rtol=1e-9)


def real_structures(data):
    listed = [line.split()[1] for line in (data / "structures/smiles.txt").read_text().splitlines()]
    return listed + pl.read_parquet(data / "dft_spectra.parquet")["smiles"].to_list()


def differences_from_rdkit(texts):
    """Those that differ from RDKit as written. In our atom order, none may differ."""
    read, generator = read_smiles(texts), rdFingerprintGenerator.GetMorganGenerator(radius=11)
    assert len(read.positions) == len(texts)
    found, differing = ecfp_counts(read.skeletons), []
    for index, text in enumerate(texts):
        own = slice(*found.starts[index : index + 2])
        ours = dict(zip(found.features[own].tolist(), found.counts[own], strict=True))
        if ours != generator.GetSparseCountFingerprint(rdkit_skeleton(text)).GetNonzeroElements():
            reordered = rdkit_skeleton(molecules_of(text).smiles[0].decode())
            assert ours == generator.GetSparseCountFingerprint(reordered).GetNonzeroElements(), text
            differing.append(text)
    return differing


def test_ecfp_equals_rdkit():
    texts = ["C", "CC(C)(C)C#N", h.BENZENE, h.FULLERENE, h.NAPHTHOL, *random_smiles(150, (10, 400))]
    assert differences_from_rdkit(texts) == []


def test_ecfp_equals_rdkit_on_every_real_structure(data):
    # For two of the 5,135, RDKit's own counts change with the order of the atoms.
    assert len(differences_from_rdkit(real_structures(data))) <= 2


def test_written_smiles_keep_the_formula_of_real_structures(data):
    accepted = accept_smiles(real_structures(data)[::5])
    molecules = accepted.molecules
    for smiles, formula in zip(
        molecules.smiles.astype(str), molecules.formula.astype(str), strict=True
    ):
        assert rdMolDescriptors.CalcMolFormula(Chem.MolFromSmiles(smiles)).rstrip("+") == formula
    assert (
        molecules_of(*molecules.smiles.astype(str)).structure_key == molecules.structure_key
    ).all()


@pytest.mark.parametrize("seed", range(40))
def test_selection_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    roots = random.uniform(1, 500, random.integers(2, 12)).round(random.integers(-2, 4))
    count = random.integers(2, len(roots) + 1)
    best = max(np.diff(sorted(chosen)).min() for chosen in itertools.combinations(roots, count))
    chosen = select_diverse(roots, count)
    assert len(set(chosen)) == count
    assert np.diff(np.sort(roots[chosen])).min() == best


def test_selection_within_sizes():
    roots, sizes = np.array([1.0, 2, 9, 20, 21, 30, 99]), np.array([10, 10, 10, 60, 60, 60, 120])
    assert select_diverse(roots, 2, sizes, "size_class").tolist() == [0, 2, 3, 5, 6]


@pytest.mark.parametrize(
    "smiles",
    [
        h.PYRENE,
        h.PHENALENYL,
        h.HELICENE_4,
        h.HELICENE_5,
        h.NAPHTHOL,
        *random_smiles(3, (40, 70)),
        *random_smiles(1, (160, 160)),
    ],
)
def test_geometries_are_clash_free_and_flat_only_where_they_can_be(smiles):
    molecules = molecules_of(smiles)
    written = molecules.smiles[0].decode()
    points = embed(written).coordinates
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    bonds_between = Chem.GetDistanceMatrix(Chem.AddHs(Chem.MolFromSmiles(written)))
    assert apart[bonds_between > 1].min() > CLASH_DISTANCE_ANGSTROM
    assert 0.9 < apart[bonds_between == 1].min() < apart[bonds_between == 1].max() < 1.55
    if smiles in (h.PYRENE, h.PHENALENYL, h.HELICENE_4, h.HELICENE_5):
        assert (np.abs(points[:, 2]).max() < 0.05) == molecules.planar[0]
