"""All benzenoids up to a number of hexagons or of hydrogens, or of one formula."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from math import inf

import numpy as np
import polars as pl

from schemas.errors import InputError
from schemas.formula import Formula, fewest_hexagons, most_hexagons
from schemas.job import Job
from schemas.limits import MAX_ISOMERS
from screen.pipeline.libraries.library import Library, pack, unpack
from screen.structures import enumeration
from screen.structures.lattice import benzenoid_skeletons
from screen.structures.molecules import Molecules
from screen.structures.perimeters import RimBlock, enumerate_rims, rim_blocks, rough_count
from screen.support.allocation import count_cpus
from screen.support.arrays import Array

Block = enumeration.Block | RimBlock


class Enumerated(Library):
    may_repeat = False
    n_quick = 200_000

    def __init__(self, job: Job) -> None:
        self._job = job
        self.size_measure = "hexagons" if job.max_hexagons else "hydrogens"
        self.sizes = range(1, job.max_hexagons + 1) if job.max_hexagons else range(0)
        self._n_hexagons = None
        if job.max_hydrogens:
            self.sizes = range(6, job.max_hydrogens + 1)
        if job.formula:
            formula = Formula.parse(job.formula)
            self.sizes = range(formula.n_hydrogen, formula.n_hydrogen + 1)
            self._n_hexagons = formula.n_hexagons
            if rough_count(formula.n_hydrogen, self._n_hexagons) > MAX_ISOMERS:
                raise InputError(
                    f"{formula} has too many isomers to list, perhaps billions: draw some with "
                    f"--sample N --carbons {formula.n_carbon} --hydrogens {formula.n_hydrogen}"
                )

    def blocks(self) -> Iterator[Block]:
        if self._job.max_hexagons:
            every = enumeration.blocks(self._job.max_hexagons)
            yield from (block for block in every if self._can_pass(None, block.n_hexagons))
            return
        for size in self.sizes:
            if self._can_pass(size, self._n_hexagons):
                yield from rim_blocks(size, self._n_hexagons)

    def size_of(self, block: Block) -> tuple[str, int]:
        if self._job.formula:
            return "carbons", Formula.parse(self._job.formula).n_carbon
        return self.size_measure, _size(block)

    def candidates(self, block: Block) -> tuple[pl.DataFrame, None]:
        return pack(*_patches(block)).to_frame(), None

    def molecules(self, recipes: pl.Series) -> Molecules:
        return Molecules(benzenoid_skeletons(*unpack(recipes)))

    def _can_pass(self, n_hydrogens: int | None, n_hexagons: int | None) -> bool:
        """Whether any formula with these counts passes the filters. None stands for any count."""
        hydrogens = self._job.hydrogens or (0, inf)
        carbons = self._job.carbons or (0, inf)
        return any(
            hydrogens[0] <= each <= hydrogens[1]
            and carbons[0] <= each + 2 * rings - 2 <= carbons[1]
            for each in ([n_hydrogens] if n_hydrogens else range(6, 2 * (n_hexagons or 0) + 5))
            for rings in range(fewest_hexagons(each), most_hexagons(each) + 1)
            if n_hexagons in (None, rings)
        )


def _size(block: Block) -> int:
    return block.n_hydrogens if isinstance(block, RimBlock) else block.n_hexagons


def _patches(block: Block) -> tuple[Array, Array]:
    """Where each benzenoid's lattice cells start, and the cells."""
    if isinstance(block, RimBlock):
        return enumerate_rims(block)
    cells = enumeration.enumerate_block(block)
    return np.arange(len(cells) + 1) * block.n_hexagons, cells.ravel()


def count_benzenoids(job: Job) -> dict[int, int]:
    """How many benzenoids of each size pass the job's filters and limit."""
    counts = dict.fromkeys(Enumerated(job).sizes, 0)
    for block, passing in _passing(job, None):
        counts[_size(block)] += len(passing)
    return counts


def list_benzenoids(job: Job) -> Iterator[Array]:
    """Their SMILES, in arrays of bytes and in the order of the job's database."""
    return (smiles for _, smiles in _passing(job, lambda molecules: molecules.smiles))


def _passing(
    job: Job, describe: Callable[[Molecules], Array] | None
) -> Iterator[tuple[Block, Array]]:
    """The kernels release the GIL, so threads are all that this needs."""

    def work(block: Block) -> Array:
        starts, cells = _patches(block)
        if describe is None and not job.has_filters:
            return starts[:-1]
        molecules = Molecules(benzenoid_skeletons(starts, cells))
        return (describe(molecules) if describe else starts[:-1])[molecules.passes(job)]

    blocks = Enumerated(job).blocks()
    n_left = job.limit or np.iinfo(np.int64).max
    n_threads = count_cpus()
    with ThreadPoolExecutor(n_threads) as threads:
        while n_left > 0 and (wave := list(islice(blocks, 2 * n_threads))):
            for block, values in zip(wave, threads.map(work, wave), strict=True):
                yield block, values[: max(n_left, 0)]
                n_left -= len(values)
