"""Molecules as the network reads them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch

from schemas.limits import CHARGES
from screen.engines.mlp.network import Batch
from screen.engines.mlp.overall import overall_inputs
from screen.structures.ecfp import Counts, ecfp_counts
from screen.structures.molecules import Molecules
from screen.structures.skeletons import starts_of, take_ranges
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array

if TYPE_CHECKING:
    from schemas.model_card import NetworkSettings

# Counts per atom are given for this many atoms, which keeps them near the plain counts.
REFERENCE_ATOMS = 16


@dataclass(frozen=True)
class Inputs:
    fragments: Counts
    overall: Array
    n_atoms_and_hydrogens: Array

    @classmethod
    def of(
        cls, molecules: Molecules, vocabulary: Vocabulary, settings: "NetworkSettings"
    ) -> "Inputs":
        fragments = vocabulary.encode(ecfp_counts(molecules.skeletons, settings.radius))
        n_atoms = molecules.skeletons.sizes
        if settings.counts_per_atom:
            scale = (REFERENCE_ATOMS / n_atoms).astype(np.float32)
            fragments.counts[:] *= np.repeat(scale, np.diff(fragments.starts))
        return cls(fragments, overall_inputs(molecules), molecules.n_atoms_and_hydrogens)

    @classmethod
    def join(cls, parts: list["Inputs"]) -> "Inputs":
        fragments = Counts(
            starts_of(np.concatenate([np.diff(part.fragments.starts) for part in parts])),
            np.concatenate([part.fragments.features for part in parts]),
            np.concatenate([part.fragments.counts for part in parts]),
        )
        return cls(
            fragments,
            np.concatenate([part.overall for part in parts]),
            np.concatenate([part.n_atoms_and_hydrogens for part in parts]),
        )

    def take(self, indices: Array) -> "Inputs":
        starts, entries = take_ranges(self.fragments.starts, indices)
        fragments = Counts(starts, self.fragments.features[entries], self.fragments.counts[entries])
        return Inputs(fragments, self.overall[indices], self.n_atoms_and_hydrogens[indices])

    def batch(self, molecule_of_row: Array, charges: Array, level_index: Array | int) -> Batch:
        rows = (molecule_of_row, charges - CHARGES[0], np.broadcast_to(level_index, len(charges)))
        arrays = (*self.fragments, self.overall, self.n_atoms_and_hydrogens)
        return Batch(
            *map(torch.from_numpy, arrays),
            *(torch.from_numpy(np.array(index, np.int64)) for index in rows),
        )
