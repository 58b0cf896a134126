"""Going through many stored spectra, a shard at a time, in threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np
import polars as pl

from schemas.columns import ROW
from screen.database.reader import Reader
from screen.database.spectra_store import intensity_of
from screen.spectra.cascade import emit_bins
from screen.support.allocation import count_cpus
from screen.support.arrays import Array

_Result = TypeVar("_Result")
# Each thread holds a shard's spectra a few times over, so their number bounds the memory.
_MAX_THREADS = 4


def scan(
    database: Reader, rows: pl.DataFrame, work: Callable[[pl.DataFrame, Array, Array], _Result]
) -> Iterator[_Result]:
    """Call `work` with each shard's part of `rows`, its uint16 shares and its totals, in order.

    `rows` must ascend in `spectrum_row`. Decompression and the kernels release the GIL.
    """
    numbers = rows[ROW].to_numpy()
    size = database.manifest.rows_per_shard
    store = database.store
    bounds = np.unique(np.searchsorted(numbers, np.arange(database.manifest.n_shards + 1) * size))

    def run(first: int, end: int) -> _Result:
        own = numbers[first:end]
        shares, totals = store.stored(slice(own[0], own[-1] + 1))
        if len(own) < len(shares):
            shares = shares[own - own[0]]
            totals = totals[own - own[0]]
        return work(rows[first:end], shares, totals)

    n_threads = min(count_cpus(), _MAX_THREADS)
    spans = zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
    with ThreadPoolExecutor(n_threads) as threads:
        while wave := list(islice(spans, 16 * n_threads)):
            yield from threads.map(run, *zip(*wave, strict=True))


def emission_of(rows: pl.DataFrame, shares: Array, totals: Array, energy_ev: float) -> Array:
    """The cascade of stored spectra. `rows` needs the columns ATOM_COUNTS."""
    n_heavy, n_hydrogen = (rows[name].to_numpy() for name in ("n_heavy", "n_hydrogen"))
    return emit_bins(intensity_of(shares, totals), n_heavy, n_hydrogen, energy_ev)
