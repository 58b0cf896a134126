"""Surveying as much of a library as a job needs, and giving its molecules their ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from schemas.errors import InputError
from screen.pipeline.context import Context
from screen.pipeline.repeats import Repeats
from screen.pipeline.survey import FACTS, Surveyed
from screen.support.arrays import Array
from screen.support.progress import Report

# Fewer draws than this say too little about how many molecules are left to find.
_TELLING_DRAWS = 200_000


@dataclass(frozen=True)
class NumberedBlock:
    """A block's candidates, up to the job's limit. Unusable ones have a negative id."""

    index: int
    facts: pl.DataFrame
    molecule_ids: Array
    is_first: Array
    # The charges that no earlier candidate brought, and the line that a duplicate repeats.
    charges: Array
    duplicate_of_line: Array


class Numbering:
    """The first occurrence wins, so the result does not depend on how far workers ran ahead."""

    def __init__(self, context: Context, scratch: Path) -> None:
        self._context = context
        self._ids_path = scratch / "ids"
        self._repeats = Repeats(scratch) if context.library.may_repeat else None
        self._n_blocks = self._n_candidates = self._n_usable = 0
        self.user_columns: dict[str, pl.DataType] = {}

    def gather(self, surveys: Iterator[Surveyed], report: Report) -> None:
        """Take surveys, in block order, until they hold enough distinct molecules."""
        wanted = self._context.job.max_molecules
        n_distinct = 0
        target = float(wanted or np.inf)
        while True:
            candidates_before = self._n_candidates
            distinct_before = n_distinct
            exhausted = self._take(surveys, target, report)
            n_distinct = self._n_usable - (self._repeats.search() if self._repeats else 0)
            if wanted is None or n_distinct >= wanted:
                return
            n_draws = self._n_candidates - candidates_before
            if exhausted or self._out_of_reach(
                n_draws, n_distinct - distinct_before, wanted - n_distinct
            ):
                break
            needed = 1.1 * (wanted - n_distinct) * self._n_usable / max(n_distinct, 1)
            # Each search reads every key again, so rounds must grow geometrically.
            target = self._n_usable + float(np.clip(needed, self._n_usable / 8, self._n_usable))
        if self._context.job.sample:
            raise InputError(
                f"found only {n_distinct:,} distinct molecules in "
                f"{self._n_candidates:,} draws: fewer "
                f"than {wanted:,} exist under these conditions, or the rest are too rare to draw. "
                "Ask for fewer, or widen the range of carbons"
            )

    def _take(self, surveys: Iterator[Surveyed], target: float, report: Report) -> bool:
        """Return whether the library ran out, or stopped giving anything usable."""
        for surveyed in surveys:
            if self._repeats:
                self._repeats.add(self._context.get(FACTS, self._n_blocks))
            self._n_blocks += 1
            self._n_candidates += surveyed.n_candidates
            self._n_usable += surveyed.n_usable
            self.user_columns |= surveyed.user_columns
            wanted = self._context.job.max_molecules
            report("structures", min(self._n_usable, wanted or self._n_usable), wanted)
            if self._n_usable >= target:
                return False
            if self._out_of_reach(
                self._n_candidates, self._n_usable, (wanted or 0) - self._n_usable
            ):
                break
        return True

    def _out_of_reach(self, n_draws: int, n_found: int, n_missing: int) -> bool:
        """New molecules only get rarer, so the last yield bounds what is still to come."""
        most = self._context.library.max_candidates
        if most is None or n_draws < _TELLING_DRAWS:
            return False
        return (n_found + 1) / n_draws * (most - self._n_candidates) < n_missing

    def blocks(self) -> Iterator[NumberedBlock]:
        limit = self._context.job.max_molecules or self._n_usable
        n_molecules = first_candidate = 0
        self._ids_path.write_bytes(b"")
        for index in range(self._n_blocks):
            facts = self._context.get(FACTS, index)
            charges = facts["charges"].to_numpy().copy()
            is_first = charges > 0
            duplicate_of_line = np.zeros(len(facts), np.int64)
            if self._repeats:
                repeats = self._repeats.in_block(index)
                again = repeats["candidate"].to_numpy() - first_candidate
                is_first[again] = False
                charges[again] = repeats["charges"]
                duplicate_of_line[again] = repeats["duplicate_of_line"]
            n_so_far = n_molecules + is_first.cumsum()
            ids = np.where(is_first, n_so_far - 1, -1)
            if self._repeats:
                ids[again] = self._ids_of(repeats["first"].to_numpy(), ids)
            is_cut = (
                self._context.job.max_molecules is not None
                and len(ids) > 0
                and n_so_far[-1] >= limit
            )
            end = int(np.searchsorted(n_so_far, limit)) + 1 if is_cut else len(facts)
            arrays = (ids, is_first, charges, duplicate_of_line)
            yield NumberedBlock(index, facts.head(end), *(array[:end] for array in arrays))
            if is_cut:
                return
            n_molecules += int(is_first.sum())
            first_candidate += len(facts)

    def cut_at(self) -> tuple[str, int] | None:
        """The size of the first molecule that the limit leaves out, or may leave out."""
        library = self._context.library
        limit = self._context.job.limit
        if limit is None or library.may_repeat or self._n_usable < limit:
            return None
        # The survey has ended with the block that reached the limit.
        first_cut = self._n_blocks - (self._n_usable > limit)
        block = next(islice(library.blocks(), first_cut, None), None)
        return None if block is None else library.size_of(block)

    def _ids_of(self, candidates: Array, block_ids: Array) -> Array:
        """Store this block's ids after those of earlier blocks, and look candidates up there."""
        with self._ids_path.open("ab") as file:
            file.write(block_ids.tobytes())
        return (
            np.memmap(self._ids_path, np.int64, "r")[candidates] if len(candidates) else candidates
        )
