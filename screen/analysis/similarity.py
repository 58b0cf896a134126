"""Ranking every stored spectrum by its distance from a given one. The search is exact."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from schemas.columns import EMITTER_COLUMNS, ROW
from schemas.engines import EngineChoice
from schemas.errors import InputError, refuse_options
from schemas.grid import BAND_OF_BIN, CENTRES, N_LOW_BINS
from screen.database.query import Expressions, collect
from screen.database.reader import Reader
from screen.database.scanning import scan
from screen.database.selection import Selection, rows_of_molecules
from screen.spectra.cascade import Emitters, emit_bins
from screen.spectra.distance import distances_from
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array
from screen.support.progress import silent
from screen.support.quantities import spectral_range


class Target(NamedTuple):
    """What to compare with, as `Database.similar` takes it."""

    molecule_id: int | None
    smiles: str | None
    spectrum: Any
    charge: int | None
    model: str | Path | None
    observation_options: dict[str, Any]


class _Comparison(NamedTuple):
    """A spectrum at ascending wavenumbers, and how stored spectra are brought onto the same."""

    wavenumbers: Array
    values: Array
    convert: Callable[[pl.DataFrame, Array, Array], Array]
    needs_absolute: bool


def similar(
    database: Reader,
    target: Target,
    metric: str,
    window_um: tuple[float, float],
    where: Expressions | None,
    limit: int,
) -> pl.DataFrame:
    window_um = spectral_range(window_um, "um", "the window")
    if metric not in ("emd", "cosine") or not 0 < window_um[0] < window_um[1] or limit < 1:
        raise InputError(
            "give a metric of emd or cosine, a window MIN:MAX in µm, and a positive limit"
        )
    wavenumbers, values, convert, needs_absolute = _comparison(database, target, window_um)
    if len(values) < 2 or not values.sum() > 0:
        raise InputError("the spectrum has nothing in that window")
    table = Selection(where).matching(database)
    table = table.filter("absolute") if needs_absolute else table

    def nearest(rows: pl.DataFrame, shares: Array, totals: Array) -> pl.DataFrame:
        distances = distances_from(values, convert(rows, shares, totals), wavenumbers, metric)
        last = min(limit, len(rows)) - 1
        best = np.flatnonzero(distances <= np.partition(distances, last)[last])
        return pl.DataFrame([rows[ROW][best], pl.Series("distance", distances[best])])

    parts = list(scan(database.store, collect(table.select(ROW, *EMITTER_COLUMNS)), nearest))
    if not parts:
        raise InputError("no row matches, so there is nothing to compare with")
    best = pl.concat(parts).filter(pl.col("distance").is_finite()).sort("distance", ROW).head(limit)
    return database.rows(best[ROW]).insert_column(0, best["distance"])


def _comparison(database: Reader, target: Target, window_um: tuple[float, float]) -> _Comparison:
    molecule_id, smiles, spectrum, charge, model, options = target
    if sum(given is not None for given in (molecule_id, smiles, spectrum)) != 1:
        raise InputError("give one of a molecule's id, a SMILES and a spectrum")
    if smiles is None:
        refuse_options("goes with --smiles", model=model)
    if spectrum is not None:
        refuse_options("goes with --id or --smiles: to choose rows, use --where", charge=charge)
        if not isinstance(spectrum, Spectra):
            return _in_emission(spectrum, window_um, options)
    refuse_options("goes with an observed spectrum", **options)
    if molecule_id is not None:
        spectrum = database.spectra_at(rows_of_molecules(database, [molecule_id], charge or 0))
    elif smiles is not None:
        spectrum = _stored_or_predicted(database, smiles, charge, model)
    if len(spectrum) != 1:
        raise InputError(f"give one spectrum, not {len(spectrum):,}")
    return _in_absorption(spectrum.intensity[0], bool(spectrum.absolute[0]), window_um)


def _stored_or_predicted(
    database: Reader, smiles: str, charge: int | None, model: str | Path | None
) -> Spectra:
    stored = collect(Selection(smiles=smiles).matching(database).select(ROW, "charge"))
    has_own_charge = "+" in smiles or "-]" in smiles
    if charge is not None or not has_own_charge:
        stored = stored.filter(charge=charge or 0)
    if len(stored) == 1 and model is None:
        return database.spectra_at(stored[ROW])
    from screen.analysis.origin import engine_and_level, model_of
    from screen.engines.prediction import predict

    # Another level's scale factors would shift the target against every stored spectrum.
    engine, level = engine_and_level(database)
    return predict(
        smiles, charge, cast(EngineChoice, engine), level, model_of(database, model).folder
    )


def _in_absorption(intensity: Array, absolute: bool, window_um: tuple[float, float]) -> _Comparison:
    inside = slice(*np.searchsorted(CENTRES, [1e4 / window_um[1], 1e4 / window_um[0]]))
    spans_bands = inside.start < N_LOW_BINS < inside.stop
    if spans_bands and not absolute:
        raise InputError(
            "a window across 5.7 µm needs absolute intensities, which this spectrum lacks"
        )

    def convert(_: pl.DataFrame, shares: Array, totals: Array) -> Array:
        # Within one band the total cancels, and the stored integers serve as they are.
        return (
            shares[:, inside] * totals[:, BAND_OF_BIN[inside]] if spans_bands else shares[:, inside]
        )

    return _Comparison(CENTRES[inside], intensity[inside], convert, spans_bands)


def _in_emission(
    spectrum: Any, window_um: tuple[float, float], options: dict[str, Any]
) -> _Comparison:
    from screen.analysis.default_library import DEFAULT_CARBONS, default_library
    from screen.analysis.dust import extinction
    from screen.analysis.fitting import DRAWS_RANGE, fit
    from screen.analysis.library import onto_fine_grid
    from screen.analysis.line_shapes import line_response
    from screen.analysis.measures import DEPTH
    from screen.analysis.source import Source
    from screen.engines.model import Model

    source = Source.read(spectrum, options, absorption_too=True)
    if source.observation.is_absorption:
        return _in_absorption(source.observation.on_grid(), True, window_um)
    treatment = source.treatment
    library = partial(default_library, Model(), DEFAULT_CARBONS, treatment.fields, silent)
    # Only a cube's mean spectrum is compared.
    found = fit(replace(source, pixels=None), lambda _: library(), DRAWS_RANGE[0], silent)
    if source.whole is None or source.problem:
        raise InputError(f"the spectrum cannot be compared: {source.problem}")
    bins = source.whole.bins
    inside = np.flatnonzero(bins.within(*window_um))[::-1]
    undimmed = np.exp((found.values.get(DEPTH) or 0) * extinction(bins.microns)) * bins.widths
    bands = found.curves.select(pl.col("flux") - pl.col("continuum") - pl.col("other_features"))
    values = (bands.to_series().to_numpy() / source.observation.scale * undimmed)[inside].clip(0)
    seen = line_response(bins, treatment, source.whole.flux[0]) * bins.widths
    response = (onto_fine_grid() @ seen[:, inside]).astype(np.float32)

    def convert(rows: pl.DataFrame, shares: Array, totals: Array) -> Array:
        return emit_bins(shares, totals, Emitters.of(rows), treatment.fields[0], onto=response)

    return _Comparison(bins.centres[inside], values / (values.max(initial=0) or 1), convert, True)
