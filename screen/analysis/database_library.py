"""A fit's library from a database, which may have millions of rows."""

import numpy as np
import polars as pl

from schemas.columns import EMITTER_COLUMNS, ROW
from schemas.errors import InputError
from screen.analysis.draws import CONTINUUM, Draws
from screen.analysis.library import COUNTS, Library, emission_of, onto_fine_grid
from screen.analysis.preparation import Prepared
from screen.analysis.solving import first_fit
from screen.analysis.treatment import Treatment
from screen.database.query import Expressions, collect
from screen.database.reader import Reader
from screen.database.scanning import scan
from screen.database.selection import Selection
from screen.spectra.cascade import Emitters, emit_bins
from screen.support.arrays import Array
from screen.support.progress import Report

_SAMPLED_ROWS = 4000
_FOUND_ROWS = 250


def database_library(
    database: Reader,
    where: Expressions | None,
    whole: Prepared,
    treatment: Treatment,
    report: Report,
) -> Library:
    """All the matching rows; or of many, a random sample and the best of the others.

    The best are those most like the bands, and those most like what the sample leaves unfitted.
    """
    matching = Selection(where).matching(database).filter("absolute")
    rows = collect(matching.select(ROW))[ROW]
    if rows.is_empty():
        raise InputError("no row with absolute intensities matches: see --where")
    name = f"{len(rows):,} spectra of {database.folder}"
    if len(rows) <= _SAMPLED_ROWS + 2 * _FOUND_ROWS:
        return _library(name, database, rows, treatment)
    places = np.random.default_rng(0).choice(len(rows), _SAMPLED_ROWS, replace=False)
    sample = _library(name, database, rows.gather(np.sort(places)), treatment)
    draws = Draws(sample, whole.bins, treatment, whole.flux[0])
    emitters = collect(matching.select(ROW, *EMITTER_COLUMNS))
    best = np.setdiff1d(_best_rows(database, emitters, draws, whole, report), rows.gather(places))
    found = _library(name, database, pl.Series(best, dtype=pl.Int64), treatment)
    emitted = [np.vstack(pair) for pair in zip(sample.emitted, found.emitted, strict=True)]
    return Library(name, pl.concat([sample.table, found.table]), emitted, len(rows))


def _library(name: str, database: Reader, rows: pl.Series, treatment: Treatment) -> Library:
    spectra = database.spectra_at(rows)
    table = database.rows(rows, ["molecule_id", *COUNTS, "formula", "smiles"])
    emitted = [emission_of(spectra, field) for field in treatment.fields]
    return Library(name, table, emitted, len(rows))


def _best_rows(
    database: Reader, emitters: pl.DataFrame, draws: Draws, whole: Prepared, report: Report
) -> Array:
    start = first_fit(draws, whole.flux[0], whole.errors[0])
    bands = start.flux - start.curves[CONTINUUM:].sum(axis=0)
    targets = np.array([bands, start.flux - start.curves.sum(axis=0)]) / start.errors
    response = onto_fine_grid() @ draws.response() * (start.errors.min() / start.errors)
    # The stored bins are coarser than the observation's, so fewer columns hold the same.
    left, lengths, right = np.linalg.svd(response, full_matrices=False)
    is_needed = lengths > 1e-2 * lengths[0]
    onto = (left * lengths)[:, is_needed].astype(np.float32)
    wanted = (right[is_needed] @ targets.T).astype(np.float32)
    field = draws.treatment.fields[0]

    def best(part: pl.DataFrame, shares: Array, totals: Array) -> tuple[int, Array, Array]:
        seen = emit_bins(shares, totals, Emitters.of(part), field, onto=onto)
        scores = seen @ wanted / (np.linalg.norm(seen, axis=1, keepdims=True) + 1e-30)
        return len(part), *_highest(scores, np.tile(part[ROW].to_numpy()[:, None], 2))

    scores, rows = np.empty((0, 2)), np.empty((0, 2), np.int64)
    n_done = 0
    for count, new_scores, new_rows in scan(database.store, emitters, best):
        scores, rows = _highest(np.vstack([scores, new_scores]), np.vstack([rows, new_rows]))
        n_done += count
        report("spectra", n_done, len(emitters))
    return rows


def _highest(scores: Array, rows: Array) -> tuple[Array, Array]:
    """In each column."""
    count = min(_FOUND_ROWS, len(scores))
    places = np.argpartition(scores, -count, axis=0)[-count:]
    return np.take_along_axis(scores, places, 0), np.take_along_axis(rows, places, 0)
