"""Figures of a selection from a database."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from schemas.columns import EMITTER_COLUMNS, ROW
from schemas.errors import InputError, refuse_options
from screen.database.query import collect
from screen.database.reader import Reader
from screen.database.selection import Selection
from screen.database.sql import expressions
from screen.plots.style import formula_label, literal
from screen.support.quantities import spectral_range

# For each kind that draws rows one by one: how many by default, and at most.
_PANELS = {"spectra": (4, 40), "structures": (20, 200), "charges": (1, 1)}
KINDS = (*_PANELS, "sum", "density")


def plot(
    database: Reader,
    kind: str,
    selection: Selection,
    unit: str | None = None,
    limits: tuple[float, float] | None = None,
    x: str | None = None,
    y: str | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    field: Any = None,
    **options: Any,
) -> Figure:
    """The work of `Database.plot`. Other options are the fields of `Rendering`."""
    if kind not in KINDS:
        raise InputError(f"the kind of plot must be one of {', '.join(KINDS)}, not {kind}")
    no_effect = f"has no effect on a plot of the kind {kind}"
    if kind in ("density", "structures"):
        refuse_options(no_effect, unit=unit, limits=limits, **options)
    if kind in ("density", "sum") and selection.limit is None:
        refuse_options(f"{no_effect}, unless --limit is given", sort=selection.sort)
    if kind == "density":
        lit = database.in_field(field)
        return _density(lit, selection, x or "n_carbon", y or "11.2/3.3", log_x, log_y)
    has_scales = {"log_x": log_x is not None, "log_y": log_y is not None}
    refuse_options("goes with --kind density", x=x, y=y, **has_scales)
    from screen.plots import molecules, spectra
    from screen.spectra.rendering import Rendering

    if kind == "structures" and selection.where is None and selection.sort is None:
        refuse_options(no_effect, field=field)
    database = database.in_field(field)
    rendering = Rendering.of(None if kind == "structures" else database.field, **options)
    unit = unit or "um"
    axis = spectra.Axis(unit, None if limits is None else spectral_range(limits, unit, "the range"))
    if kind == "sum":
        return _sum(database, selection, rendering, axis)
    rows = _first_rows(database, selection, kind)
    if kind == "structures":
        return molecules.structure_grid(
            rows["smiles"].to_list(), _titles(rows.with_columns(charge=0))
        )
    if kind == "charges":
        own = Selection(ids=rows["molecule_id"]).matching(database).sort("charge")
        states = collect(own.filter(pl.col("level").eq_missing(rows["level"][0])))[ROW]
        return spectra.charges_together(database.spectra_at(states), rendering, axis)
    return spectra.spectra_with_molecules(
        database.spectra_at(rows[ROW]), _titles(rows), rendering, axis
    )


def _required(rows: pl.Series) -> pl.Series:
    if rows.is_empty():
        raise InputError("no row matches, so there is nothing to plot")
    return rows


def _first_rows(database: Reader, selection: Selection, kind: str) -> pl.DataFrame:
    """For structures, the limit counts molecules, each of which has up to four rows."""
    default, most = _PANELS[kind]
    count = selection.limit or default
    if count > most:
        raise InputError(f"a plot of {kind} shows at most {most}")
    per_molecule = kind == "structures"
    rows = database.rows(
        _required(
            replace(selection, limit=count * (4 if per_molecule else 1)).spectrum_rows(database)
        )
    )
    return (
        rows.unique("molecule_id", keep="first", maintain_order=True) if per_molecule else rows
    ).head(count)


def _titles(rows: pl.DataFrame) -> list[str]:
    names = [row.get("user_name") or f"#{row['molecule_id']}" for row in rows.iter_rows(named=True)]
    labels = map(formula_label, rows["formula"], rows["charge"], strict=True)
    return [
        f"{label}  {literal(str(name)[:30])}" for label, name in zip(labels, names, strict=True)
    ]


def _columns(database: Reader, selection: Selection, columns: list[pl.Expr]) -> pl.DataFrame:
    """Some columns of a selection of any size, in the table's order."""
    table = selection.matching(database, columns)
    if selection.limit is not None or selection.smarts is not None:
        table = table.filter(pl.col(ROW).is_in(selection.spectrum_rows(database).implode()))
    found = collect(table.select(columns))
    _required(found.to_series())
    return found


def _density(
    database: Reader,
    selection: Selection,
    x_text: str,
    y_text: str,
    log_x: bool | None,
    log_y: bool | None,
) -> Figure:
    from screen.plots.density import density_map

    x, y = (expressions.quantity(text, database.schema) for text in (x_text, y_text))
    values = _columns(database, selection, [x.expression.alias("x"), y.expression.alias("y")])
    x_label = f"{x_text} µm emission" if x.is_band_ratio else x_text
    y_label = f"{y_text} µm emission" if y.is_band_ratio else y_text
    logarithmic = (bool(log_x), y.is_band_ratio if log_y is None else log_y)
    return density_map(
        values["x"].to_numpy(), values["y"].to_numpy(), (x_label, y_label), logarithmic
    )


def _sum(database: Reader, selection: Selection, rendering: Any, axis: Any) -> Figure:
    from screen.database.scanning import scan
    from screen.plots.spectra import coadded
    from screen.spectra.cascade import Emitters

    rows = _columns(database, selection, [pl.col(ROW, "charge", "absolute"), *EMITTER_COLUMNS])
    absolute = rows["absolute"].all()
    charges = rows["charge"].unique().sort().to_numpy()
    if not absolute and (rendering.emission or rows["absolute"].any()):
        raise InputError(
            'some rows lack absolute intensities, and cannot be added: use --where "absolute"'
        )

    def add_up(part: pl.DataFrame, shares: np.ndarray, totals: np.ndarray) -> np.ndarray:
        strengths = rendering.in_bins(shares, totals, Emitters.of(part))
        return (part["charge"].to_numpy() == charges[:, None]).astype(np.float32) @ strengths

    curves = rendering.spread(
        np.sum(list(scan(database.store, rows, add_up)), axis=0, dtype=float), axis.wavenumbers
    )
    counts = dict(rows["charge"].value_counts().rows())
    return coadded(
        {q: (counts[q], curve) for q, curve in zip(charges.tolist(), curves, strict=True)},
        rendering,
        axis,
        absolute,
    )
