import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest
from rdkit import Chem
from scipy.spatial.distance import cosine
from scipy.stats import wasserstein_distance

import screen
from schemas.errors import InputError
from schemas.grid import CENTRES
from tests import helpers as h


@pytest.mark.parametrize(
    ("where", "sort", "order_by"),
    [
        ("n_carbon > 24 and charge = 1", "-emission_6_2", "emission_6_2 desc"),
        (
            "n_hydrogen / n_carbon < 0.55 and planar",
            "11.2/3.3 desc",
            "emission_11_2 / emission_3_3 desc",
        ),
        (
            "N_CARBON in (22, 26) and formula <> 'C22H14'",
            "n_bays DESC, perron_root",
            "n_bays desc, perron_root",
        ),
        (
            "1.0 * n_solo / n_hydrogen > 0.2 and smiles not like '%/%'",
            "abs(charge), -n_rings",
            "abs(charge), n_rings desc",
        ),
    ],
)
def test_queries_equal_duckdbs(benzenoids, where, sort, order_by):
    files = f"{benzenoids.folder.root}/table/*.parquet"
    expected = duckdb.sql(
        f"select spectrum_row from '{files}' where {where} order "
        f"by {order_by}, spectrum_row limit 30"
    )
    assert (
        benzenoids.query(where, "spectrum_row", sort=sort, limit=30).rows()
        == expected.fetchall()
        != []
    )


def test_columns_can_be_expressions_and_ratios(benzenoids):
    row = benzenoids.query(
        ids=[1], columns="n_hydrogen / n_carbon as hc, 11.2/3.3, round(perron_root, 1)"
    ).row(0, named=True)
    assert list(row) == ["hc", "11.2/3.3", "round(perron_root, 1)"]
    assert row["hc"] == pytest.approx(0.8)


def test_a_band_ratio_is_never_taken_for_a_number(benzenoids):
    ratio = pl.col("emission_6_2") / pl.col("emission_11_2")
    expected = benzenoids.table.filter(ratio > 1).select(ratio.log10()).collect().to_series()
    found = benzenoids.query("6.2 / 11.2 > 1 and smiles <> '6.2/11.2'", "log10(6.2/11.2)")
    assert 0 < len(found) < 1784
    np.testing.assert_allclose(found["log10(6.2/11.2)"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "formula = C24H12"}, "single quotes: 'C24H12'"),
        ({"where": "n_carbons > 5"}, "no column n_carbons .did you mean n_carbon"),
        ({"sort": "peron_root"}, "did you mean perron_root"),
        ({"where": "n_carbon >"}, "as SQL"),
        ({"where": "charge = 1; drop table x"}, "as SQL"),
        ({"where": "n_carbon"}, "a number, where a condition is needed"),
        ({"formula": "C10H8Cl"}, "not a formula"),
        ({"smarts": "c1(("}, "not a valid SMARTS"),
    ],
)
def test_mistakes_are_named(benzenoids, options, message):
    with pytest.raises(InputError, match=message):
        benzenoids.query(**options)


def test_look_up_by_any_spelling_and_by_formula(benzenoids):
    assert (
        benzenoids.query(smiles=h.shuffled_smiles(h.CORONENE, 1))["formula"].to_list()
        == ["C24H12"] * 4
    )
    assert benzenoids.query(smiles="[CH+]1C=Cc2cccc3cccc1c23")["formula", "charge"].rows() == [
        ("C13H9", 1)
    ]
    assert len(benzenoids.query("charge = 0", formula="h14 c22")) == 12


@pytest.mark.parametrize(
    "smarts", [h.PYRENE, "[cH]1[cH][cH][cH]c2c1[cH]cc[cH]2", "[cR3]", "[cH]([cH0])[cH0]"]
)
def test_substructures_equal_a_search_of_skeletons(benzenoids, smarts):
    pattern = Chem.MolFromSmarts(smarts.replace("[c", "[C").replace("c", "C"))
    rows = benzenoids.query("charge = 0")
    skeletons = [h.rdkit_skeleton(smiles) for smiles in rows["smiles"]]
    expected = [
        i for i, m in enumerate(skeletons) if Chem.GetSymmSSSR(m) and m.HasSubstructMatch(pattern)
    ]
    assert benzenoids.query("charge = 0", smarts=smarts)["molecule_id"].to_list() == expected != []
    assert (
        benzenoids.query("charge = 0", smarts=smarts, limit=2)["molecule_id"].to_list()
        == expected[:2]
    )


@pytest.mark.parametrize("metric", ["emd", "cosine"])
@pytest.mark.parametrize("window", [(6.0, 15.0), (3.0, 20.0)])
def test_similar_equals_brute_force(benzenoids, metric, window):
    rows = benzenoids.query("n_rings > 4 and charge <> 2")
    inside = (1e4 / window[1] <= CENTRES) & (1e4 / window[0] >= CENTRES)
    target = benzenoids.spectra([30], 1).intensity[0, inside]
    measure = (
        cosine
        if metric == "cosine"
        else lambda a, b: wasserstein_distance(CENTRES[inside], CENTRES[inside], a, b)
    )
    distances = np.array(
        [
            measure(target, own[inside])
            for own in benzenoids.spectra_at(rows["spectrum_row"]).intensity
        ]
    )
    found = benzenoids.similar(
        molecule_id=30,
        charge=1,
        metric=metric,
        window_um=window,
        where="n_rings > 4 and charge <> 2",
    )
    assert (
        found["spectrum_row"].to_list()
        == rows["spectrum_row"][np.argsort(distances)[:10]].to_list()
    )
    np.testing.assert_allclose(found["distance"], np.sort(distances)[:10], atol=2e-3)


def test_a_new_smiles_is_predicted_as_the_database_was(tmp_path):
    settings = {"engine": "physics", "level": "b3lyp/6-311+g*"}
    whole = h.screen_in_process(tmp_path / "whole", max_hexagons=3, charges=[0], **settings)
    whole.select(3, out=tmp_path / "part")
    part, target = screen.open(tmp_path / "part"), screen.predict(h.PYRENE, **settings)
    assert part.similar(smiles=h.PYRENE).equals(part.similar(spectrum=target))


def test_similar_to_a_smiles_or_a_file(benzenoids, tmp_path):
    assert benzenoids.similar(smiles=h.PYRENE, charge=-1)["formula", "charge"].row(0) == (
        "C16H10",
        -1,
    )
    assert benzenoids.similar(smiles=h.QUINOLINE)["charge"][0] == 0
    benzenoids.export(tmp_path / "a.ecsv", "charge = 1", ids=[200])
    benzenoids.export(tmp_path / "e.fits", "charge = 1", ids=[200], energy_ev=6)
    assert benzenoids.similar(spectrum=tmp_path / "a.ecsv")["molecule_id", "charge"].row(0) == (
        200,
        1,
    )
    found = benzenoids.similar(
        spectrum=tmp_path / "e.fits", shift=0, fwhm=10, remove_gas_lines=False, metric="cosine"
    )
    assert found["molecule_id", "charge"].row(0) == (200, 1)


def test_rescoring_gives_the_physics_engines_bands(benzenoids):
    rows = benzenoids.query("charge = 1", limit=5)
    again = benzenoids.rescore(rows)
    intensity = screen.predict(rows["smiles"], 1, "physics").intensity
    np.testing.assert_allclose(
        again["absorption_3_3"], intensity[:, CENTRES > 2800].sum(axis=1), rtol=0.01
    )
    assert again.select(pl.col("source").unique()).item() == "physics"
    assert again["molecule_id"].equals(rows["molecule_id"])


def test_query_imports_nothing_heavy(benzenoids):
    script = (
        "import sys, screen; "
        "screen.open(sys.argv[1]).query('charge = 1', sort='-n_rings', limit=3);"
        "print({'torch', 'ray', 'numba', 'zarr', 'rdkit'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, benzenoids.folder.root], text=True)
        == "set()\n"
    )


def test_rows_take_one_columns_name(benzenoids):
    assert benzenoids.rows(pl.Series([4, 0]), "formula").rows() == [("C10H8",), ("C6H6",)]
