"""The fit of an observation, and its report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from schemas.bands import band_column
from schemas.errors import InputError
from schemas.limits import SIZE_CLASS_NAMES
from screen.analysis.detection import has_sharp_band
from screen.analysis.draws import CONTINUUM, Draws
from screen.analysis.estimate import estimate
from screen.analysis.library import Library
from screen.analysis.measures import DEPTH, Measure, Measures, measure
from screen.analysis.preparation import Prepared
from screen.analysis.quantities import CHARGE_CLASS_NAMES, QUANTITIES
from screen.analysis.source import NO_BANDS_DETECTED, TOO_NARROW, Source
from screen.support.arrays import Array
from screen.support.progress import Report

OK = "ok"
POOR_FIT = "poor fit: the spectrum is too noisy, or unlike any mixture of these molecules"
DEFAULT_DRAWS = 96
DRAWS_RANGE = (48, 20_000)
MAX_PIXELS = 100_000
_PART_NAMES = (*CHARGE_CLASS_NAMES, "continuum", "other_features")
_REPORTED_COMPONENTS = 100


@dataclass(frozen=True, repr=False)
class Fit:
    """`answer` is "ok", or says why charge and size are not given.

    `values` has each quantity, or None if the data do not constrain it, and `intervals` its 90%
    interval. A share is of the emitted energy. `bands` has each band's measured flux, `ratios`
    their ratios, `curves` the spectrum and the fit's parts, and `components` its molecules. For a
    cube these are of the mean spectrum, and `maps` has each pixel's.
    """

    source: Source
    answer: str
    values: dict[str, float | None] = field(default_factory=dict)
    intervals: dict[str, list[float]] = field(default_factory=dict)
    bands: pl.DataFrame = field(default_factory=pl.DataFrame)
    ratios: pl.DataFrame = field(default_factory=pl.DataFrame)
    curves: pl.DataFrame = field(default_factory=pl.DataFrame)
    components: pl.DataFrame = field(default_factory=pl.DataFrame)
    residual: float | None = None
    library: str | None = None
    n_candidates: int = 0
    n_draws: int = 0
    maps: dict[str, Array] = field(default_factory=dict)

    def __repr__(self) -> str:
        share = self.ionised_share
        told = "" if share is None else f", ionised share {share:.2f}"
        return f"<{type(self).__name__}: {self.answer}{told}>"

    @property
    def ionised_share(self) -> float | None:
        return self.values.get("ionised_share")

    @property
    def charge(self) -> dict[str, float | None]:
        return {name: self.values[name] for name in CHARGE_CLASS_NAMES if name in self.values}

    @property
    def size(self) -> dict[str, float | None]:
        return {name: self.values[name] for name in SIZE_CLASS_NAMES if name in self.values}

    @property
    def settings(self) -> dict[str, Any]:
        return self.source.treatment.described() | {"library": self.library, "draws": self.n_draws}

    @property
    def map_units(self) -> dict[str, str]:
        return {name: self.source.observation.power_unit for name in self.maps if "flux" in name}

    def summary(self) -> dict[str, Any]:
        """Charge and size, and what they rest on."""
        whole = self.source.whole
        totals = ("ionised_share", "mean_carbons", DEPTH)
        return {
            "answer": self.answer,
            "charge": self.charge,
            "size": self.size,
            **{name: self.values.get(name) for name in totals},
            "intervals": self.intervals,
            "not_constrained": [name for name, value in self.values.items() if value is None],
            "missing_classes": [
                name for name in QUANTITIES if self.values and name not in self.values
            ],
            "residual": self.residual,
            "window_um": whole.bins.ranges_um if whole else [],
            "bands": list(self.source.significances),
            "treatment": self.settings,
        }

    def as_dict(self) -> dict[str, Any]:
        return self.summary() | {
            "flux_unit": self.source.observation.power_unit,
            "band_fluxes": self.bands.to_dicts(),
            "band_ratios": self.ratios.to_dicts(),
            "n_candidates": self.n_candidates,
            "components": self.components.head(_REPORTED_COMPONENTS).to_dicts(),
        }


def fit(
    source: Source, library_for: Callable[[Prepared], Library], count: int, report: Report
) -> Fit:
    """The library is asked for only if there is something to fit."""
    if not DRAWS_RANGE[0] <= count <= DRAWS_RANGE[1]:
        raise InputError("draws must be from {} to {:,}".format(*DRAWS_RANGE))
    whole = source.whole
    if whole is None or source.problem:
        return Fit(source, source.problem or "")
    if source.pixels and len(source.pixels.flux) > MAX_PIXELS:
        raise InputError(f"a cube may have at most {MAX_PIXELS:,} pixels: cut out a part")
    library = library_for(whole)
    # Flux comes on any scale, which single precision may not hold.
    level = np.abs(whole.flux).mean()
    flux, noise = whole.flux / level, whole.errors / level
    # The matrices are small, and more threads would round differently.
    with threadpool_limits(1, "blas"):
        draws = Draws(library, whole.bins, source.treatment, flux[0])
        found = estimate(draws, count, flux[0], noise[0])
        maps = {}
        if source.pixels:
            from screen.analysis.cubes import cube_maps

            maps = cube_maps(source, source.pixels, draws, count, report)
    measures = measure(draws, found, noise, np.array([level * source.flux_scale]))
    answer = _answer(source, measures)
    quantities = measures.quantities if answer == OK else {}
    components = library.table.clone().insert_column(0, pl.Series("share", found.shares))
    return Fit(
        source,
        answer,
        {name: _number(each.value) for name, each in quantities.items()},
        {name: [float(each.low[0]), float(each.high[0])] for name, each in quantities.items()},
        _bands(source, measures),
        _ratios(measures.ratios),
        _curves(source, whole, found.curves[0] * level),
        components.filter(pl.col("share") > 0, answer == OK).sort("share", descending=True),
        float(measures.residual[0]),
        library.name,
        library.n_candidates,
        count,
        maps,
    )


def _answer(source: Source, measures: Measures) -> str:
    if source.is_too_narrow:
        return TOO_NARROW
    n_detected = np.sum(list(measures.detected.values()))
    # Dust can imitate a broad band, so those count only together and in a good fit.
    is_shown_by_fit = n_detected > 1 and not measures.is_poor[0]
    if not (n_detected and (has_sharp_band(source.significances) or is_shown_by_fit)):
        return NO_BANDS_DETECTED
    return POOR_FIT if measures.is_poor[0] else OK


def _number(values: Array) -> float | None:
    return None if np.isnan(values[0]) else float(values[0])


def _bands(source: Source, measures: Measures) -> pl.DataFrame:
    rows = []
    for band, significance in source.significances.items():
        row = {
            "band": band,
            "detected": bool(measures.detected[band][0]),
            "significance": significance,
        }
        for name in ("flux", "corrected_flux"):
            each = measures.fluxes[band_column(name, band)]
            row |= {name: each.value[0], f"{name}_error": each.error[0]}
        rows.append(row)
    return pl.DataFrame(rows)


def _ratios(ratios: dict[str, Measure]) -> pl.DataFrame:
    rows = [(name, each.value[0], each.error[0]) for name, each in ratios.items()]
    schema = {"ratio": pl.String, "value": pl.Float64, "error": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row").drop_nans()


def _curves(source: Source, whole: Prepared, parts: Array) -> pl.DataFrame:
    """At rest wavelengths in µm, and in the observation's `power_unit` per hertz."""
    fluxes = {"flux": whole.flux[0], "error": whole.errors[0], "fit": parts.sum(axis=0)}
    fluxes["molecules"] = parts[:CONTINUUM].sum(axis=0)
    fluxes |= dict(zip(_PART_NAMES, parts, strict=True))
    scaled = {name: values * source.observation.scale for name, values in fluxes.items()}
    return pl.DataFrame({"wavelength": whole.bins.microns} | scaled)
