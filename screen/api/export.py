"""Handing a selection to the writer that the file's suffix names."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from schemas.columns import ROW
from schemas.engines import DFT
from schemas.errors import InputError, refuse_options
from screen.database.query import Expressions, chosen_columns
from screen.database.reader import Reader
from screen.database.selection import Selection
from screen.formats.outputs import Output
from screen.formats.saving import save_tables
from screen.support.progress import Report

if TYPE_CHECKING:
    from screen.spectra.binning import LineList

_ROWS_PER_BATCH = 262_144
# 3D geometries take a fraction of a second each, and spectra are written from memory.
_MAX_ROWS = {".sdf": 100_000, ".xyz": 100_000, ".xml": 100_000, ".ecsv": 10_000, ".fits": 1_000_000}
SUFFIXES = (".parquet", ".csv", ".smi", *_MAX_ROWS)


def export(
    database: Reader,
    out: Path,
    selection: Selection,
    columns: Expressions | None,
    energy_ev: float | None,
    model: str | Path | None,
    overwrite: bool,
    report: Report,
) -> int:
    """The work of `Database.export`."""
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"{out}: the suffix names the format, and must be one of {' '.join(SUFFIXES)}"
        )
    if suffix not in (".parquet", ".csv"):
        refuse_options("goes with .parquet and .csv", columns=columns)
    if suffix not in (".ecsv", ".fits"):
        refuse_options("goes with .ecsv and .fits", energy_ev=energy_ev)
    if suffix in (".smi", ".sdf", ".xyz", ".xml") and not (selection.where or selection.sort):
        refuse_options(f"has no effect on a {suffix} file", field=database.field)
    if suffix != ".xml":
        refuse_options("goes with .xml", model=model)
    output = Output(out, overwrite)
    output.check()
    chosen = chosen_columns(columns, database.schema)
    rows = selection.spectrum_rows(database, report)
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
            from screen.formats.export.smiles_list import write_smiles_list

            write_smiles_list(batches(), partial)
        elif suffix in (".sdf", ".xyz"):
            from screen.formats.export.structures import write_structures

            write_structures(database.rows(rows), partial, report)
        elif suffix == ".xml":
            from screen.formats.export.pahdb_xml import write_pahdb

            whole = database.rows(rows)
            line_lists, predicted = _line_lists(database, whole, model)
            write_pahdb(whole, line_lists, predicted, partial, report)
        else:
            from screen.formats.export.spectra import DESCRIBED_COLUMNS, write_spectra
            from screen.spectra.fields import chosen_field

            field = chosen_field(database.field, energy_ev)
            described = database.rows(rows, DESCRIBED_COLUMNS)
            convention = database.manifest.frequency_convention
            write_spectra(database.spectra_at(rows), described, convention, partial, field)
    return len(rows)


def _line_lists(
    database: Reader, rows: pl.DataFrame, model: str | Path | None
) -> tuple[list["LineList"], bool]:
    """The stored line lists, or else the physics engine's, and whether they are predicted."""
    stored = database.spectra_at(rows[ROW])
    if stored.lines and stored.has_lines.all() and stored.absolute.all() and model is None:
        return stored.lines, bool((stored.source != DFT).any())
    from screen.analysis.origin import model_of
    from screen.analysis.rescoring import physics_of

    spectra, problems = physics_of(rows, model_of(database, model))
    for position, reason in problems.items():
        raise InputError(
            f"the physics engine has no line list for {len(problems):,} of the rows; "
            f"leave them out with --where. For molecule {rows['molecule_id'][position]}, {reason}"
        )
    return spectra.lines or [], True
