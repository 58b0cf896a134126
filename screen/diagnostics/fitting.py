"""The non-negative mixture of a database's molecules that best matches an observation."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from schemas.columns import ROW
from schemas.errors import InputError
from schemas.limits import SIZE_CLASS_NAMES
from screen.database.query import Selection, collect
from screen.database.reader import Database
from screen.database.scanning import emission_of, scan
from screen.diagnostics.nonnegative import solve
from screen.diagnostics.populations import (
    CHARGE_CLASS_NAMES,
    N_CLASSES,
    NEUTRAL,
    class_of,
    draw_mixtures,
    log_uniform,
    marginals,
)
from screen.diagnostics.source import Source, has_bands
from screen.observations.preparation import Prepared
from screen.observations.reading import Observation
from screen.progress import Report, silent
from screen.spectra import Array

QUANTITIES = ("ionised_share", *CHARGE_CLASS_NAMES, *SIZE_CLASS_NAMES, "mean_carbons")
# About 3 GB of candidates for a full JWST range.
MAX_ROWS = 10_000_000
MAX_PIXELS = 100_000
# No bin counts as known better than this share of the strongest band.
_ERROR_FLOOR = 0.003
# Candidates for each Monte Carlo fit and for each pixel of a cube, drawn at random.
_SUBSET = 8000
# Simulated populations: their molecules, and how closely their classes follow the best fit.
_POPULATION, _CONCENTRATION, _SPREAD = (5, 200), 8.0, 0.3
_INTERVAL = (5, 95)


@dataclass(frozen=True)
class Fit:
    """`answer` is "ok", or says why there is no fit.

    `values` and `intervals` (90%) are by QUANTITIES. A share is of the emitted energy, and a
    class that the database lacks has none. `components` has each molecule's row and `share`,
    and `curves` what each adds to the fitted bands.
    """

    source: Source
    answer: str
    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, list[float]] = field(default_factory=dict)
    components: pl.DataFrame = field(default_factory=pl.DataFrame)
    curves: Array = field(default_factory=lambda: np.empty((0, 0)))
    n_candidates: int = 0
    maps: dict[str, Array] = field(default_factory=dict)

    @property
    def residual(self) -> float | None:
        """The misfit's area as a share of the bands'."""
        if self.source.whole is None or not self.values:
            return None
        bands = self.source.whole.bands[0]
        return float(np.abs(bands - self.curves.sum(axis=0)).sum() / np.abs(bands).sum())

    def as_dict(self) -> dict[str, Any]:
        def among(names: tuple[str, ...]) -> dict[str, float]:
            return {name: self.values[name] for name in names if name in self.values}

        shown = ["share", "molecule_id", "charge", "formula", "smiles"]
        return {
            "answer": self.answer,
            "charge": among(CHARGE_CLASS_NAMES),
            "size": among(SIZE_CLASS_NAMES),
            **{name: self.values.get(name) for name in ("ionised_share", "mean_carbons")},
            "intervals": self.intervals,
            "missing_classes": [
                name for name in QUANTITIES if self.values and name not in self.values
            ],
            "residual": self.residual,
            "n_candidates": self.n_candidates,
            "components": self.components[shown].to_dicts() if self.values else [],
        } | self.source.as_dict()

    def plot(self) -> Any:
        """A Matplotlib figure of the fit, its components and its residual."""
        from screen.plots.observations import fit_figure

        return fit_figure(self)


@dataclass(frozen=True)
class Candidates:
    """Each candidate's bands, divided by the observation's `errors` and then by their `lengths`."""

    columns: Array
    lengths: Array
    errors: Array
    rows: Array
    classes: Array
    n_carbon: Array

    def take(self, indices: Array) -> "Candidates":
        each = (self.rows, self.classes, self.n_carbon)
        return Candidates(
            self.columns[indices],
            self.lengths[indices],
            self.errors,
            *(own[indices] for own in each),
        )

    def fit(self, bands: Array) -> tuple[Array, Array]:
        """The mixture's members, and how many photons each absorbs."""
        members, weights = solve(self.columns, bands / self.errors)
        return members, weights / self.lengths[members]

    def bands(self, members: Array, photons: Array) -> Array:
        return self.columns[members] * (photons * self.lengths[members])[:, None] * self.errors

    def class_shares(self, members: Array, photons: Array) -> Array:
        return np.bincount(self.classes[members], photons, N_CLASSES) / max(photons.sum(), 1e-300)

    def quantities(self, members: Array, photons: Array) -> Array:
        (charge,), (size,) = marginals(self.class_shares(members, photons))
        carbons = photons @ self.n_carbon[members] / max(photons.sum(), 1e-300)
        return np.array([1 - charge[NEUTRAL], *charge, *size, carbons])


def fit(
    spectrum: str | Path | Observation,
    db: str | Path | Database,
    where: str | None = None,
    draws: int = 200,
    report: Report = silent,
    **options: Any,
) -> Fit:
    """Options are `wavelength_unit`, `flux_unit` and the fields of `Treatment`."""
    database, source = (
        db if isinstance(db, Database) else Database(db),
        Source.read(spectrum, options),
    )
    if source.whole is None or source.problem:
        return Fit(source, source.problem or "")
    if source.pixels and len(source.pixels.bands) > MAX_PIXELS:
        raise InputError(
            f"fit takes cubes of at most {MAX_PIXELS:,} pixels: cut out a part, or use diagnose"
        )
    candidates, bands = (
        load_candidates(database, where, source, source.whole, report),
        source.whole.bands[0],
    )
    members, photons = candidates.fit(bands)
    if not len(members):
        return Fit(source, "no mixture of these molecules resembles the spectrum")
    order = np.argsort(-photons)
    members, photons = members[order], photons[order]
    values = candidates.quantities(members, photons)
    intervals = monte_carlo_intervals(candidates, members, photons, source, draws, report)
    present = np.append(
        True,
        np.hstack([*marginals(np.bincount(candidates.classes, minlength=N_CLASSES)), [[1]]]) > 0,
    )
    names = [name for name, is_present in zip(QUANTITIES, present, strict=True) if is_present]
    components = database.rows(pl.Series(candidates.rows[members]))
    return Fit(
        source,
        "ok",
        dict(zip(names, values[present].tolist(), strict=True)),
        dict(zip(names, intervals[present].tolist(), strict=True)),
        components.insert_column(0, pl.Series("share", photons / photons.sum())),
        candidates.bands(members, photons),
        len(candidates.rows),
        {
            name: image
            for name, image in _maps(candidates, members, source, report).items()
            if name in names
        },
    )


def load_candidates(
    database: Database, where: str | None, source: Source, whole: Prepared, report: Report
) -> Candidates:
    """One cascade over the database. Everything after it works on these few bins."""
    table = Selection(where).matching(database).filter("absolute")
    rows = collect(table.select(ROW, "charge", "n_carbon", "n_hydrogen").head(MAX_ROWS + 1))
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"fit needs 1 to {MAX_ROWS:,} rows with absolute intensities: see --where")
    errors = np.hypot(whole.errors[0], _ERROR_FLOOR * whole.bands.max())
    # Flux comes on any scale, which float32 may not hold.
    response = (whole.window.response(source.treatment) * (errors.min() / errors)).astype(
        np.float32
    )
    columns, lengths, done = np.empty((len(rows), len(errors)), np.float32), np.empty(len(rows)), 0

    def weighted(part: pl.DataFrame, shares: Array, totals: Array) -> tuple[Array, Array]:
        bands = emission_of(part, shares, totals, source.treatment.energy) @ response
        own = np.linalg.norm(bands, axis=1) + np.float32(1e-30)
        return bands / own[:, None], own

    for part, own in scan(database, rows, weighted):
        columns[done : done + len(own)], lengths[done : done + len(own)] = part, own / errors.min()
        done += len(own)
        report("spectra", done, len(rows))
    n_carbon = rows["n_carbon"].to_numpy()
    classes = class_of(rows["charge"].to_numpy(), n_carbon)
    return Candidates(columns, lengths, errors, rows[ROW].to_numpy(), classes, n_carbon)


def _subset(candidates: Candidates, random: np.random.Generator) -> Array:
    return np.sort(
        random.choice(len(candidates.rows), min(_SUBSET, len(candidates.rows)), replace=False)
    )


def monte_carlo_intervals(
    candidates: Candidates,
    members: Array,
    photons: Array,
    source: Source,
    draws: int,
    report: Report = silent,
) -> Array:
    """QUANTITIES × 2, from how wrong the fit is on known mixtures like the one that it found.

    Noise alone would give intervals that are far too narrow: other molecules, of other
    classes, fit almost as well.
    """
    if draws < 10:
        raise InputError("intervals need at least 10 draws")
    assert source.whole is not None
    random, fitted = np.random.default_rng(0), candidates.bands(members, photons).sum(axis=0)
    misfit = np.sqrt(np.mean(((source.whole.bands[0] - fitted) / candidates.errors) ** 2))
    noise = candidates.errors * max(1, misfit)
    chances = (
        random.dirichlet(
            _CONCENTRATION * candidates.class_shares(members, photons) + _SPREAD, draws
        )
        + 1e-9
    )
    sizes = log_uniform(_POPULATION, draws, random).astype(np.int64)
    mixtures, errors = draw_mixtures(candidates.classes, chances, sizes, random), []
    for draw in range(draws):
        report("Monte Carlo draws", draw, draws)
        own = slice(*mixtures.indptr[draw : draw + 2])
        true = mixtures.indices[own], mixtures.data[own]
        bands = candidates.bands(*true).sum(axis=0)
        scatter = source.whole.window.without_continuum(
            noise * random.standard_normal(len(noise)), source.treatment
        )
        subset = candidates.take(_subset(candidates, random))
        found = subset.fit(bands * (np.linalg.norm(fitted) / np.linalg.norm(bands)) + scatter)
        errors.append(candidates.quantities(*true) - subset.quantities(*found))
    low, high = np.percentile(errors, _INTERVAL, axis=0)
    values = candidates.quantities(members, photons)
    intervals = values[:, None] + np.column_stack([low.clip(max=0), high.clip(min=0)])
    return np.vstack(
        [
            intervals[:-1].clip(0, 1),
            intervals[-1].clip(candidates.n_carbon.min(), candidates.n_carbon.max()),
        ]
    )


def _maps(
    candidates: Candidates, members: Array, source: Source, report: Report
) -> dict[str, Array]:
    """Pixels are fitted with the mean spectrum's molecules and a random subset of the others."""
    if source.pixels is None:
        return {}
    pool = candidates.take(np.union1d(members, _subset(candidates, np.random.default_rng(0))))
    answered, values = has_bands(source.pixels), []
    for done, bands in enumerate(source.pixels.bands[answered]):
        report("pixels", done, int(answered.sum()))
        found = pool.fit(bands)
        values.append(
            pool.quantities(*found) if len(found[0]) else np.full(len(QUANTITIES), np.nan)
        )
    columns = np.reshape(values, (-1, len(QUANTITIES))).T
    return {
        name: source.as_map(column, answered)
        for name, column in zip(QUANTITIES, columns, strict=True)
    }
