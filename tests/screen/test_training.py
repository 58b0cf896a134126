import numpy as np
import polars as pl
import pytest
import torch

import screen
from benchmarks.papers.prediction import reproduce_prediction
from schemas.errors import InputError
from schemas.grid import BAND_NAMES, BANDS, EDGES
from schemas.model_card import NetworkSettings, TrainingSettings
from screen.engines.model import Model
from screen.formats.references.table import References
from screen.training import checkpoint
from screen.training.evaluation import evaluate
from screen.training.mlp_recipe import MlpRecipe
from screen.training.optimiser import Adam
from screen.training.recipe import Training, train
from screen.training.splits import train_and_test
from tests import helpers as h
from tests.helpers import emd, file_digests


@pytest.fixture(scope="module")
def table(benzenoids, tmp_path_factory):
    """Model-labelled spectra. They test the machinery, and say nothing about accuracy."""
    spectra = benzenoids.spectra_at(
        benzenoids.query("molecule_id < 200 and charge in (0, 1)")["spectrum_row"]
    )
    columns = {
        "smiles": spectra.smiles.tolist(),
        "charge": spectra.charge,
        "absolute": spectra.absolute,
    }
    for name, band in zip(BAND_NAMES, BANDS, strict=True):
        columns[name] = spectra.intensity[:, band]
        columns[f"{name}_edges"] = np.tile(EDGES[band.start : band.stop + 1], (len(spectra), 1))
    path = tmp_path_factory.mktemp("table") / "table.parquet"
    pl.DataFrame(columns).with_columns(level=pl.lit("b3lyp/4-31g")).write_parquet(path)
    return path


def mean_error(evaluation, column="emd_low"):
    return evaluation.rows[column].mean()


def test_the_mlp_learns_and_only_the_encoded_charge_tells_ions_apart(table, tmp_path):
    errors = {}
    for encoding in ("embedding", "one-hot", "none"):
        options = Training(engine="mlp", charge_encoding=encoding, epochs=120)
        test = train_and_test([table], tmp_path / encoding, options, "6:2:2")
        errors[encoding] = mean_error(test)
    assert errors["embedding"] < mean_error(test, "median_emd_low")
    assert errors["one-hot"] < errors["none"] / 2
    with pytest.raises(ValueError, match="has not learned charge 2"):
        screen.predict(h.PYRENE, 2, model=tmp_path / "none")


def test_evaluate_notices_trained_skeletons(table, tmp_path):
    model = train([table], tmp_path / "m", Training(engine="mlp", folds=[2, 3, 4], epochs=1))
    evaluation = evaluate([table], model)
    assert len(evaluation.rows) + evaluation.n_trained_on == 400
    assert set(evaluation.references.frame["fold"]) == {0, 1}
    overall = evaluation.summary().row(0, named=True)
    assert overall["emd_from"] < overall["emd"] < overall["emd_to"]
    assert overall["emd_bins"] == pytest.approx(overall["emd"] / 11.88, rel=1e-3)
    with pytest.raises(InputError, match="trained on the skeletons"):
        evaluate([table], model, folds=[2])


def test_five_folds_test_every_row_once(table, tmp_path):
    test = train_and_test([table], tmp_path / "m", Training(engine="mlp", epochs=1), "five-fold")
    assert len(test.rows.unique(["structure_key", "charge"])) == len(test.rows) == 400


def test_the_whole_recipe_resumes_to_the_same_model(table, tmp_path, monkeypatch):
    options = Training(steps=6, labels=120, epochs=3)
    train([table], tmp_path / "whole", options)
    monkeypatch.setattr(checkpoint, "_SECONDS_BETWEEN_SAVES", 0)
    for stage in ("physics steps", "model labels", "MLP epochs"):

        def interrupt(name, done, total, stage=stage):
            if name == stage and done >= 2:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            train([table], tmp_path / "broken", options, interrupt)
    with pytest.raises(InputError, match="other data or settings"):
        train([table], tmp_path / "broken", Training(steps=8))
    train([table], tmp_path / "broken", options)
    assert file_digests(tmp_path / "broken") == file_digests(tmp_path / "whole")
    with pytest.raises(InputError, match="never overwritten"):
        train([table], tmp_path / "whole", options)


@pytest.mark.slow
@pytest.mark.lengthy
def test_going_on_from_the_shipped_weights_keeps_what_they_know(table, tmp_path):
    pl.read_parquet(table).filter(charge=0).head(6).write_parquet(tmp_path / "few.parquet")
    with pytest.raises(InputError, match="too few"):
        train([tmp_path / "few.parquet"], tmp_path / "m", Training())
    model = train(
        [tmp_path / "few.parquet"],
        tmp_path / "m",
        Training(start_from="default", steps=4, labels=300, epochs=2),
    )
    assert model.card.mlp.domain.keys() == Model().card.mlp.domain.keys()
    for engine in ("mlp", "physics"):
        before, after = (
            screen.predict(h.CORONENE, 2, engine, model=name).intensity
            for name in (None, model.folder)
        )
        assert emd(before, after)[0] < 25


def test_the_paper_preset_is_the_papers_model(table, tmp_path):
    model = train([table], tmp_path / "m", Training(preset="paper", epochs=1).rotated(0))
    shapes = {name: values.shape for name, values in model.arrays("mlp").items()}
    assert [shapes[f"towers.0.dense.{n}.weight"] for n in (1, 3, 5, 7)] == [
        (1000, 1500),
        (800, 1000),
        (600, 800),
        (147, 600),
    ]
    assert (shapes["towers.1.charge_codes"], shapes["fragments"][1]) == ((4, 16), 3000)
    spectra = screen.predict(h.PYRENE, model=model.folder)
    assert (spectra.absolute[0], spectra.intensity.sum()) == (False, pytest.approx(2))
    # No training row has intensity between the two bands, so the network leaves no floor there.
    assert not spectra.intensity[0, (EDGES[:-1] > 2000) & (EDGES[:-1] < 2200)].any()


def test_training_stops_when_validation_stops_improving_and_keeps_the_best(table, tmp_path):
    rows = References.read([table])

    def trained(name, epochs):
        settings = TrainingSettings(epochs=epochs, patience=3, one_cycle=False, learning_rate=0.01)
        recipe = MlpRecipe(NetworkSettings(), settings, rows.in_folds([2]), rows.in_folds([1]))
        return recipe.train(tmp_path / name, torch.device("cpu"))

    stopped = trained("stopped", 1000)
    assert stopped.card.epochs_trained < 1000
    best = trained("best", stopped.card.epochs_trained - 3)
    assert torch.equal(stopped.network.fragments, best.network.fragments)


def test_lazy_adam_moves_only_the_given_rows_and_as_torchs_sparse_adam_does():
    torch.manual_seed(0)
    start = torch.randn(6, 3)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    lazy = Adam([("layer", ours)])
    sparse = torch.optim.SparseAdam([theirs], lr=0.1)
    for rows in map(torch.tensor, ([0, 2], [2, 3], [0, 3, 4])):
        part = ours.detach()[rows].requires_grad_()
        part.square().sum().backward()
        lazy.step_with_rows(0.1, ours, rows, part)
        sparse.zero_grad()
        torch.nn.functional.embedding(rows, theirs, sparse=True).square().sum().backward()
        sparse.step()
    torch.testing.assert_close(ours, theirs)
    assert torch.equal(ours[[1, 5]], start[[1, 5]])


def test_the_prediction_papers_experiments(table, tmp_path):
    results = reproduce_prediction([table], tmp_path / "out", "default", epochs=2)
    assert len(list((tmp_path / "out").glob("figure-*.png"))) == 5
    assert results.tables["table-1-charge-classifier"]["f1"].min() > 0.95
    assert results.tables["figure-5-five-folds"]["n_test"].sum() == 400


@pytest.mark.parametrize("engine", ["mlp", "physics"])
def test_the_held_out_model_beats_the_median_on_real_dft(data, engine):
    evaluation = evaluate([data / "dft_spectra.parquet"], "held-out", engine, [0, 1])
    groups = evaluation.summary().filter(by="group")
    assert (evaluation.n_trained_on, len(groups)) == (0, 6)
    assert (groups["emd"] < groups["median_spectrum_emd"]).all()
    assert evaluation.calibration()["share_under_twice_expected"] >= 0.8


def test_a_model_answers_at_the_level_that_it_mostly_learned(table, tmp_path):
    level = pl.when(pl.int_range(pl.len()) < 10).then("level").otherwise(pl.lit("b3lyp/6-31g*"))
    pl.read_parquet(table).with_columns(level=level).write_parquet(tmp_path / "t.parquet")
    model = train([tmp_path / "t.parquet"], tmp_path / "m", Training(steps=2, labels=20, epochs=1))
    assert [model.level(engine, None) for engine in ("mlp", "physics")] == ["b3lyp/6-31g*"] * 2
    assert model.level("mlp", "B3LYP/4-31G") == "b3lyp/4-31g"
