"""Choosing a reader by the file's name, and reading Parquet."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from schemas.errors import InputError, refuse_options
from screen.formats.molecules.charges import charge_columns
from screen.formats.molecules.records import read_sdf, read_xyz
from screen.formats.molecules.rows import ROWS_PER_BLOCK, Rows, distinct_names, text_frame
from screen.formats.molecules.tables import (
    SAMPLE_ROWS,
    choose_column,
    looks_like_smiles,
    read_molecule_table,
)
from screen.formats.text import suffix_of

_RECORD_READERS = {".sdf": read_sdf, ".sd": read_sdf, ".mol": read_sdf, ".xyz": read_xyz}
_READ_BUFFER_BYTES = 1 << 20


def read_rows(
    path: Path, smiles_column: str | None = None, charge_column: str | None = None
) -> Iterator[Rows]:
    """Stream a file in blocks. Any suffix but those of Parquet, SDF and XYZ means text."""
    # Any SDF or XYZ record can bring a new field, so the names grow from block to block.
    names: dict[str, None] = {}
    for block in _blocks(path, smiles_column):
        if not names.keys() >= set(block.names):
            names |= dict.fromkeys(block.names)
            columns = charge_columns(path, list(names), charge_column)
        yield replace(block, charge_columns=columns)


def _blocks(path: Path, smiles_column: str | None) -> Iterator[Rows]:
    suffix = suffix_of(path)
    try:
        if suffix in (".parquet", ".pq"):
            yield from _read_parquet(path, smiles_column)
        elif suffix in _RECORD_READERS:
            refuse_options(f"does not go with a {suffix} file", smiles_column=smiles_column)
            yield from _RECORD_READERS[suffix](path)
        else:
            yield from read_molecule_table(path, smiles_column)
    except (gzip.BadGzipFile, EOFError, zlib.error, pa.ArrowInvalid) as error:
        raise InputError(f"{path} is truncated, or is not what its name says: {error}") from None


def _read_parquet(path: Path, smiles_column: str | None) -> Iterator[Rows]:
    if path.suffix.lower() == ".gz":
        # Parquet is read from its end, which a gzip stream reaches only by unpacking it all.
        with gzip.open(path) as packed, tempfile.NamedTemporaryFile() as unpacked:
            shutil.copyfileobj(packed, unpacked)
            unpacked.flush()
            yield from _read_parquet(Path(unpacked.name), smiles_column)
        return
    first_line = 1
    index = None
    with pq.ParquetFile(path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as file:
        for batch in file.iter_batches(ROWS_PER_BLOCK, use_threads=False):
            table = pl.DataFrame(batch.rename_columns(distinct_names(batch.schema.names)))
            table = table.with_columns(
                (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String)
            )
            if index is None:
                n_smiles = [
                    sum(map(looks_like_smiles, column)) for column in table.head(SAMPLE_ROWS)
                ]
                index = choose_column(path, table.columns, n_smiles, smiles_column)
            smiles = table.to_series(index)
            if smiles.dtype not in (pl.String, pl.Binary, pl.Null):
                raise InputError(f"{path}: the column {smiles.name} does not hold text")
            lines = range(first_line, first_line + len(table))
            first_line = lines.stop
            user = table.drop(smiles.name)
            yield Rows(
                text_frame(lines, smiles.cast(pl.String), [None] * len(lines), user), table.columns
            )
