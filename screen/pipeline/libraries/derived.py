"""The derivatives of a user's parent molecules."""

from collections.abc import Iterator
from math import comb
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from schemas.derivatives import CHANGE_NAMES
from schemas.errors import InputError
from schemas.limits import MAX_DERIVATIVES, MAX_HEAVY_ATOMS
from screen.formats.molecules.reading import read_rows
from screen.formats.molecules.rows import Rows, text_frame
from screen.pipeline.libraries.library import Library, pack_skeletons, unpack_skeletons
from screen.pipeline.libraries.user_file import read_candidates
from screen.structures.checks import pah_problems, require_smiles
from screen.structures.derivatives import derive, options_of
from screen.structures.molecules import Molecules

_SETS_PER_BLOCK = 4096


class Share(NamedTuple):
    """One parent's row, and the numbers of some of its sets of `n_changes` changes."""

    parent: pl.DataFrame
    n_changes: int
    numbers: range


class Derived(Library):
    """A derivative keeps its parent's line and columns, so that every one is accounted for."""

    has_rows = True
    n_quick = 8192

    def __init__(
        self,
        parents: Path | list[str],
        groups: list[str],
        max_changes: int,
        smiles_column: str | None,
        charge_column: str | None,
    ) -> None:
        self._parents = parents.absolute() if isinstance(parents, Path) else parents
        self._groups = groups
        self._max_changes = max_changes
        self._columns = smiles_column, charge_column

    def blocks(self) -> Iterator[list[Share]]:
        block: list[Share] = []
        n_sets = 0
        for share in self._shares():
            block.append(share)
            # A parent costs about as much as this many sets.
            n_sets += len(share.numbers) + 16
            if n_sets >= _SETS_PER_BLOCK:
                yield block
                block = []
                n_sets = 0
        if block:
            yield block

    def _rows(self) -> Iterator[Rows]:
        if isinstance(self._parents, Path):
            return read_rows(self._parents, *self._columns)
        require_smiles(self._parents)
        lines = range(1, len(self._parents) + 1)
        frame = text_frame(lines, self._parents, [None] * len(lines), pl.DataFrame())
        return iter([Rows(frame, [], charge_columns=())])

    def _shares(self) -> Iterator[Share]:
        for rows in self._rows():
            for parent in read_candidates(rows)[0].iter_slices(1):
                is_usable = parent["reason"].item() is None
                n_options = self._count_options(parent) if is_usable else 0
                if not n_options:
                    reason = pl.coalesce("reason", pl.lit("has no site for these groups"))
                    yield Share(parent.with_columns(reason=reason), 0, range(0))
                for n_changes in range(1, self._max_changes + 1):
                    numbers = range(comb(n_options, n_changes))
                    for first in numbers[::_SETS_PER_BLOCK]:
                        yield Share(parent, n_changes, numbers[first : first + _SETS_PER_BLOCK])

    def _count_options(self, parent: pl.DataFrame) -> int:
        n_options = len(options_of(unpack_skeletons(parent["recipe"]), self._groups)[0])
        n_sets = sum(comb(n_options, size + 1) for size in range(self._max_changes))
        if n_sets > MAX_DERIVATIVES:
            raise InputError(
                f"parent {parent['input_line'].item()} can be changed in {n_sets:,} ways, and the "
                f"limit is {MAX_DERIVATIVES:,}: ask for fewer groups or substitutions"
            )
        return n_options

    def candidates(self, block: list[Share]) -> tuple[pl.DataFrame, Molecules]:
        frame = pl.concat(map(self._derivatives, block), how="diagonal")
        return frame, self.molecules(frame.filter(pl.col("reason").is_null())["recipe"])

    def _derivatives(self, share: Share) -> pl.DataFrame:
        if not share.n_changes:
            return share.parent.with_columns(parent="input", changes=pl.lit(None, pl.String))
        parent = self.molecules(share.parent["recipe"])
        numbers = np.array(share.numbers)
        derived = derive(parent.skeletons, self._groups, share.n_changes, numbers)
        molecules = Molecules(derived.skeletons)
        too_large = np.flatnonzero(derived.skeletons.sizes > MAX_HEAVY_ATOMS).tolist()
        problems = pah_problems(molecules) | dict.fromkeys(too_large, "too many heavy atoms")
        added = pl.Series(derived.added_charges)
        stated = pl.col("stated_charge")
        return share.parent[np.zeros(len(molecules), int)].with_columns(
            recipe=pack_skeletons(derived.skeletons),
            input=pl.Series(molecules.smiles.tolist(), dtype=pl.Binary).cast(pl.String),
            reason=pl.Series(map(problems.get, range(len(molecules))), dtype=pl.String),
            stated_charge=pl.when(added > 0).then(stated.fill_null(0) + added).otherwise(stated),
            parent=pl.lit(parent.smiles[0].decode()),
            changes=pl.Series(
                map(", ".join, np.array(CHANGE_NAMES)[derived.kinds]), dtype=pl.String
            ),
        )

    def molecules(self, recipes: pl.Series) -> Molecules:
        return Molecules(unpack_skeletons(recipes))
