import json
import sys

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cosine
from scipy.stats import wasserstein_distance

import screen
from schemas.errors import InputError
from schemas.grid import CENTRES, N_LOW_BINS
from screen.engines.model import Model
from screen.spectra.distance import distances_from, emd
from tests import helpers as h


def test_every_distance_equals_scipys():
    first, *others = spectra = np.random.default_rng(0).dirichlet(np.full(N_LOW_BINS, 0.2), 6)
    centres = CENTRES[:N_LOW_BINS]
    expected = [wasserstein_distance(centres, centres, first, other) for other in others]
    np.testing.assert_allclose(emd(spectra[1:], first), expected)
    np.testing.assert_allclose(emd(torch.tensor(spectra[1:]), torch.tensor(first)), expected)
    unscaled = (7 * spectra[1:]).astype(np.float32)
    np.testing.assert_allclose(distances_from(first, unscaled, centres, "emd"), expected, rtol=1e-4)
    np.testing.assert_allclose(
        distances_from(first, unscaled, centres, "cosine"),
        [cosine(first, other) for other in others],
        rtol=1e-4,
    )


def test_spectra_know_their_source_model_and_level(benzenoids):
    stored = benzenoids.spectra([1, 2], 1)
    assert (stored.source.tolist(), stored.model) == (
        ["physics"] * 2,
        screen.predict(h.PYRENE).model,
    )
    assert stored.level.tolist() == ["b3lyp/6-31g*"] * 2
    other = screen.predict(h.PYRENE, engine="mlp", level="b3lyp/4-31g", model="held-out")
    assert other.model == Model("held-out").hash
    assert repr(other) == "<Spectra: 1 from mlp at b3lyp/4-31g>"
    assert repr(benzenoids).endswith("1,784 spectra of 446 molecules>")


def test_rows_that_are_taken_keep_their_molecules_and_lines():
    spectra = screen.predict([h.NAPHTHALENE, h.PYRENE, h.CORONENE], [0, 1, 2], "physics")
    taken = spectra.take([2, 0])
    assert (taken.formula.tolist(), taken.charge.tolist()) == (["C24H12", "C10H8"], [2, 0])
    assert [len(wavenumbers) for wavenumbers, _ in taken.lines] == [102, 48]
    np.testing.assert_array_equal(taken.intensity, spectra.intensity[[2, 0]])


@pytest.mark.parametrize("engine", ["mlp", "physics"])
def test_a_model_of_format_1_answers_as_it_did_in_its_release(engine):
    """Version 0.1.0 trained this tiny model, and gave these answers for the pyrene cation."""
    answers = json.loads((h.ROOT / "tests/data/format-1-model-answers.json").read_text())
    spectra = screen.predict(h.PYRENE, 1, engine, model=h.ROOT / "tests/data/format-1-model")
    np.testing.assert_allclose(spectra.intensity[0], answers[engine], rtol=2e-3, atol=0.02)


def test_a_missing_extra_is_named(benzenoids, monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(InputError, match=r"needs xarray.*interop"):
        benzenoids.spectra(0).to_xarray()
