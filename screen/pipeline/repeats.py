"""Finding candidates that repeat an earlier one, in memory that does not grow with the library."""

from pathlib import Path

import numpy as np
import polars as pl

from screen.pipeline.buckets import Buckets, bucket_groups, bucket_of
from screen.pipeline.charge_sets import BITS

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


class Repeats:
    """Keys go to buckets by their hash, so that each bucket can be searched on its own."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._keys = Buckets(scratch / "keys", _KEY)
        self._found = Buckets(scratch / "repeats", _REPEAT)
        self._block_starts = [0]

    def add(self, facts: pl.DataFrame) -> None:
        """Take the next block's facts."""
        first = self._block_starts[-1]
        self._block_starts.append(first + len(facts))
        keys = facts.with_columns(
            candidate=pl.int_range(first, first + len(facts)),
            input_line=facts.get_column("input_line", default=0),
        ).filter(pl.col("charges") > 0)
        self._keys.append(keys, bucket_of(keys["key_low"]))

    def search(self) -> int:
        """Search all blocks so far, and return the number of repeats."""
        self._found = Buckets(self._scratch / "repeats", _REPEAT)
        n_repeats = 0
        for buckets in bucket_groups(self._block_starts[-1]):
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
