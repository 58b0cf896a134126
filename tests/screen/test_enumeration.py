import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from schemas.job import load_job
from screen.pipeline.libraries.enumerated import count_benzenoids, list_benzenoids
from screen.structures.canonical import key_words
from tests.helpers import benzenoid_batches

OEIS_A018190 = [1, 1, 3, 7, 22, 81, 331, 1435, 6505, 30086, 141229, 669584, 3198256]


def counts(max_hexagons, **filters):
    return list(count_benzenoids(load_job(None, max_hexagons=max_hexagons, **filters)).values())


def test_counts_are_the_published_ones():
    assert counts(13) == OEIS_A018190


@pytest.mark.slow
@pytest.mark.lengthy
def test_no_two_benzenoids_up_to_13_hexagons_share_a_key():
    # The keys' first halves are already distinct.
    halves = np.concatenate([key_words(batch.skeletons)[:, 0] for batch in benzenoid_batches(13)])
    assert len(np.unique(halves)) == sum(OEIS_A018190)


def test_filters_give_published_counts():
    # Catacondensed benzenoids (OEIS A038142), and Cyvin and Gutman's Kekuléan ones.
    assert counts(9, condensation="cata") == [1, 1, 2, 5, 12, 36, 118, 411, 1489]
    assert counts(8, kekulean=True) == [1, 1, 2, 6, 15, 51, 190, 764]
    assert counts(4, condensation="peri") == [0, 0, 1, 2]
    # Of the seven with four rings, only [4]helicene has a cove.
    assert counts(4, planar=True) == [1, 1, 3, 6]


@pytest.mark.parametrize(
    ("carbons", "hydrogens", "isomers"), [(24, 12, 1), (22, 14, 12), (20, 12, 3), (32, 14, 1)]
)
def test_isomer_counts(carbons, hydrogens, isomers):
    assert sum(counts(12, carbons=carbons, hydrogens=hydrogens)) == isomers


def test_rdkit_reads_each_smiles_with_its_formula_and_radicals():
    seen = set()
    for batch in benzenoid_batches(8):
        for smiles, formula, n_radicals in zip(
            batch.smiles, batch.formula, batch["n_radicals"], strict=True
        ):
            molecule = Chem.MolFromSmiles(smiles.decode())
            assert rdMolDescriptors.CalcMolFormula(molecule) == formula.decode()
            assert sum(atom.GetNumRadicalElectrons() for atom in molecule.GetAtoms()) == n_radicals
            seen.add(Chem.MolToInchi(molecule, options="-SNon", logLevel=None))
    assert len(seen) == sum(OEIS_A018190[:8])


def test_listing_is_smallest_first_and_stops_at_the_limit():
    listed = np.concatenate(list(list_benzenoids(load_job(None, max_hexagons=13, limit=40))))
    rings = [rdMolDescriptors.CalcNumRings(Chem.MolFromSmiles(text.decode())) for text in listed]
    assert rings == sorted(rings)
    assert (len(rings), rings[-1]) == (40, 6)
