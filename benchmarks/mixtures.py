"""`fit` on mixtures of real DFT spectra of flat molecules, whose shares are known."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from astropy import units
from astropy.modeling.models import BlackBody
from dust_extinction.averages import CT06_MWLoc

import screen
from screen.analysis.measures import DEPTH
from screen.analysis.quantities import QUANTITIES, traits_of
from screen.dft import OWN_TABLES, OWN_TESTS
from screen.formats.references.table import References
from screen.spectra.anharmonicity import STRETCH_SCALE
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array
from screen.support.progress import Report, silent

_INSTRUMENTS = {
    "5.2 to 14.5 µm": np.geomspace(5.2, 14.5, 200),
    "2.8 to 20 µm": np.geomspace(2.8, 20, 1500),
}
_NEUTRALS = 20
_IONS = 10


def known_mixtures(
    data: Path,
    n_mixtures: int,
    report: Report = silent,
    folds: Sequence[int] = (0, 1),
    **options: Any,
) -> pl.DataFrame:
    """For each quantity: the fit's error, and how often its 90% interval holds the truth.

    The library is from the model that saw nothing of folds 0 and 1.
    """
    references = References.read([data / "dft_spectra.parquet", *OWN_TABLES, OWN_TESTS])
    spectra = references.in_folds(list(folds)).where(pl.col("absolute")).spectra
    # A few of our own rows have only dipole derivatives.
    spectra = spectra.take(
        spectra.totals.all(axis=1) & spectra.molecules["planar"][spectra.molecule_of_row]
    )
    random = np.random.default_rng(1)
    rows = []
    for done in range(n_mixtures):
        report("known mixtures", done, n_mixtures)
        members, shares = _population(spectra, random)
        counts = {name: getattr(members, name) for name in ("charge", "n_carbon")}
        truths = dict(zip(QUANTITIES, shares @ traits_of(pl.DataFrame(counts)), strict=True))
        truths[DEPTH] = random.uniform(0, 2)
        for window, microns in _INSTRUMENTS.items():
            fit = screen.fit(
                _observed(members, shares, truths[DEPTH], microns, random),
                model="held-out",
                **options,
            )
            rows += [{"window": window} | row for row in _scores(fit, truths)]
    return (
        pl.DataFrame(rows, infer_schema_length=None)
        .group_by("window", "quantity", maintain_order=True)
        .agg(
            n=pl.len(),
            n_ok=pl.count("covered"),
            coverage=pl.mean("covered"),
            width=pl.mean("width"),
            n_constrained=pl.count("error"),
            mean_error=pl.col("error").abs().mean(),
            bias=pl.mean("error"),
        )
        .sort("window", maintain_order=True)
    )


def _population(spectra: Spectra, random: np.random.Generator) -> tuple[Spectra, Array]:
    """Neutrals of about one size, and ions. The shares are of the emitted energy."""
    sizes = np.log(spectra.n_carbon)
    nearness = np.exp(-0.5 * ((sizes - random.uniform(np.log(25), np.log(90))) / 0.25) ** 2)
    chances = nearness * (spectra.charge == 0)
    neutrals = random.choice(len(spectra), _NEUTRALS, p=chances / chances.sum())
    ions = random.choice(np.flatnonzero(spectra.charge), _IONS)
    ionised = random.random()
    shares = np.repeat([(1 - ionised) / _NEUTRALS, ionised / _IONS], [_NEUTRALS, _IONS])
    return spectra.take(np.append(neutrals, ions)), shares


def _observed(
    members: Spectra, shares: Array, depth: float, microns: Array, random: np.random.Generator
) -> screen.Observation:
    """In a field, on a continuum and behind a screen that the fit is not told of."""
    field = f"{random.uniform(10_000, 40_000)} K"
    curves = members.curves(
        1e4 / microns, emission=True, field=field, fwhm=random.uniform(10, 25), profile="drude"
    )
    bands = shares / members.emission(field=field).sum(axis=1) @ curves
    bands *= np.where(microns < 4, STRETCH_SCALE, 1) / bands[microns > 5].max()
    flux = bands.copy()
    for kelvin, most in ((random.uniform(60, 200), 4), (random.uniform(200, 1000), 0.5)):
        dust = BlackBody(kelvin * units.K)(microns * units.um).value / microns ** random.uniform(
            0, 2
        )
        flux += random.uniform(0, most) * dust / dust[microns < 15].max()
    screen_curve = CT06_MWLoc()
    flux *= np.exp(-depth * screen_curve(microns * units.um) / screen_curve(9.7 * units.um))
    error = np.full(len(flux), random.uniform(0.003, 0.02))
    return screen.Observation.of(microns, random.normal(flux, error), error)


def _scores(fit: Any, truths: dict[str, float]) -> Iterator[dict[str, Any]]:
    for name, truth in truths.items():
        row: dict[str, Any] = dict.fromkeys(("covered", "width", "error"))
        if name in fit.intervals:
            low, high = fit.intervals[name]
            value = fit.values[name]
            row = {"covered": bool(low - 1e-6 <= truth <= high + 1e-6), "width": high - low}
            row["error"] = None if value is None else float(value - truth)
        yield {"quantity": name} | row
