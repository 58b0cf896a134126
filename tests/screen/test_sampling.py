import numpy as np
import polars as pl
import pytest
from rdkit import Chem

from schemas.errors import InputError
from schemas.job import load_job
from screen.pipeline.libraries.enumerated import list_benzenoids
from tests.helpers import screen_in_process


def molecules(database):
    return database.table.collect().unique("molecule_id", keep="first", maintain_order=True)


def test_exactly_n_distinct_molecules_spread_over_size_and_shape(tmp_path):
    found = molecules(screen_in_process(tmp_path / "a", sample=3000, carbons="50:149", charges=[0]))
    assert found["molecule_id"].to_list() == list(range(3000))
    assert found["structure_key"].n_unique() == 3000
    carbons, hydrogens = found["n_carbon"].to_numpy(), found["n_hydrogen"].to_numpy()
    np.testing.assert_allclose(np.histogram(carbons, 5, (50, 150))[0], 600, rtol=0.1)
    raggedness = (hydrogens - np.sqrt(6 * carbons)) / (carbons / 2 + 3 - np.sqrt(6 * carbons))
    np.testing.assert_allclose(np.histogram(raggedness.clip(0, 1), 4, (0, 1))[0], 750, rtol=0.25)


def test_the_seed_alone_decides_the_molecules(tmp_path):
    def keys(name, **fields):
        return molecules(
            screen_in_process(tmp_path / name, carbons="30:40", charges=[0], **fields)
        )["structure_key"]

    few = keys("a", sample=50, seed=3)
    assert few.equals(keys("b", sample=2500, seed=3, rows_per_shard=999).head(50))
    assert not few.equals(keys("c", sample=50, seed=4))


def test_a_small_range_gives_all_that_exist_and_says_when_that_is_too_few(tmp_path):
    everything = np.concatenate(
        list(list_benzenoids(load_job(None, max_hexagons=9, carbons="6:28")))
    )
    found = molecules(screen_in_process(tmp_path / "a", sample=len(everything), carbons="6:28"))
    assert set(found["smiles"]) == set(everything.astype(str))
    with pytest.raises(
        InputError, match=f"only {len(everything)} distinct molecules.*fewer than 100,000 exist"
    ):
        screen_in_process(tmp_path / "b", sample=100_000, carbons="6:28")
    assert not (tmp_path / "b").exists()


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_size_that_no_molecule_has(tmp_path):
    with pytest.raises(InputError, match="only 0 distinct"):
        screen_in_process(tmp_path / "a", sample=1, carbons="11:12")


def test_nitrogen_and_pentagons_as_rdkit_counts_them(tmp_path):
    changes = {"edge_nitrogen": 2, "inner_nitrogen": 1, "pentagons": "1:2"}
    found = molecules(screen_in_process(tmp_path / "a", sample=100, carbons="30:60", **changes))
    for smiles, n_carbon in found["smiles", "n_carbon"].iter_rows():
        molecule = Chem.MolFromSmiles(smiles)
        sizes = [len(ring) for ring in molecule.GetRingInfo().AtomRings()]
        assert sorted(a.GetDegree() for a in molecule.GetAtoms() if a.GetSymbol() == "N") == [
            2,
            2,
            3,
        ]
        assert set(sizes) == {5, 6}
        assert sizes.count(5) in (1, 2)
        assert 30 <= n_carbon <= 60


def test_400_carbons_and_filters(tmp_path):
    large = screen_in_process(tmp_path / "a", sample=20, carbons="400")
    assert large.table.select(pl.col("n_carbon").unique()).collect().item() == 400
    assert np.isfinite(large.spectra(range(20), 1).intensity).all()
    flat = molecules(
        screen_in_process(tmp_path / "b", sample=200, carbons="40:80", planar=True, kekulean=True)
    )
    assert (len(flat), flat["planar"].all(), flat["kekulean"].all()) == (200, True, True)
