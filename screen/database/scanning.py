"""Going through many stored spectra, a shard at a time, in threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from schemas.columns import ROW
from screen.database.spectra_store import SpectraStore, scaled_totals
from screen.support.allocation import count_cpus
from screen.support.arrays import Array

# Each thread holds a shard's spectra a few times over, so their number bounds the memory.
_MAX_THREADS = 4


def scan[Result](
    store: SpectraStore, rows: pl.DataFrame, work: Callable[[pl.DataFrame, Array, Array], Result]
) -> Iterator[Result]:
    """Call `work` with each shard's part of `rows`, its shares and its totals, in order.

    The shares are the stored integers, and the totals are scaled to make km/mol of them. `rows`
    must ascend in `spectrum_row`. Decompression and the kernels release the GIL.
    """
    if rows.is_empty():
        return
    numbers = rows[ROW].to_numpy()
    shard_starts = np.arange(0, numbers[-1] + 1, store.rows_per_shard)
    bounds = np.union1d(np.searchsorted(numbers, shard_starts), len(numbers))

    def run(first: int, end: int) -> Result:
        shares, totals = store.ascending(numbers[first:end])
        return work(rows[first:end], shares, scaled_totals(totals))

    n_threads = min(count_cpus(), _MAX_THREADS)
    firsts, ends = bounds[:-1].tolist(), bounds[1:].tolist()
    # The library's own threads would only compete with ours.
    with ThreadPoolExecutor(n_threads) as threads, threadpool_limits(1, "blas"):
        yield from threads.map(run, firsts, ends, buffersize=16 * n_threads)
