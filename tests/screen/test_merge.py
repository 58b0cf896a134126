import numpy as np
import polars as pl
import pytest

import screen
from schemas.errors import InputError
from screen.pipeline import merge_plan
from tests.helpers import ROOT, file_digests, screen_in_process

OLD = ROOT / "tests/data/format-1.pahdb"
IDENTITY = ["structure_key", "charge", "level"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    screen_in_process(folder / "fast", 64, max_hexagons=6, engine="mlp")
    screen_in_process(folder / "lines", 64, max_hydrogens=13, engine="physics", charges="0,1")
    return [folder / "fast", folder / "lines", OLD]


def test_each_spectrum_is_kept_once_and_whole(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(merge_plan, "_ROWS_AT_ONCE", 100)
    summary = screen.merge(sources, tmp_path / "all")
    merged = screen.open(tmp_path / "all")
    table = merged.table.collect()
    every = pl.concat(screen.open(each).table.select(IDENTITY) for each in sources).collect()
    assert table.select(IDENTITY).sort(IDENTITY).equals(every.unique().sort(IDENTITY))
    assert summary.n_molecules == table.n_unique(["structure_key", "molecule_id"])
    assert set(table["molecule_id"]) == set(range(summary.n_molecules))
    assert not merged.verify()
    assert table["point_group"].null_count() == 0
    assert (table["origin"] == "lines").sum() == screen.open(sources[1]).summary.n_spectra
    for path in sources:
        source = screen.open(path)
        own = table.filter(origin=path.name).join(source.table.collect(), IDENTITY, suffix="_old")
        assert len(own)
        assert own["origin_molecule_id"].equals(own["molecule_id_old"])
        new = merged.spectra_at(own["spectrum_row"])
        old = source.spectra_at(own["spectrum_row_old"])
        assert (new.intensity == old.intensity).all()
        np.testing.assert_equal(new.lines, old.lines)


def test_an_interrupted_merge_resumes(sources, tmp_path):
    def interrupt(stage, n_done, n_all):
        if stage == "spectra":
            raise KeyboardInterrupt

    screen.merge(sources[:2], tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        screen.merge(sources[:2], tmp_path / "resumed", interrupt)
    screen.merge(sources[:2], tmp_path / "resumed")
    assert file_digests(tmp_path / "resumed") == file_digests(tmp_path / "whole")


def test_a_merge_overwrites_nothing(sources, cli):
    before = file_digests(sources[0])
    with pytest.raises(InputError, match="being merged"):
        screen.merge(sources, sources[0])
    assert not cli("merge", sources[1], OLD, "--out", sources[0]).ok
    assert file_digests(sources[0]) == before
