"""Whole rows, with their spectra and line lists, on their way from databases to a new one."""

from typing import NamedTuple

import numpy as np
import polars as pl

from schemas.columns import ROW
from screen.database.folder import Folder
from screen.database.reader import Reader
from screen.database.writer import write_shard
from screen.support.arrays import Array


class StoredRows(NamedTuple):
    """In `lines`, `spectrum_row` is the place in this `table`."""

    table: pl.DataFrame
    shares: Array
    totals: Array
    lines: pl.DataFrame

    @classmethod
    def read(cls, source: Reader, table: pl.DataFrame) -> StoredRows:
        """`table` has ascending rows of `source`, in the form in which they are to be stored."""
        rows = table[ROW]
        lines = source.stored_lines(rows)
        lines = lines.with_columns(rows.search_sorted(lines[ROW]).cast(pl.Int64).alias(ROW))
        numbers = rows.to_numpy()
        breaks = np.flatnonzero(np.diff(numbers // source.manifest.rows_per_shard)) + 1
        parts = map(source.store.ascending, np.split(numbers, breaks))
        shares, totals = map(np.concatenate, zip(*parts, strict=True))
        return cls(table, shares, totals, lines)

    @classmethod
    def join(cls, parts: list[StoredRows]) -> StoredRows:
        firsts = np.cumsum([0, *(len(part.table) for part in parts[:-1])]).tolist()
        return cls(
            pl.concat((part.table for part in parts), rechunk=True),
            np.concatenate([part.shares for part in parts]),
            np.concatenate([part.totals for part in parts]),
            pl.concat(map(cls._lines_from, parts, firsts, strict=True), rechunk=True),
        )

    def write(self, folder: Folder, index: int, rows_per_shard: int) -> dict[str, str]:
        """Store them as this shard, and return its files' checksums."""
        first = index * rows_per_shard
        table = self.table.with_columns(pl.int_range(first, first + len(self.table)).alias(ROW))
        lines = self._lines_from(first) if len(self.lines) else None
        return write_shard(folder, index, rows_per_shard, table, self.shares, self.totals, lines)

    def _lines_from(self, first: int) -> pl.DataFrame:
        return self.lines.with_columns(pl.col(ROW) + first)
