"""Random PAHs in a range of sizes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from schemas.job import Job
from screen.pipeline.libraries.library import Library
from screen.structures.molecules import Molecules
from screen.structures.sampling import Sampler

_DRAWS_PER_BLOCK = (2048, 16384)
# Enough draws to meet every molecule of a small range, and to get past a large one's repeats.
_SPARE_DRAWS = 2_000_000
_DRAWS_PER_MOLECULE = 20


class Sampled(Library):
    """A recipe is a draw's number, so blocks never change which molecules come first."""

    max_candidates: int

    def __init__(self, job: Job) -> None:
        assert job.carbons is not None
        assert job.max_molecules is not None
        changes = (job.edge_nitrogen, job.inner_nitrogen, job.pentagons)
        self.sampler = Sampler(job.seed, job.carbons, *(bounds or (0, 0) for bounds in changes))
        self.max_candidates = _SPARE_DRAWS + _DRAWS_PER_MOLECULE * job.max_molecules
        self._block_size = int(np.clip(job.max_molecules, *_DRAWS_PER_BLOCK))

    def blocks(self) -> Iterator[range]:
        size = self._block_size
        return (range(first, first + size) for first in range(0, self.max_candidates, size))

    def candidates(self, block: range) -> tuple[pl.DataFrame, Molecules]:
        numbers = np.arange(block.start, block.stop)
        skeletons, drawn = self.sampler.draw(numbers)
        frame = pl.DataFrame({"recipe": numbers, "drawn": drawn})
        failure = pl.when(~pl.col("drawn")).then(pl.lit("no molecule of this size"))
        return frame.select("recipe", reason=failure), Molecules(skeletons)

    def molecules(self, recipes: pl.Series) -> Molecules:
        return Molecules(self.sampler.draw(recipes.to_numpy())[0])
