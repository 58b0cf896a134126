"""`fit`, `diagnose` and `ratio_grid`, whose results can draw themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from schemas.errors import refuse_options
from screen.analysis import fitting
from screen.analysis import ratio_grid as grids
from screen.analysis.default_library import DEFAULT_CARBONS, default_library
from screen.analysis.library import Library
from screen.analysis.preparation import Prepared
from screen.analysis.source import Source
from screen.analysis.treatment import USUAL_FIELDS, Treatment
from screen.api.options import ObservationOptions
from screen.engines.model import Model
from screen.support.progress import Report, silent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from screen.api.database import Database
    from screen.database.query import Expressions


class Fit(fitting.Fit):
    __doc__ = fitting.Fit.__doc__

    def plot(self) -> "Figure":
        """A figure of the fit, its parts, its residual and the answer."""
        from screen.plots.observations import fit_figure

        return fit_figure(self)


class Diagnosis(Fit):
    """A `Fit` that reports only charge and size."""

    def as_dict(self) -> dict[str, Any]:
        return self.summary()


def fit(
    spectrum: Any,
    db: "str | Path | Database | None" = None,
    where: "Expressions | None" = None,
    draws: int = fitting.DEFAULT_DRAWS,
    report: Report = silent,
    *,
    model: str | Path | None = None,
    carbons: tuple[int, int] | None = None,
    **options: Unpack[ObservationOptions],
) -> Fit:
    """Fit an observed spectrum or cube with molecules, continuum and extinction together.

    `spectrum` is a path, an astropy table, a specutils `Spectrum` or an `Observation`, or a list
    of such segments. The molecules are the rows of `db` that meet `where`. Without `db` they are
    predicted by `model`, and have a range of `carbons`. `draws` fits are made, and averaged.

    These options say how to read a file: `wavelength_column`, `flux_column`, `error_column`,
    `wavelength_unit` and `flux_unit`. These describe the source: `redshift`, `tau_silicate`,
    `field`, `shift` and `fwhm` (cm⁻¹), and `stretch_scale`. These choose what is fitted: `window`
    and `mask` (rest µm), `remove_continuum` and `remove_gas_lines`.
    """
    if db is None:
        refuse_options("goes with --db: see --carbons", where=where)
    else:
        refuse_options("does not go with --db: see --where", model=model, carbons=carbons)
    chosen = Model(model)
    source = Source.read(spectrum, dict(options))

    def predicted(_: Prepared) -> Library:
        return default_library(chosen, carbons or DEFAULT_CARBONS, source.treatment.fields, report)

    library_for = predicted if db is None else _stored(db, where, source, report)
    return Fit(**vars(fitting.fit(source, library_for, draws, report)))


def _stored(
    db: "str | Path | Database", where: "Expressions | None", source: Source, report: Report
) -> Callable[[Prepared], Library]:
    from screen.analysis.database_library import database_library
    from screen.api.database import Database

    database = db if isinstance(db, Database) else Database(db)
    return lambda whole: database_library(database, where, whole, source.treatment, report)


def diagnose(
    spectrum: Any,
    model: str | Path | None = None,
    report: Report = silent,
    **options: Unpack[ObservationOptions],
) -> Diagnosis:
    """Return the shares of each charge and size, from `fit` with its default library."""
    return Diagnosis(**vars(fit(spectrum, report=report, model=model, **options)))


@dataclass(frozen=True)
class RatioGrid:
    """`table` has the band ratios of each size and ionised share, in this `field`."""

    table: pl.DataFrame
    field: str

    def plot(self, sources: Mapping[str, fitting.Fit] | None = None) -> "Figure":
        """The grid, with these fits' measured ratios on it by name."""
        from screen.plots.ratio_grid import grid_figure

        return grid_figure(self.table, self.field, sources or {})


def ratio_grid(
    field: Any = None,
    stretch_scale: float | None = None,
    model: str | Path | None = None,
    report: Report = silent,
) -> RatioGrid:
    """Return tracks of size and ionisation in 11.2/3.3 and 11.2/7.7, by default in the ISRF."""
    treatment = Treatment.of(
        USUAL_FIELDS[0] if field is None else field, stretch_scale=stretch_scale
    )
    library = default_library(Model(model), DEFAULT_CARBONS, treatment.fields, report)
    return RatioGrid(grids.ratio_grid(library, treatment.stretch_scale), str(treatment.field))
