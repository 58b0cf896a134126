"""The non-negative mixture of a database's molecules that best matches an observation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from schemas.errors import InputError
from schemas.limits import SIZE_CLASS_NAMES
from screen.analysis.candidates import QUANTITIES, Candidates, load_candidates
from screen.analysis.monte_carlo import MIN_DRAWS, estimate
from screen.analysis.populations import CHARGE_CLASS_NAMES, N_CLASSES, marginals
from screen.analysis.source import Source, has_bands
from screen.database.query import Expressions
from screen.database.reader import Reader
from screen.support.arrays import Array
from screen.support.progress import Report

MAX_PIXELS = 100_000
# Candidates for each pixel of a cube, drawn at random.
_SUBSET = 8000


@dataclass(frozen=True, repr=False)
class Fit:
    """`answer` is "ok", or says why there is no fit.

    `values` and `intervals` (90%) are the Monte Carlo estimates of QUANTITIES. A share is of the
    emitted energy, and a class that the database lacks has none. `components` has the best
    fit's molecules with their `share`, `best_fit` the QUANTITIES of just those, and `curves`
    what each adds to the bands.
    """

    source: Source
    answer: str
    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, list[float]] = field(default_factory=dict)
    components: pl.DataFrame = field(default_factory=pl.DataFrame)
    best_fit: dict[str, float] = field(default_factory=dict)
    curves: Array = field(default_factory=lambda: np.empty((0, 0)))
    n_candidates: int = 0
    maps: dict[str, Array] = field(default_factory=dict)

    def __repr__(self) -> str:
        if not self.values:
            return f"<Fit: {self.answer}>"
        return f"<Fit: {len(self.components)} molecules, residual {self.residual:.2f}>"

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
            "best_fit": self.best_fit,
            "missing_classes": [
                name for name in QUANTITIES if self.values and name not in self.values
            ],
            "residual": self.residual,
            "n_candidates": self.n_candidates,
            "components": self.components[shown].to_dicts() if self.values else [],
        } | self.source.as_dict()


def fit(
    source: Source, database: Reader, where: Expressions | None, draws: int, report: Report
) -> Fit:
    if draws < MIN_DRAWS:
        raise InputError(f"intervals need at least {MIN_DRAWS:,} draws")
    if source.whole is None or source.problem:
        return Fit(source, source.problem or "")
    if source.pixels and len(source.pixels.bands) > MAX_PIXELS:
        raise InputError(
            f"fit takes cubes of at most {MAX_PIXELS:,} pixels: cut out a part, or use diagnose"
        )
    candidates = load_candidates(database, where, source, source.whole, report)
    bands = source.whole.bands[0]
    members, photons = candidates.fit(bands)
    if not len(members):
        return Fit(source, "no mixture of these molecules resembles the spectrum")
    order = np.argsort(-photons)
    members = members[order]
    photons = photons[order]
    curves = candidates.bands(members, photons)
    fitted = curves.sum(axis=0)
    # Where the model cannot follow the observation, the misfit counts as noise.
    misfit = max(1, np.sqrt(np.mean(((bands - fitted) / candidates.errors) ** 2)))
    noise = source.whole.window.without_continuum(
        np.diag(misfit * candidates.errors), source.treatment
    )
    values, intervals = estimate(candidates, fitted, noise, draws)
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
        dict(zip(names, candidates.quantities(members, photons)[present].tolist(), strict=True)),
        curves,
        len(candidates.rows),
        {
            name: image
            for name, image in _maps(candidates, members, source, report).items()
            if name in names
        },
    )


def _maps(
    candidates: Candidates, members: Array, source: Source, report: Report
) -> dict[str, Array]:
    """Pixels are fitted with the mean spectrum's molecules and a random subset of the others."""
    if source.pixels is None:
        return {}
    pool = candidates.take(
        np.union1d(members, np.random.default_rng(0).permutation(len(candidates.rows))[:_SUBSET])
    )
    answered = has_bands(source.pixels)
    values = []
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
