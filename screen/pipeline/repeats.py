"""Finding candidates that repeat an earlier one, in memory that does not grow with the library."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

from screen.pipeline.charge_sets import BITS
from screen.support.arrays import Array

_N_BUCKETS = 128
_KEYS_AT_ONCE = 250_000
_KEY = np.dtype(
    [
        ("key_high", "u8"),
        ("key_low", "u8"),
        ("candidate", "i8"),
        ("input_line", "i8"),
        ("charges", "u1"),
    ]
)
# `first` is the molecule's first candidate, and `charges` those that no earlier one had.
_REPEAT = np.dtype(
    [("candidate", "i8"), ("first", "i8"), ("duplicate_of_line", "i8"), ("charges", "u1")]
)


class _Buckets:
    """Records on disk, appended to numbered files."""

    def __init__(self, folder: Path, dtype: np.dtype) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self._folder = folder
        self._dtype = dtype

    def append(self, frame: pl.DataFrame, buckets: Array) -> None:
        records = np.empty(len(frame), self._dtype)
        order = np.argsort(buckets, kind="stable")
        for name in self._dtype.names or ():
            records[name] = frame[name].to_numpy()[order]
        numbers, starts = np.unique(buckets[order], return_index=True)
        for number, part in zip(numbers, np.split(records, starts[1:]), strict=False):
            with (self._folder / str(number)).open("ab") as file:
                file.write(part.tobytes())

    def read(self, *numbers: int) -> pl.DataFrame:
        paths = (self._folder / str(number) for number in numbers)
        data = b"".join(path.read_bytes() for path in paths if path.exists())
        return pl.DataFrame(np.frombuffer(data, self._dtype))


class Repeats:
    """Keys go to buckets by their hash, so that each bucket can be searched on its own."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._keys = _Buckets(scratch / "keys", _KEY)
        self._found = _Buckets(scratch / "repeats", _REPEAT)
        self._block_starts = [0]

    def add(self, facts: pl.DataFrame) -> None:
        """Take the next block's facts."""
        first = self._block_starts[-1]
        self._block_starts.append(first + len(facts))
        keys = facts.with_columns(
            candidate=pl.int_range(first, first + len(facts)),
            input_line=facts.get_column("input_line", default=0),
        ).filter(pl.col("charges") > 0)
        self._keys.append(keys, (keys["key_low"].to_numpy() % _N_BUCKETS).astype(np.uint8))

    def search(self) -> int:
        """Search all blocks so far, and return the number of repeats."""
        self._found = _Buckets(self._scratch / "repeats", _REPEAT)
        n_passes = min(self._block_starts[-1] // _KEYS_AT_ONCE + 1, _N_BUCKETS)
        n_repeats = 0
        for buckets in np.array_split(np.arange(_N_BUCKETS), n_passes):
            repeats = _repeats_among(self._keys.read(*buckets))
            blocks = (
                np.searchsorted(self._block_starts, repeats["candidate"].to_numpy(), "right") - 1
            )
            self._found.append(repeats, blocks)
            n_repeats += len(repeats)
        return n_repeats

    def in_block(self, index: int) -> pl.DataFrame:
        return self._found.read(index)


def _repeats_among(keys: pl.DataFrame) -> pl.DataFrame:
    """Rows of one key are in the order of their candidates."""
    key = ("key_high", "key_low")
    candidate = pl.col("candidate")

    def first_with(bit: int, column: str) -> pl.Expr:
        has_charge = pl.col("charges") & bit > 0
        return pl.when(has_charge).then(pl.when(has_charge).then(column).min().over(key))

    bits = BITS.tolist()
    return (
        keys.filter(pl.col("key_high").is_duplicated())
        .select(
            candidate,
            first=candidate.min().over(key),
            duplicate_of_line=pl.min_horizontal(first_with(bit, "input_line") for bit in bits),
            charges=pl.sum_horizontal(
                (first_with(bit, "candidate") == candidate) * bit for bit in bits
            ),
        )
        .filter(candidate != pl.col("first"))
    )
