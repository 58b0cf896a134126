"""Writing users' files: whole or not at all, never over another file, and safe in a spreadsheet."""

import contextlib
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from schemas.errors import InputError


def require_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten: choose another name")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and move it into place if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_tables(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Stream frames with the same columns into a new Parquet or CSV file."""
    writers = {".parquet": _write_parquet, ".csv": _write_csv}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: name a .parquet or .csv file")
    require_new(path)
    with replacing(path) as partial:
        writers[path.suffix.lower()](iter(frames), partial)


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(frames).to_arrow()
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(frame.to_arrow())


def _write_csv(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            nested = [
                column for column in frame if column.dtype.is_nested() or column.dtype == pl.Binary
            ]
            flat = frame.with_columns(
                pl.Series(c.name, map(str, c.to_list()), pl.String) for c in nested
            )
            # A spreadsheet would run a name that starts like a formula. The apostrophe keeps it
            # text.
            text = pl.col(pl.String)
            is_formula = (
                text.str.contains(r"^[=+\-@\t\r]") & text.cast(pl.Float64, strict=False).is_null()
            )
            guarded = pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
            flat.with_columns(guarded).write_csv(file, include_header=index == 0)
