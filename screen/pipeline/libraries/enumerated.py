"""All benzenoids up to a number of hexagons."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from math import ceil, sqrt

import numpy as np
import polars as pl

from schemas.job import Filters, Job
from screen.pipeline.libraries.library import Library, pack, unpack
from screen.structures import enumeration
from screen.structures.lattice import benzenoid_skeletons
from screen.structures.molecules import Molecules
from screen.support.allocation import count_cpus
from screen.support.arrays import Array


class Enumerated(Library):
    may_repeat = False

    def __init__(self, max_hexagons: int, filters: Filters) -> None:
        self._max_hexagons = max_hexagons
        self._filters = filters

    def blocks(self) -> Iterator[enumeration.Block]:
        return (b for b in enumeration.blocks(self._max_hexagons) if self._can_pass(b.n_hexagons))

    def candidates(self, block: enumeration.Block) -> tuple[pl.DataFrame, None]:
        cells = enumeration.enumerate_block(block)
        return pack(np.arange(len(cells) + 1), cells).to_frame(), None

    def molecules(self, recipes: pl.Series) -> Molecules:
        return Molecules(benzenoid_skeletons(*unpack(recipes)))

    def _can_pass(self, n_hexagons: int) -> bool:
        """Harary and Harborth's bounds on a benzenoid's atoms rule out whole sizes."""
        rim = ceil(sqrt(12 * n_hexagons - 3))
        possible = (
            (self._filters.carbons, 2 * n_hexagons + 1 + rim, 4 * n_hexagons + 2),
            (self._filters.hydrogens, 3 + rim, 2 * n_hexagons + 4),
        )
        return all(
            not wanted or (wanted[0] <= most and least <= wanted[1])
            for wanted, least, most in possible
        )


def count_benzenoids(job: Job) -> dict[int, int]:
    """How many benzenoids of each number of hexagons pass the job's filters and limit."""
    counts = dict.fromkeys(range(1, (job.max_hexagons or 0) + 1), 0)
    for block, passing in _passing(job, None):
        counts[block.n_hexagons] += len(passing)
    return counts


def list_benzenoids(job: Job) -> Iterator[Array]:
    """Their SMILES, in arrays of bytes and in the order of the job's database."""
    return (smiles for _, smiles in _passing(job, lambda molecules: molecules.smiles))


def _passing(
    job: Job, describe: Callable[[Molecules], Array] | None
) -> Iterator[tuple[enumeration.Block, Array]]:
    """The kernels release the GIL, so threads are all that this needs."""

    def work(block: enumeration.Block) -> Array:
        cells = enumeration.enumerate_block(block)
        if describe is None and not job.has_filters:
            return cells
        molecules = Molecules(
            benzenoid_skeletons(np.arange(len(cells) + 1) * block.n_hexagons, cells.ravel())
        )
        return (describe(molecules) if describe else cells)[molecules.passes(job)]

    blocks = Enumerated(job.max_hexagons or 0, job).blocks()
    n_left = job.limit or np.iinfo(np.int64).max
    n_threads = count_cpus()
    with ThreadPoolExecutor(n_threads) as threads:
        while n_left > 0 and (wave := list(islice(blocks, 2 * n_threads))):
            for block, values in zip(wave, threads.map(work, wave), strict=True):
                yield block, values[: max(n_left, 0)]
                n_left -= len(values)
