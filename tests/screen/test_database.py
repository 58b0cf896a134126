import hashlib
import json
import shutil

import duckdb
import numpy as np
import polars as pl
import pytest
import xarray

import screen
from schemas.errors import InputError
from schemas.grid import BANDS
from screen.database.reader import UnfinishedDatabaseWarning
from screen.engines.model import Model
from screen.pipeline import shard
from tests import helpers as h
from tests.helpers import ROOT, emd, file_digests, screen_in_process


@pytest.fixture
def copy(benzenoids, tmp_path):
    return shutil.copytree(benzenoids.folder.root, tmp_path / "copy.pahdb")


def rerun(folder, **changes):
    return screen_in_process(folder, 250, **{"max_hexagons": 7} | changes)


@pytest.mark.parametrize("charge", [-1, 0, 1, 2])
def test_stored_spectra_are_the_predictions_within_a_tenth_of_a_wavenumber(benzenoids, charge):
    ids = np.random.default_rng(0).permutation(446)
    stored = benzenoids.spectra(ids, charge)
    for engine in ("mlp", "physics"):
        own = stored.take(stored.source == engine)
        predicted = screen.predict(own.smiles, charge, engine)
        for band in BANDS:
            assert emd(own.intensity, predicted.intensity, band).mean() < 0.1
        np.testing.assert_allclose(own.totals, predicted.totals, rtol=1e-3)
    assert (
        stored.structure_key.tolist()
        == benzenoids.query("charge = 0")["structure_key"][ids].to_list()
    )


def test_plain_tools_read_the_folder(benzenoids):
    root = benzenoids.folder.root
    assert duckdb.sql(
        f"select count(distinct structure_key), count(*) from '{root}/table/*.parquet'"
    ).fetchall() == [(446, 1784)]
    assert pl.read_parquet(f"{root}/table").equals(benzenoids.table.collect())
    group = xarray.open_zarr(f"{root}/spectra.zarr", consolidated=False, chunks=None)
    intensity = group.shares / group.share_scale * group.totals.isel(band=group.band_of_bin)
    np.testing.assert_allclose(intensity[-3], benzenoids.spectra([445], 0).intensity[0], rtol=1e-5)


def test_shard_size_does_not_change_the_contents(benzenoids, tmp_path):
    other = screen_in_process(tmp_path / "a", max_hexagons=7)
    exact = ["molecule_id", "charge", "smiles", "perron_root", "spectrum_row"]
    assert other.table.select(exact).collect().equals(benzenoids.table.select(exact).collect())
    assert (
        emd(
            other.spectra(range(446), 1).intensity, benzenoids.spectra(range(446), 1).intensity
        ).mean()
        < 0.01
    )


def test_format_version_1_stays_readable():
    database = screen.open(ROOT / "tests/data/format-1.pahdb")
    assert not database.verify()
    assert database.query(smiles=h.NAPHTHALENE)["user_name", "charge"].rows() == [
        ("naphthalene", 0),
        ("naphthalene", 1),
    ]
    assert database.rejected.collect()["status"].to_list() == ["duplicate", "rejected"]
    spectra = database.spectra([0], 0)
    assert len(spectra.lines[0][0]) == 48
    np.testing.assert_allclose(spectra.intensity.sum(), spectra.lines[0][1].sum(), rtol=1e-3)


def without_a_column(folder, name, as_format_1):
    """Turn a database into one from before that column was added."""
    manifest = json.loads((folder / "manifest.json").read_text())
    for files in manifest["shards"].values():
        part = next(path for path in files if path.startswith("table/"))
        pl.read_parquet(folder / part).drop(name).write_parquet(folder / part)
        files[part] = hashlib.sha256((folder / part).read_bytes()).hexdigest()
    del manifest["columns"][name]
    if as_format_1:
        del manifest["columns"], manifest["engine_hash"]
        manifest["format_version"] = 1
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("as_format_1", [False, True])
def test_a_repair_keeps_the_columns_that_the_database_began_with(copy, benzenoids, as_format_1):
    without_a_column(copy, "n_bays", as_format_1)
    (copy / "table/part-000000.parquet").unlink()
    repaired = rerun(copy)
    assert repaired.query().equals(benzenoids.query().drop("n_bays"))
    assert repaired.manifest.columns == {
        name: str(dtype) for name, dtype in repaired.schema.items()
    }


def test_a_repair_that_cannot_make_a_stored_column_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["columns"]["from_the_future"] = "Int32"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    (copy / "table/part-000000.parquet").unlink()
    with pytest.raises(InputError, match="another version"):
        rerun(copy)
    assert not (copy / "table/part-000000.parquet").exists()


def test_a_model_whose_other_engine_changed_still_repairs(tmp_path):
    job = {"max_hexagons": 3, "engine": "mlp"}
    whole = screen_in_process(tmp_path / "db", **job).query()
    model = shutil.copytree(Model().folder, tmp_path / "model")
    shutil.copy(Model("held-out").folder / "physics.safetensors", model)
    (tmp_path / "db/table/part-000000.parquet").unlink()
    assert screen_in_process(tmp_path / "db", model=model, **job).query().equals(whole)


def test_a_newer_format_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_text()) | {
        "format_version": 3,
        "novelty": 1,
    }
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=r"format version 3.*upgrade"):
        screen.open(copy)


def test_an_existing_folder_is_never_overwritten(copy, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    before = file_digests(tmp_path)
    for out in (tmp_path / "mine", tmp_path / "mine/notes.txt"):
        with pytest.raises(InputError, match="never overwritten"):
            rerun(out)
    with pytest.raises(InputError, match="max_hexagons is 7 there and 6 here"):
        rerun(copy, max_hexagons=6)
    with pytest.raises(InputError, match=r"model is \w+ there and \w+ here"):
        rerun(copy, model="held-out")
    assert file_digests(tmp_path) == before


def test_verify_finds_damage_and_a_rerun_repairs_only_that(copy, monkeypatch):
    before = file_digests(copy)
    (copy / "spectra.zarr/shares/c/1/0").unlink()
    (copy / "table/part-000003.parquet").write_bytes(b"PAR1")
    altered = copy / "spectra.zarr/totals/c/5/0"
    altered.write_bytes(altered.read_bytes()[:-1] + b"x")
    (copy / "spectra.zarr/edges/c/0").unlink()
    database = screen.open(copy)
    assert sorted(database.verify().values()) == ["missing"] * 2 + ["truncated or altered"] * 2
    for row in (260, 1260):
        with pytest.raises(InputError, match="run `verify`"):
            database.store.stored(np.array([row]))
    redone, write = [], shard.write_shard
    monkeypatch.setattr(shard, "write_shard", lambda *a: redone.append(a[1]) or write(*a))
    rerun(copy)
    assert (redone, file_digests(copy)) == ([1, 3, 5], before)


def test_an_interrupted_job_says_so_and_resumes(benzenoids, tmp_path, monkeypatch):
    write = shard.write_shard

    def fail_at_third(folder, index, *rest):
        if index == 2:
            raise KeyboardInterrupt
        return write(folder, index, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(shard, "write_shard", fail_at_third)
        with pytest.raises(KeyboardInterrupt):
            rerun(tmp_path / "a")
    with pytest.warns(UnfinishedDatabaseWarning, match="2 of 8 shards"):
        assert len(screen.open(tmp_path / "a").table.collect()) == 500
    rerun(tmp_path / "a")
    assert file_digests(tmp_path / "a") == file_digests(benzenoids.folder.root)


def test_selecting_in_a_job_equals_selecting_afterwards(benzenoids, tmp_path):
    for name, within in (("a", None), ("b", "n_rings")):
        in_job = screen_in_process(tmp_path / name, max_hexagons=7, select=9, select_within=within)
        rows = benzenoids.select(9, within, out=tmp_path / f"{name}-copy")
        assert in_job.table.collect()["molecule_id", "charge"].equals(rows["molecule_id", "charge"])
        ids, stored = rows["molecule_id"].unique(), screen.open(tmp_path / f"{name}-copy")
        assert (stored.spectra(ids, 2).intensity == benzenoids.spectra(ids, 2).intensity).all()
    assert rows["molecule_id"].n_unique() == 1 + 1 + 3 + 7 + 9 + 9 + 9
    with pytest.raises(InputError, match="500 molecules of only 446"):
        benzenoids.select(500)


def test_filters_limit_and_charges(tmp_path):
    database = screen_in_process(
        tmp_path / "a [1]", max_hexagons=9, limit=50, charges="1,-1", planar=True, carbons="20:30"
    )
    table = database.table.collect()
    assert table["molecule_id", "charge"].rows() == [(n, q) for n in range(50) for q in (-1, 1)]
    assert table.select((pl.col("n_coves") + pl.col("n_fjords")).sum()).item() == 0
    with pytest.raises(InputError, match="no molecule 3 in charge 0"):
        database.spectra([3], 0)
    with pytest.raises(InputError, match="no molecule passes"):
        screen_in_process(tmp_path / "b", max_hexagons=3, carbons="100:200")


def test_a_physics_database_keeps_line_lists(tmp_path):
    database = screen_in_process(
        tmp_path / "a", 5, max_hexagons=3, engine="physics", charges=[0, 1]
    )
    stored = database.spectra([4, 1], 1)
    predicted = screen.predict(stored.smiles, 1, "physics")
    for ours, theirs in zip(stored.lines, predicted.lines, strict=True):
        np.testing.assert_allclose(ours[0], theirs[0], atol=0.1)
    assert database.table.collect()["source"].unique().to_list() == ["physics"]


def test_a_users_partial_and_lock_files_are_never_deleted(copy, tmp_path):
    for name in ("download.partial", "poetry.lock", ".lock"):
        (tmp_path / name[1:]).mkdir()
        (tmp_path / name[1:] / name).write_text("mine")
        with pytest.raises(InputError, match="never overwritten"):
            rerun(tmp_path / name[1:])
        assert (tmp_path / name[1:] / name).read_text() == "mine"
    leftover = copy / "table" / f".{'0' * 32}.partial"
    for path in (copy / "notes.partial", leftover):
        path.write_text("text")
    (copy / "table/part-000003.parquet").unlink()
    rerun(copy)
    assert ((copy / "notes.partial").exists(), leftover.exists()) == (True, False)


def test_a_selection_from_an_unfinished_database_is_not_taken_for_the_whole_ones(copy, tmp_path):
    manifest = json.loads((copy / "manifest.json").read_text())
    unfinished = manifest | {"complete": False, "shards": {"0": manifest["shards"]["0"]}}
    (copy / "manifest.json").write_text(json.dumps(unfinished))
    with pytest.warns(UnfinishedDatabaseWarning):
        screen.open(copy).select(5, where="charge = 0", out=tmp_path / "few")
    before = file_digests(tmp_path / "few")
    with pytest.raises(InputError, match="earlier state of the database"):
        rerun(copy).select(5, where="charge = 0", out=tmp_path / "few")
    assert file_digests(tmp_path / "few") == before


def test_truncated_zarr_metadata_is_named_as_damage(copy):
    (copy / "spectra.zarr/shares/zarr.json").write_text('{"shape": [17')
    with pytest.raises(InputError, match="run `verify`"):
        screen.open(copy).spectra([0], 0)
