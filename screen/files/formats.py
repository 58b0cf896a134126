"""Choosing a reader by the file's name, and reading Parquet."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from schemas.errors import InputError
from screen.files.delimited import read_delimited
from screen.files.records import read_sdf, read_xyz
from screen.files.rows import ROWS_PER_BLOCK, Rows, distinct_names, text_frame
from screen.files.smiles_column import choose_column, looks_like_smiles

_SAMPLE_ROWS = 200
_READ_BUFFER_BYTES = 1 << 20


def read_rows(path: Path, smiles_column: str | None = None) -> Iterator[Rows]:
    """Stream a file in blocks. Any suffix but those of Parquet, SDF and XYZ means text."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".zip"):
        raise InputError(f"{path}: cannot read {suffix} files; save the table as CSV")
    try:
        if suffix in (".parquet", ".pq"):
            yield from _read_parquet(path, smiles_column)
        elif suffix in (".sdf", ".sd", ".mol"):
            yield from read_sdf(path)
        elif suffix == ".xyz":
            yield from read_xyz(path)
        else:
            yield from read_delimited(path, smiles_column)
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
    first_line, index = 1, None
    with pq.ParquetFile(path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as file:
        for batch in file.iter_batches(ROWS_PER_BLOCK, use_threads=False):
            table = pl.DataFrame(batch.rename_columns(distinct_names(batch.schema.names)))
            table = table.with_columns(
                (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String)
            )
            if index is None:
                n_smiles = [
                    sum(map(looks_like_smiles, column)) for column in table.head(_SAMPLE_ROWS)
                ]
                index = choose_column(path, table.columns, n_smiles, smiles_column)
            smiles = table.to_series(index)
            if smiles.dtype not in (pl.String, pl.Binary, pl.Null):
                raise InputError(f"{path}: the column {smiles.name} does not hold text")
            lines = range(first_line, first_line + len(table))
            first_line = lines.stop
            user = table.drop(smiles.name)
            yield Rows(text_frame(lines, smiles.cast(pl.String), [None] * len(lines), user))
