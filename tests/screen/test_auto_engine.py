import numpy as np
import polars as pl
import pytest

import screen
from jobs.screening import job_context
from schemas.engines import ROWS_PER_SHARD
from schemas.grid import CENTRES
from schemas.job import load_job
from schemas.model_card import Domain
from screen.dft import OWN_RESULTS_6_31G_STAR
from screen.engines.domain import Coverage
from screen.engines.model import Model
from screen.formats.references.table import References
from screen.structures.groups import group_mask
from tests import helpers as h
from tests.helpers import emd

WELL_KNOWN = [h.BENZENE, h.NAPHTHALENE, h.PHENANTHRENE, h.PYRENE, h.CYANONAPHTHALENE]
OVALENE = "c1cc2ccc3cc4ccc5ccc6ccc7cc8ccc1c1c2c3c2c4c5c6c7c2c81"
KEKULENE = "c1cc2cc3ccc4cc5ccc6cc7ccc8cc9ccc%10cc%11ccc%12cc1c2cc%12c%11cc%10c9cc8c7cc6c5cc4c3"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    (folder / "m.smi").write_text("\n".join([*WELL_KNOWN, OVALENE, "N#C" + OVALENE]))
    return h.screen_in_process(folder / "m.pahdb", input=folder / "m.smi", charges=[0])


def test_a_job_gives_small_and_substituted_molecules_to_physics(mixed):
    stored = mixed.spectra_at(pl.Series(range(7)))
    assert stored.source.tolist() == ["physics"] * 5 + ["mlp", "physics"]
    assert stored.has_lines.tolist() == [True] * 5 + [False, True]
    grid = np.linspace(500, 3200, 300)
    for row, source in enumerate(stored.source):
        expected = screen.predict(stored.smiles[row], 0, source)
        assert emd(stored.intensity[row], expected.intensity[0]) < 1
        assert stored.expected_error[row] == pytest.approx(expected.expected_error[0], abs=0.1)
        np.testing.assert_allclose(
            stored.curves(grid)[row], expected.curves(grid)[0], rtol=0.05, atol=0.01
        )


def test_predict_uses_physics_at_the_larger_basis():
    spectra = screen.predict(OVALENE)
    assert (spectra.source[0], spectra.level[0]) == ("physics", "b3lyp/6-31g*")


def test_well_known_molecules_are_right_by_default(mixed):
    """The default model learned from these rows, so this guards the defaults and is no accuracy."""
    references = References.read([OWN_RESULTS_6_31G_STAR]).where(pl.col("charge") == 0)
    keys = references.molecules.structure_key.tolist()
    rows = [keys.index(key) for key in h.molecules_of(*WELL_KNOWN).structure_key]
    true = references.spectra.intensity[rows]
    stretch = (CENTRES > 2100) & (CENTRES < 2400)
    for spectra in (screen.predict(WELL_KNOWN), mixed.spectra_at(pl.Series(range(5)))):
        assert emd(spectra.intensity[:4], true[:4]).max() < 12
        ours, theirs = spectra.intensity[4, stretch], true[4, stretch]
        assert abs(CENTRES[ours.argmax()] - CENTRES[theirs.argmax()]) < 20
        assert 1 / 1.5 < ours.sum() / theirs.sum() < 1.5


@pytest.mark.parametrize("engine", ["auto", "mlp", "physics"])
def test_large_rings_and_bowls_are_refused(engine):
    for smiles, group in (
        (KEKULENE, "ring of eight or more atoms"),
        (h.CORANNULENE, "bowl or saddle"),
    ):
        with pytest.raises(ValueError, match=f"not proven on neutrals with: .*{group}"):
            screen.predict(smiles, 0, engine)


def test_every_group_of_the_shipped_models_has_evidence():
    for name in ("default", "held-out"):
        for card in Model(name).engine_cards("auto").values():
            for domain in card.domain.values():
                for group in set(domain.groups) - {"aromatic carbon"}:
                    assert domain.evidence[group].emd <= 45


def test_the_rule_keeps_a_molecules_charges_in_one_engine_where_it_can():
    def domain(*groups):
        sizes = {"n_dft_rows": 1, "max_carbons_in_dft": 9, "max_carbons_with_absolute_dft": 9}
        return Domain(elements=[], groups=["aromatic carbon", *groups], absolute=True, **sizes)

    coverage = Coverage(
        {
            "mlp": {0: domain("edge nitrogen", "bowl or saddle"), 1: domain()},
            "physics": {0: domain("edge nitrogen"), 1: domain("edge nitrogen")},
        }
    )
    groups = np.array(
        [
            group_mask(["aromatic carbon", *own])
            for own in ([], [], ["edge nitrogen"], ["bowl or saddle"])
        ]
    )
    sizes = np.array([26, 27, 90, 20])
    by_mode = [
        coverage.goes_to_physics(groups, sizes, bulk)[:, 1:3].tolist() for bulk in (True, False)
    ]
    both, neither = [True, True], [False, False]
    assert by_mode == [[both, neither, both, neither], [both, both, both, neither]]
    assert list(coverage.problems(groups, np.array([1, 2, 1, 1]))) == [1, 3]


def test_a_job_that_is_mostly_physics_has_small_shards(tmp_path):
    for smiles, engine in ((OVALENE, "mlp"), ("N#C" + OVALENE, "physics")):
        (tmp_path / "m.smi").write_text(smiles)
        job = load_job(None, input=tmp_path / "m.smi", out=tmp_path / "db")
        assert job_context(job).rows_per_shard == ROWS_PER_SHARD[engine]


def test_a_large_neutral_has_a_neutrals_strength_or_says_that_it_is_unsure(sampled):
    large = sampled.query("charge = 0 and kekulean and n_carbon between 90 and 110", limit=48)
    spectra = screen.predict(large["smiles"])
    per_carbon = spectra.totals[:, 0] / spectra.n_carbon
    is_plausible = per_carbon < 2 * np.median(per_carbon)
    assert (is_plausible | (spectra.expected_error > 20)).all()
