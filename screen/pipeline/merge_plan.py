"""Which rows of several databases a merge keeps, in memory that does not grow with them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from schemas.engines import DFT, MLP, PHYSICS
from screen.database.query import collect
from screen.database.reader import Reader
from screen.pipeline.buckets import Buckets, bucket_groups, bucket_of
from screen.support.arrays import Array
from screen.support.progress import Report

_ROWS_AT_ONCE = 262_144
# Of two spectra of one molecule, charge and level, the one whose source comes first is kept.
_PREFERENCE = (DFT, PHYSICS, MLP)
_RECORD = np.dtype(
    [
        ("key_high", "u8"),
        ("key_low", "u8"),
        ("row", "i8"),
        ("level", "u4"),
        ("charge", "i1"),
        ("rank", "u1"),
    ]
)


class MergePlan:
    """Rows are numbered through all sources in turn. Arrays with one entry a row are on disk."""

    def __init__(self, sources: Sequence[Reader], scratch: Path, report: Report) -> None:
        sizes = [source.summary.n_spectra for source in sources]
        self.first_rows = np.cumsum([0, *sizes])
        n_rows = int(self.first_rows[-1])
        self.molecule_ids = np.memmap(scratch / "ids", np.int64, "w+", shape=n_rows)
        is_kept = np.memmap(scratch / "is_kept", bool, "w+", shape=n_rows)
        records = Buckets(scratch / "keys", _RECORD)
        for part in self._records(sources):
            records.append(part, bucket_of(part["key_low"]))
            report("rows compared", part["row"][-1] + 1, n_rows)
        for buckets in bucket_groups(n_rows):
            self._choose(records.read(*buckets), is_kept)
        self.n_molecules = self._number_molecules()
        with (scratch / "kept").open("wb") as file:
            for first in range(0, n_rows, _ROWS_AT_ONCE):
                (first + np.flatnonzero(is_kept[first : first + _ROWS_AT_ONCE])).tofile(file)
        self.kept: Array = np.memmap(scratch / "kept", np.int64, "r")

    def _records(self, sources: Sequence[Reader]) -> Iterator[pl.DataFrame]:
        codes: dict[str | None, int] = {}
        key = pl.col("structure_key").str.decode("hex")
        for source, first_row in zip(sources, self.first_rows.tolist(), strict=False):
            table = source.table.select("charge", "level", "source", key=key)
            for first in range(0, source.summary.n_spectra, _ROWS_AT_ONCE):
                part = collect(table.slice(first, _ROWS_AT_ONCE))
                for level in part["level"].unique():
                    codes.setdefault(level, len(codes))
                words = part["key"].bin.reinterpret(dtype=pl.Array(pl.UInt64, 2)).to_numpy()
                yield part.select(
                    "charge",
                    key_high=words[:, 0],
                    key_low=words[:, 1],
                    row=pl.int_range(pl.len()) + first_row + first,
                    level=pl.col("level").replace_strict(codes, return_dtype=pl.UInt32),
                    rank=pl.col("source").cast(pl.Enum(_PREFERENCE)).to_physical(),
                )

    def _choose(self, records: pl.DataFrame, is_kept: Array) -> None:
        """Mark the rows to keep, and note each row's molecule by that molecule's first row."""
        key = ("key_high", "key_low")
        firsts = records.select(pl.col("row").min().over(key)).to_series()
        self.molecule_ids[records["row"].to_numpy()] = firsts.to_numpy()
        best = records.sort("rank", "row").unique([*key, "charge", "level"], keep="first")
        is_kept[best["row"].to_numpy()] = True

    def _number_molecules(self) -> int:
        """Replace first rows by ids. A first row is never later than the rows that name it."""
        ids = self.molecule_ids
        n_molecules = 0
        for first in range(0, len(ids), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            firsts = np.array(ids[part])
            is_first = firsts == first + np.arange(len(firsts))
            ids[part] = n_molecules + is_first.cumsum() - 1
            ids[part] = ids[firsts]
            n_molecules += int(is_first.sum())
        return n_molecules
