"""The physics engine: every mode of each molecule, from the vibrational model."""

import numpy as np
import torch

from schemas.engines import PHYSICS
from schemas.model_card import PhysicsCard
from screen.engines.devices import one_thread
from screen.engines.engine import Answer, Engine
from screen.engines.expected_error import degeneracy, familiar_depth
from screen.engines.physics.network import VibrationalNetwork
from screen.engines.physics.species import Body, Species
from screen.spectra.binning import LineList, bin_lines, split_bands
from screen.structures.ecfp import ecfp_counts
from screen.structures.molecules import Molecules
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array


class PhysicsEngine(Engine):
    name = PHYSICS
    molecules_per_batch = 8
    card: PhysicsCard
    network: VibrationalNetwork

    def __init__(self, card: PhysicsCard, vocabulary: Vocabulary) -> None:
        """With the weights that training starts from. Only `expected_error` uses `vocabulary`."""
        self.card = card
        self.vocabulary = vocabulary
        self.network = VibrationalNetwork(len(card.levels))

    def answer(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level_index: int
    ) -> Answer:
        skeletons = molecules.skeletons
        unpaired = molecules.n_unpaired(molecule_of_row, charges)
        with one_thread(), torch.inference_mode():
            bodies = {
                index: Body(skeletons.between(index, index + 1)) for index in set(molecule_of_row)
            }
            states = zip(molecule_of_row, charges.tolist(), unpaired.tolist(), strict=True)
            batch = [
                Species.of(bodies[index], charge, n_unpaired)
                for index, charge, n_unpaired in states
            ]
            results = self.network(batch, [level_index] * len(batch))
        lines = [
            _ascending(result.wavenumbers.numpy(), result.intensities.numpy()) for result in results
        ]
        shares, totals = split_bands(np.array([bin_lines(*own) for own in lines]))
        fragments = self.vocabulary.encode(ecfp_counts(skeletons))
        depths = familiar_depth(fragments, len(self.vocabulary), skeletons.sizes)
        degeneracies = np.array([degeneracy(species.gap) for species in batch])
        return Answer(shares, totals, degeneracies, depths, lines)


def _ascending(wavenumbers: Array, intensities: Array) -> LineList:
    order = np.argsort(wavenumbers)
    return wavenumbers[order], intensities[order]
