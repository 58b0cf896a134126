"""Choosing a writer by the file's suffix."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from schemas.errors import InputError, refuse_options
from screen.database.query import Expressions, Selection, chosen_columns
from screen.files.outputs import Output
from screen.files.saving import save_tables
from screen.progress import Report, silent
from screen.quantities import magnitude

if TYPE_CHECKING:
    from screen.database.reader import Database

_ROWS_PER_BATCH = 262_144
# 3D geometries take a fraction of a second each, and spectra are written from memory.
_MAX_ROWS = {".sdf": 100_000, ".xyz": 100_000, ".xml": 100_000, ".ecsv": 10_000, ".fits": 1_000_000}
SUFFIXES = (".parquet", ".csv", ".smi", *_MAX_ROWS)


def export(
    database: "Database",
    out: Path,
    columns: Expressions | None = None,
    energy_ev: float | None = None,
    model: str | Path | None = None,
    overwrite: bool = False,
    report: Report = silent,
    **selection: Any,
) -> int:
    """Write the rows of a `Selection` to a new file, and return their number.

    `columns` applies to Parquet and CSV. With `energy_ev`, ECSV and FITS hold emission.
    """
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"{out}: the suffix names the format, and must be one of {' '.join(SUFFIXES)}"
        )
    if suffix not in (".parquet", ".csv"):
        refuse_options("goes with .parquet and .csv", columns=columns)
    if suffix not in (".ecsv", ".fits"):
        refuse_options("goes with .ecsv and .fits", energy_ev=energy_ev)
    if suffix != ".xml":
        refuse_options("goes with .xml", model=model)
    output = Output(out, overwrite)
    output.check()
    chosen = chosen_columns(columns, database.schema)
    rows = Selection(**selection).spectrum_rows(database, report)
    if rows.is_empty():
        raise InputError("no row matches, so there is nothing to export")
    if len(rows) > _MAX_ROWS.get(suffix, len(rows)):
        raise InputError(
            f"{suffix} takes at most {_MAX_ROWS[suffix]:,} rows, and "
            f"{len(rows):,} match: give a --limit"
        )

    def batches() -> Iterator[pl.DataFrame]:
        for first in range(0, len(rows), _ROWS_PER_BATCH):
            report("rows", first, len(rows))
            yield database.rows(rows.slice(first, _ROWS_PER_BATCH), chosen)

    if suffix in (".parquet", ".csv"):
        save_tables(batches(), output)
        return len(rows)
    with output.writing() as partial:
        if suffix == ".smi":
            from screen.export.smiles_list import write_smiles_list

            write_smiles_list(batches(), partial)
        elif suffix in (".sdf", ".xyz"):
            from screen.export.structures import write_structures

            write_structures(database.rows(rows), partial, report)
        elif suffix == ".xml":
            from screen.export.pahdb_xml import write_pahdb

            write_pahdb(database, database.rows(rows), partial, model, report)
        else:
            from screen.export.spectra import write_spectra

            write_spectra(
                database, rows, partial, magnitude(energy_ev, "eV", "energy_ev", spectral=True)
            )
    return len(rows)
