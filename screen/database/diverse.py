"""Selecting a diverse set from a stored database, and copying rows into a new one."""

from pathlib import Path
from typing import Any, get_args

import polars as pl

from schemas.columns import ROW
from schemas.errors import InputError
from schemas.job import SizeMeasure
from schemas.manifest import Summary
from screen.database.copying import StoredRows
from screen.database.folder import Folder
from screen.database.layout import TABLE, part_name
from screen.database.query import collect
from screen.database.reader import Reader
from screen.database.writer import Writer, claim
from screen.structures.selection import select_diverse, size_column


def diverse_rows(table: pl.LazyFrame, count: int, within: SizeMeasure | None) -> pl.Series:
    """The `spectrum_row` of every row of the chosen molecules."""
    if within not in (None, *get_args(SizeMeasure)):
        raise InputError(f"select within one of {', '.join(get_args(SizeMeasure))}, not {within}")
    rows = collect(table.select(ROW, "molecule_id", "perron_root", size=size_column(within)))
    if rows.is_empty():
        raise InputError("no row matches, so there is nothing to select from")
    molecules = rows.filter(pl.col("molecule_id").is_first_distinct())
    roots, sizes = (molecules[name].to_numpy() for name in ("perron_root", "size"))
    chosen = molecules["molecule_id"].gather(select_diverse(roots, count, sizes, within))
    return rows.filter(pl.col("molecule_id").is_in(chosen.implode()))[ROW]


def copy_rows(source: Reader, rows: pl.DataFrame, out: str | Path, how: dict[str, Any]) -> None:
    """Write whole rows of `source`, spectra and line lists too, as a database of their own."""
    emptied: dict[str, Any] = {
        "complete": False,
        "summary": None,
        "columns": None,
        "files": {},
        "shards": {},
    }
    manifest = source.manifest.model_copy(
        update=emptied | {"job": how | {"from": source.manifest.job}}
    )
    size = manifest.rows_per_shard
    with claim(Folder.at(out), manifest) as writer:
        if writer.manifest.shards:
            _require_same_rows(writer, rows)
        summary = Summary(n_molecules=rows["molecule_id"].n_unique(), n_spectra=len(rows))
        columns = writer.record_plan(summary, {}, rows.schema)
        for index in writer.missing_shards:
            part = rows.slice(index * size, size)
            stored = StoredRows.read(source, part.select(pl.selectors.by_name(columns)))
            writer.record_shard(index, stored.write(writer.folder, index, size))
        writer.finish()


def _require_same_rows(writer: Writer, rows: pl.DataFrame) -> None:
    """An earlier selection of the same name may be from before its database was finished."""
    identity = ["molecule_id", "charge", "structure_key"]
    size = writer.manifest.rows_per_shard
    assert writer.manifest.summary is not None
    is_same = writer.manifest.summary.n_spectra == len(rows) and all(
        pl.read_parquet(writer.folder.read(part_name(TABLE, index)), columns=identity).equals(
            rows.slice(index * size, size).select(identity)
        )
        for index in writer.manifest.shards
    )
    if not is_same:
        raise InputError(
            f"{writer.folder} holds other molecules, which were selected from an earlier state of "
            "the database. It is never overwritten: choose a new output folder"
        )
