"""A user's own file of molecules."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from screen.formats.molecules.reading import read_rows
from screen.formats.molecules.rows import Rows
from screen.pipeline.libraries.library import Library, pack_skeletons, unpack_skeletons
from screen.structures.checks import accept_smiles
from screen.structures.molecules import Molecules

_KEPT_CHARACTERS = 2000


class UserFile(Library):
    """The driver streams the file's text, and workers do the chemistry.

    A recipe is the canonical skeleton itself, so that RDKit reads each row only once.
    """

    has_rows = True
    n_quick = 8192

    def __init__(
        self,
        path: Path,
        smiles_column: str | None = None,
        charge_column: str | None = None,
        only_pahs: bool = True,
    ) -> None:
        self._path = path.absolute()
        self._smiles_column = smiles_column
        self._charge_column = charge_column
        self._only_pahs = only_pahs

    def blocks(self) -> Iterator[Rows]:
        return read_rows(self._path, self._smiles_column, self._charge_column)

    def candidates(self, block: Rows) -> tuple[pl.DataFrame, Molecules]:
        return read_candidates(block, self._only_pahs)

    def molecules(self, recipes: pl.Series) -> Molecules:
        return Molecules(unpack_skeletons(recipes))


def read_candidates(block: Rows, only_pahs: bool = True) -> tuple[pl.DataFrame, Molecules]:
    """As `Library.candidates` gives them."""
    frame = block.as_smiles()
    accepted = accept_smiles(frame["input"].fill_null("").to_list(), only_pahs)
    read = pl.DataFrame(
        {
            "index": accepted.positions.astype(np.uint32),
            "recipe": pack_skeletons(accepted.molecules.skeletons),
            "formal": accepted.formal_charges,
        }
    )
    problems = pl.Series([accepted.problems.get(row) for row in range(len(frame))], dtype=pl.String)
    stated = pl.col("stated_charge")
    formal = pl.col("formal").replace(0, None)
    conflict = pl.format(
        "the charge column says {}, which conflicts with the structure's formal charge of {}",
        stated,
        formal,
    )
    frame = (
        frame.with_row_index()
        .join(read, "index", "left", maintain_order="left")
        .with_columns(
            pl.col("input").str.head(_KEPT_CHARACTERS),
            pl.coalesce(stated, formal),
            pl.coalesce("reason", pl.lit(problems), pl.when(stated != formal).then(conflict)),
        )
        .drop("index", "formal")
    )
    usable = frame["reason"].is_null().to_numpy()[accepted.positions]
    return frame, accepted.molecules if usable.all() else accepted.molecules.take(
        np.flatnonzero(usable)
    )
