"""Ranking every stored spectrum by its distance from a given one. The search is exact."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

import numpy as np
import polars as pl

from schemas.columns import ATOM_COUNTS, ROW
from schemas.errors import InputError, refuse_options
from schemas.grid import BAND_OF_BIN, CENTRES, N_LOW_BINS
from schemas.job import Engine
from screen.database.query import Expressions, Selection, collect
from screen.database.scanning import emission_of, scan
from screen.kernels import kernel
from screen.quantities import spectral_range
from screen.spectra import Array, Spectra

if TYPE_CHECKING:
    from screen.database.reader import Database

DEFAULT_WINDOW_UM = (5.8, 20.0)
Metric = Literal["emd", "cosine"]


class _Target(NamedTuple):
    """A spectrum at ascending wavenumbers, and how stored spectra are brought onto the same."""

    wavenumbers: Array
    values: Array
    convert: Callable[[pl.DataFrame, Array, Array], Array]
    needs_absolute: bool


def similar(
    database: "Database",
    molecule_id: int | None = None,
    smiles: str | None = None,
    spectrum: Any = None,
    charge: int | None = None,
    metric: Metric = "emd",
    window_um: tuple[float, float] = DEFAULT_WINDOW_UM,
    where: Expressions | None = None,
    limit: int = 10,
    model: str | Path | None = None,
    **observation: Any,
) -> pl.DataFrame:
    """The nearest rows, with their `distance`: EMD in cm⁻¹, or one minus the cosine.

    A stored molecule, a SMILES or `Spectra` is compared in absorption. An observation is
    compared in emission, and takes the options of `diagnose`. `charge` is the target's.
    """
    if sum(given is not None for given in (molecule_id, smiles, spectrum)) != 1:
        raise InputError("give one of a molecule's id, a SMILES and a spectrum")
    window_um = spectral_range(window_um, "um", "the window")
    if metric not in ("emd", "cosine") or not 0 < window_um[0] < window_um[1] or limit < 1:
        raise InputError(
            "give a metric of emd or cosine, a window MIN:MAX in µm, and a positive limit"
        )
    if smiles is None:
        refuse_options("goes with --smiles", model=model)
    if spectrum is not None:
        refuse_options("goes with --id or --smiles: to choose rows, use --where", charge=charge)
    if spectrum is not None and not isinstance(spectrum, Spectra):
        target = _observed_target(spectrum, window_um, observation)
    else:
        refuse_options("goes with an observed spectrum", **observation)
        known = spectrum or _spectrum_of(database, molecule_id, smiles, charge, model)
        if len(known) != 1:
            raise InputError(f"give one spectrum, not {len(known):,}")
        target = _absorption_target(known.intensity[0], bool(known.absolute[0]), window_um)
    if len(target.values) < 2 or not target.values.sum() > 0:
        raise InputError("the spectrum has nothing in that window")
    table = Selection(where).matching(database)
    table = table.filter("absolute") if target.needs_absolute else table

    def nearest(rows: pl.DataFrame, shares: Array, totals: Array) -> pl.DataFrame:
        distances = np.empty(len(rows), np.float32)
        values = target.convert(rows, shares, totals)
        _measure(
            values,
            target.values.astype(np.float32),
            np.diff(target.wavenumbers).astype(np.float32),
            metric == "emd",
            distances,
        )
        best = np.flatnonzero(
            distances
            <= np.partition(distances, min(limit, len(rows)) - 1)[min(limit, len(rows)) - 1]
        )
        return pl.DataFrame([rows[ROW][best], pl.Series("distance", distances[best])])

    parts = list(scan(database, collect(table.select(ROW, *ATOM_COUNTS)), nearest))
    if not parts:
        raise InputError("no row matches, so there is nothing to compare with")
    best = pl.concat(parts).filter(pl.col("distance").is_finite()).sort("distance", ROW).head(limit)
    return database.rows(best[ROW]).insert_column(0, best["distance"])


def _spectrum_of(
    database: "Database",
    molecule_id: int | None,
    smiles: str | None,
    charge: int | None,
    model: str | Path | None,
) -> Spectra:
    """The stored spectrum where there is one, and otherwise a prediction."""
    if smiles is None:
        return database.spectra([molecule_id or 0], charge or 0)
    stored = database.query(smiles=smiles, columns=[ROW, "charge"])
    has_own_charge = "+" in smiles or "-]" in smiles
    if charge is not None or not has_own_charge:
        stored = stored.filter(charge=charge or 0)
    if len(stored) == 1 and model is None:
        return database.spectra_at(stored[ROW])
    from screen.database.origin import engine_and_level, model_of
    from screen.prediction import predict

    # Another level's scale factors would shift the target against every stored spectrum.
    engine, level = engine_and_level(database)
    return predict(smiles, charge, cast(Engine, engine), level, model_of(database, model).folder)


def _absorption_target(intensity: Array, absolute: bool, window_um: tuple[float, float]) -> _Target:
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

    return _Target(CENTRES[inside], intensity[inside], convert, spans_bands)


def _observed_target(
    spectrum: Any, window_um: tuple[float, float], options: dict[str, Any]
) -> _Target:
    from screen.diagnostics.source import Source

    source = Source.read(spectrum, options, absorption_too=True)
    if source.observation.is_absorption:
        return _absorption_target(source.observation.on_grid(), True, window_um)
    prepared, treatment = source.whole, source.treatment
    if source.problem or prepared is None:
        raise InputError(f"the spectrum cannot be compared: {source.problem}")
    wavenumbers = prepared.window.wavenumbers
    inside = (1e4 / window_um[1] <= wavenumbers) & (wavenumbers <= 1e4 / window_um[0])
    response = prepared.window.response(treatment)[:, inside]

    def convert(rows: pl.DataFrame, shares: Array, totals: Array) -> Array:
        return (emission_of(rows, shares, totals, treatment.energy) @ response).clip(0)

    return _Target(wavenumbers[inside], prepared.bands[0, inside].clip(0), convert, True)


@partial(kernel, fastmath={"reassoc", "contract"})
def _measure(spectra: Array, target: Array, steps: Array, is_emd: bool, distances: Array) -> None:
    cumulative, target_norm = np.cumsum(target) / target.sum(), np.sqrt((target * target).sum())
    values = np.empty(len(target), np.float32)
    for row in range(len(spectra)):
        for index in range(len(values)):
            values[index] = spectra[row, index]
        total = overlap = square = np.float32(0)
        for index in range(len(values)):
            total += values[index]
            overlap += values[index] * target[index]
            square += values[index] * values[index]
        distance = running = np.float32(0)
        if is_emd:
            scale = np.float32(1) / total
            for index in range(len(steps)):
                running += values[index]
                distance += abs(running * scale - cumulative[index]) * steps[index]
        else:
            distance = max(np.float32(1 - overlap / (np.sqrt(square) * target_norm)), np.float32(0))
        distances[row] = distance if total > 0 else np.inf
