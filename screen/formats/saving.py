"""Writing tables for users, in a form that is safe in a spreadsheet."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from schemas.errors import InputError
from screen.formats.outputs import Output


def check_table_output(output: Output) -> None:
    if output.suffix not in _WRITERS:
        raise InputError(f"{output.path}: name a .parquet or .csv file")
    output.check()


def save_tables(frames: Iterable[pl.DataFrame], output: Output) -> int:
    """Stream frames with the same columns into a Parquet or CSV file. Return its rows."""
    check_table_output(output)
    n_rows = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal n_rows
        for frame in frames:
            n_rows += len(frame)
            yield frame

    with output.writing() as partial:
        _WRITERS[output.suffix](counted(), partial)
    return n_rows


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


_WRITERS = {".parquet": _write_parquet, ".csv": _write_csv}
