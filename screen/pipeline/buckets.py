"""Records on disk, in buckets that are each small enough to be searched in memory."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

from screen.support.arrays import Array

N_BUCKETS = 128
_KEYS_AT_ONCE = 250_000


def bucket_of(keys: pl.Series) -> Array:
    return (keys.to_numpy() % N_BUCKETS).astype(np.uint8)


def bucket_groups(n_keys: int) -> list[Array]:
    """The buckets to read in each pass over so many keys."""
    return np.array_split(np.arange(N_BUCKETS), min(n_keys // _KEYS_AT_ONCE + 1, N_BUCKETS))


class Buckets:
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
