"""`fit` on mixtures whose shares are known."""

from pathlib import Path

import numpy as np
import polars as pl

import screen
from screen.analysis.candidates import QUANTITIES, quantities_of
from screen.analysis.populations import N_CLASSES, NEUTRAL, class_of, draw_mixtures
from screen.support.progress import Report, silent

_NOISE = 0.03
_MOLECULES = 40
# About Spitzer's sampling, with the 3.3 µm band added.
_MICRONS = np.append(np.geomspace(2.8, 3.7, 60), np.geomspace(5.2, 20, 300))


def known_mixtures(
    fitted: Path, drawn_from: Path, n_mixtures: int, report: Report = silent
) -> pl.DataFrame:
    """For each quantity: the fit's error, and how often its 90% interval holds the truth.

    Mixtures come from another database than the fitted one, so none of their molecules is a
    candidate. Noise is 3% of the strongest band at every sample, on a sloping continuum.
    """
    random = np.random.default_rng(1)
    source = screen.open(drawn_from)
    spectra = source.spectra_at(source.query(limit=4000)["spectrum_row"])
    curves = spectra.curves(1e4 / _MICRONS, emission=True, shift=-15, profile="gaussian")
    classes = class_of(spectra.charge, spectra.n_carbon)
    ionised = random.random((n_mixtures, 1))
    charges = np.insert(
        ionised * random.dirichlet(np.ones(3), n_mixtures), NEUTRAL, 1 - ionised[:, 0], axis=1
    )
    chances = (charges[:, :, None] * random.dirichlet(np.ones(3), n_mixtures)[:, None]).reshape(
        n_mixtures, -1
    )
    mixtures = draw_mixtures(classes, chances, np.full(n_mixtures, _MOLECULES), random)
    truths = quantities_of(mixtures @ np.eye(N_CLASSES)[classes], mixtures @ spectra.n_carbon)
    rows = []
    for done, (flux, truth) in enumerate(zip(mixtures @ curves, truths, strict=True)):
        report("known mixtures", done, n_mixtures)
        noisy = flux / flux.max() + _MICRONS / 20 + random.normal(0, _NOISE, len(flux))
        fit = screen.fit(screen.Observation.of(_MICRONS, noisy, np.full(len(flux), _NOISE)), fitted)
        for name, true in zip(QUANTITIES, truth, strict=True):
            low, high = fit.intervals[name]
            rows.append(
                {
                    "quantity": name,
                    "error": abs(fit.values[name] - true),
                    "covered": low <= true + 1e-6 and true - 1e-6 <= high,
                    "width": high - low,
                }
            )
    error = pl.col("error")
    return (
        pl.DataFrame(rows)
        .group_by("quantity", maintain_order=True)
        .agg(
            n=pl.len(),
            mean_error=error.mean(),
            largest_error=error.max(),
            coverage=pl.mean("covered"),
            width=pl.mean("width"),
        )
    )
