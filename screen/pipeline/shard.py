"""Every stage for one shard, from recipes to stored files."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import pyarrow as pa

from schemas.columns import LINE_COLUMNS, MOLECULE_COLUMNS, ROW
from schemas.engines import SOURCES
from screen.database.spectra_store import quantise
from screen.database.writer import write_shard
from screen.pipeline.context import Context
from screen.pipeline.plan import ORDER, user_values
from screen.pipeline.survey import CANDIDATES
from screen.spectra.bands import band_columns
from screen.spectra.binning import NO_LINES
from screen.spectra.spectra import Spectra
from screen.structures.molecules import Molecules
from screen.structures.skeletons import starts_of
from screen.support.arrays import Array

if TYPE_CHECKING:
    from screen.engines.router import Router


def screen_shard(
    context: Context,
    index: int,
    user_columns: dict[str, pl.DataType],
    columns: list[str],
    engine: "Router | None",
) -> dict[str, str]:
    """Compute a shard, and store it with these `columns`. Return its files with their checksums."""
    order = context.get(ORDER, index)
    candidates, molecule_of_row = _fetch_candidates(context, order)
    molecules = context.library.molecules(candidates["recipe"])
    charges = order["charge"].to_numpy()
    if engine is None or context.level is None:
        spectra = context.library.stored_spectra(candidates, molecules)
        levels = candidates["level"]
    else:
        spectra = engine.predict(molecules, molecule_of_row, charges, context.level)
        levels = pl.repeat(context.level, len(order), eager=True)
    first_row = index * context.rows_per_shard
    spectrum_rows = pl.int_range(first_row, first_row + len(order), eager=True).alias(ROW)
    table = spectrum_table(spectra).with_columns(
        order["molecule_id"],
        level=levels,
        spectrum_row=spectrum_rows,
    )
    if context.library.has_rows:
        table = table.hstack(
            candidates.select("input_line", *user_values(candidates, user_columns))[molecule_of_row]
        )
    table = table.select(pl.selectors.by_name(columns))
    lines = None if spectra.lines is None else line_table(spectra, spectrum_rows)
    shares = quantise(spectra.shares)
    return write_shard(
        context.folder, index, context.rows_per_shard, table, shares, spectra.totals, lines
    )


def _fetch_candidates(context: Context, order: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """The shard's candidates, each once, and the candidate of each row."""
    blocks = order["block"].to_numpy()
    positions = order["position"].to_numpy()
    is_new = np.append(True, (np.diff(blocks) != 0) | (np.diff(positions) != 0))
    parts = [
        context.get(CANDIDATES, block)[positions[is_new & (blocks == block)]]
        for block in np.unique(blocks)
    ]
    return pl.concat(parts, how="diagonal"), is_new.cumsum() - 1


def molecule_table(molecules: Molecules, names: Iterable[str] = MOLECULE_COLUMNS) -> pl.DataFrame:
    """One row a molecule, with the columns that do not depend on its charge."""
    columns = []
    for name in names:
        values = np.ascontiguousarray(molecules[name])
        # Arrow's conversion from NumPy would import pandas into every worker.
        column = pl.Series(name, values, nan_to_null=True).cast(MOLECULE_COLUMNS[name])
        columns.append(column.replace("", None) if values.dtype.kind == "S" else column)
    return pl.DataFrame(columns)


def spectrum_table(spectra: Spectra) -> pl.DataFrame:
    """One row a spectrum, with its molecule's columns and its bands."""
    described = molecule_table(spectra.molecules)[spectra.molecule_of_row]
    measures = {"expected_error": spectra.expected_error.round(1)} | band_columns(spectra)
    n_unpaired = spectra.molecules.n_unpaired(spectra.molecule_of_row, spectra.charge)
    return described.with_columns(
        pl.Series("charge", spectra.charge, pl.Int32),
        pl.Series("n_unpaired", n_unpaired, pl.Int32),
        pl.Series("absolute", spectra.absolute),
        # Comparing is much faster than converting every row's text.
        pl.Series("source", SOURCES).gather(
            np.argmax([spectra.source == name for name in SOURCES], axis=0)
        ),
        *(
            pl.Series(name, values, pl.Float32, nan_to_null=True)
            for name, values in measures.items()
        ),
    )


def line_table(spectra: Spectra, spectrum_rows: pl.Series) -> pl.DataFrame:
    """The line lists of the rows that have one."""
    lines = spectra.lines or []
    rows = np.flatnonzero(spectra.has_lines)
    own = [lines[row] for row in rows]
    starts = starts_of(np.array([len(wavenumbers) for wavenumbers, _ in own], np.int64))
    offsets = pl.Series(starts).to_arrow()
    lists = (
        pl.Series(
            pa.LargeListArray.from_arrays(offsets, pl.Series(np.concatenate(parts)).to_arrow())
        )
        for parts in zip(NO_LINES, *own, strict=True)
    )
    columns = dict(zip(LINE_COLUMNS, (spectrum_rows.gather(rows), *lists), strict=True))
    return pl.DataFrame(columns).cast(LINE_COLUMNS)
