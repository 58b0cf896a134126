"""What the pipeline needs from a source of molecules."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from screen.spectra.spectra import Spectra
from screen.structures.molecules import Molecules
from screen.structures.skeletons import ATOM_WIDTH, Skeletons
from screen.support.arrays import Array


class Library(ABC):
    """Candidates in a fixed order, cut into blocks that any worker can make on its own.

    A candidate's `recipe` is whatever rebuilds its skeleton quickly. Libraries are sent to
    the workers, so they hold little; the driver alone calls `blocks`.
    """

    # Whether two candidates can be one molecule.
    may_repeat = True
    # Whether candidates are a user's rows, each of which must be accounted for.
    has_rows = False
    # An upper bound on the candidates, where more can be drawn than a job needs.
    max_candidates: int | None = None
    # So many candidates are surveyed in about the time that asking a cluster would add.
    n_quick = 32_768

    @abstractmethod
    def blocks(self) -> Iterator[Any]:
        """Small descriptions of the blocks, in order."""

    @abstractmethod
    def candidates(self, block: Any) -> tuple[pl.DataFrame, Molecules | None]:
        """A frame with `recipe`, and the molecules of its usable rows if they were built anyway.

        A user's rows add `input_line`, `input`, `stated_charge`, `reason` (null where the row
        is usable) and their own columns.
        """

    @abstractmethod
    def molecules(self, recipes: pl.Series) -> Molecules: ...

    def size_of(self, block: Any) -> tuple[str, int] | None:
        """Where every molecule of each size is listed in turn: the measure, and the size."""
        return None

    def stored_spectra(self, candidates: pl.DataFrame, molecules: Molecules) -> Spectra:
        """The spectra that candidates bring with them."""
        raise TypeError(f"{type(self).__name__} has no spectra of its own")


def pack(starts: Array, values: Array) -> pl.Series:
    """Ranges of an array's rows, as a column of recipes."""
    offsets = starts.astype(np.int64) * (values.itemsize * int(np.prod(values.shape[1:])))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values.tobytes())]
    return pl.Series("recipe", pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers))


def unpack(recipes: pl.Series, width: int = 1) -> tuple[Array, Array]:
    """The inverse of `pack`, for rows of `width` uint16."""
    starts = np.append(0, recipes.bin.size().to_numpy().cumsum(dtype=np.int64)) // (2 * width)
    return starts, np.frombuffer(bytearray().join(recipes.to_list()), np.uint16)


def pack_skeletons(skeletons: Skeletons) -> pl.Series:
    return pack(skeletons.starts, skeletons.atoms)


def unpack_skeletons(recipes: pl.Series) -> Skeletons:
    starts, atoms = unpack(recipes, ATOM_WIDTH)
    return Skeletons(starts, atoms.reshape(-1, ATOM_WIDTH))
