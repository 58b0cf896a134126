"""A batch of skeletons with its descriptors, each computed when it is first needed."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from schemas.formula import Formula
from screen.structures.bonding import Bonding, find_bonding, unpaired_electrons
from screen.structures.canonical import structure_keys
from screen.structures.groups import GROUP_BIT
from screen.structures.perron import perron_roots
from screen.structures.skeletons import Skeletons
from screen.structures.smiles_writer import write_smiles
from screen.structures.stability import isomer_energies
from screen.structures.symmetry import point_groups
from screen.structures.topology import count_topology
from screen.support.arrays import Array

if TYPE_CHECKING:
    from schemas.job import Filters


class Molecules:
    """`molecules["n_carbon"]` is a column with one entry a molecule. Text columns are bytes."""

    def __init__(self, skeletons: Skeletons) -> None:
        self.skeletons = skeletons

    def __len__(self) -> int:
        return len(self.skeletons)

    def __getitem__(self, column: str) -> Array:
        derived = hasattr(Molecules, column)
        return getattr(self, column) if derived else self._topology[column]

    def take(self, indices: Array) -> "Molecules":
        return Molecules(self.skeletons.take(indices))

    def between(self, first: int, end: int) -> "Molecules":
        """A slice of the batch. It reads its columns from this one, so none is computed twice."""
        return _Slice(self, slice(first, end))

    @cached_property
    def bonding(self) -> Bonding:
        return find_bonding(self.skeletons)

    @cached_property
    def _topology(self) -> dict[str, Array]:
        return count_topology(self.skeletons, self.bonding)

    @cached_property
    def structure_key(self) -> Array:
        return structure_keys(self.skeletons)

    @cached_property
    def smiles(self) -> Array:
        return write_smiles(self.skeletons, self.bonding)

    @cached_property
    def perron_root(self) -> Array:
        return perron_roots(self.skeletons)

    @cached_property
    def formula(self) -> Array:
        counts = np.stack([self[column] for column in Formula._fields], axis=1)
        packed = counts.astype(np.uint16).view(np.uint64)[:, 0]
        _, examples, kinds = np.unique(packed, True, True)
        return np.array([str(Formula(*counts[example])) for example in examples], "S")[kinds]

    @cached_property
    def isomer_energy(self) -> Array:
        return isomer_energies(self.skeletons, self.bonding, self._topology)

    @cached_property
    def point_group(self) -> Array:
        return point_groups(self.skeletons, self["groups"])

    @property
    def pericondensed(self) -> Array:
        return self["n_inner_atoms"] > 0

    @property
    def kekulean(self) -> Array:
        return self["n_radicals"] == 0

    @property
    def planar(self) -> Array:
        is_curved = self["groups"] & GROUP_BIT["bowl or saddle"] > 0
        return (self["n_coves"] + self["n_fjords"] == 0) & ~is_curved

    @property
    def n_atoms_and_hydrogens(self) -> Array:
        """What the two bands' totals scale with. Neither is ever zero."""
        counts = [self.skeletons.sizes, np.maximum(self["n_hydrogen"], 1)]
        return np.stack(counts, axis=1, dtype=np.float32)

    def n_unpaired(self, indices: Array, charges: Array) -> Array:
        """Unpaired electrons of the molecules at `indices`, each in its charge."""
        return unpaired_electrons(self["n_radicals"][indices], charges)

    def passes(self, filters: "Filters") -> Array:
        passing = np.ones(len(self), bool)
        for column, bounds in (("n_carbon", filters.carbons), ("n_hydrogen", filters.hydrogens)):
            if bounds is not None:
                passing &= (bounds[0] <= self[column]) & (self[column] <= bounds[1])
        peri = None if filters.condensation is None else filters.condensation == "peri"
        wishes = {"pericondensed": peri, "kekulean": filters.kekulean, "planar": filters.planar}
        for column, wanted in wishes.items():
            if wanted is not None:
                passing &= self[column] == wanted
        return passing


class _Slice(Molecules):
    def __init__(self, whole: Molecules, part: slice) -> None:
        super().__init__(whole.skeletons.between(part.start, part.stop))
        self._whole = whole
        self._part = part

    def __getitem__(self, column: str) -> Array:
        return self._whole[column][self._part]
