"""Batches of skeletons: heavy atoms, their hydrogen counts and single bonds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screen.support.arrays import Array
from screen.support.kernels import step

# An atom is one row of eight uint16. Columns 0 to 3 are its neighbours, numbered within the
# molecule, of which the first DEGREE are in use.
MAX_DEGREE = 4
DEGREE = 4
ELEMENT = 5
HYDROGENS = 6
RING_SYSTEM = 7
ATOM_WIDTH = 8
CARBON = 6
NITROGEN = 7
OXYGEN = 8


@dataclass(frozen=True)
class Skeletons:
    """Molecule `i` owns the rows `starts[i]:starts[i + 1]` of `atoms`.

    Only `canonicalise` makes these from raw graphs. Its atoms are in depth-first order, with
    ascending neighbours, and two neighbours share a RING_SYSTEM if their bond is in a ring.
    """

    starts: Array
    atoms: Array

    @classmethod
    def join(cls, parts: list[Skeletons]) -> Skeletons:
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(starts_of(sizes), np.concatenate([part.atoms for part in parts]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Array:
        """Heavy atoms in each molecule."""
        return np.diff(self.starts)

    @cached_property
    def max_size(self) -> int:
        return int(self.sizes.max(initial=1))

    def between(self, first: int, end: int) -> Skeletons:
        starts = self.starts[first : end + 1]
        return Skeletons(starts - starts[0], self.atoms[starts[0] : starts[-1]])

    def take(self, indices: Array) -> Skeletons:
        starts, positions = take_ranges(self.starts, indices)
        return Skeletons(starts, self.atoms.take(positions, axis=0))


def starts_of(sizes: Array) -> Array:
    """Offsets of consecutive ranges with these sizes, with the end of the last."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def take_ranges(starts: Array, indices: Array) -> tuple[Array, Array]:
    """Return the offsets of the chosen ranges laid end to end, and their items' old positions."""
    sizes = starts[indices + 1] - starts[indices]
    new_starts = starts_of(sizes)
    shifts = np.repeat(starts[indices] - new_starts[:-1], sizes)
    return new_starts, shifts + np.arange(new_starts[-1])


@step
def add_bond(atoms: Array, first: int, second: int) -> None:
    atoms[first, atoms[first, DEGREE]] = second
    atoms[second, atoms[second, DEGREE]] = first
    atoms[first, DEGREE] += 1
    atoms[second, DEGREE] += 1


@step
def ring_degree(atoms: Array, atom: int) -> int:
    """How many of the atom's bonds are in a ring."""
    count = 0
    for slot in range(atoms[atom, DEGREE]):
        count += atoms[atoms[atom, slot], RING_SYSTEM] == atoms[atom, RING_SYSTEM]
    return count


@step
def parent_of(atoms: Array, atom: int) -> int:
    """The atom from which depth-first order reached this one, or -1 at the start of a fragment."""
    parent = -1
    for slot in range(atoms[atom, DEGREE]):
        if atoms[atom, slot] < atom:
            parent = np.int64(atoms[atom, slot])  # type: ignore[assignment]
    return parent
