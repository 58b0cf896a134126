"""The physics engine: every mode of each molecule, from the vibrational model."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from schemas.model_card import PhysicsCard
from screen.features.ecfp import ecfp_counts
from screen.features.vocabulary import Vocabulary
from screen.models.expected_error import degeneracy, familiar_depth, warning_signs
from screen.models.shared import finish_prediction, load_weights
from screen.spectra import Array, LineList, Prediction, bin_lines, split_bands
from screen.structures.molecules import Molecules
from screen.vibrations.network import VibrationalNetwork
from screen.vibrations.species import Body, Species

_THREAD_POOLS = ThreadpoolController()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """On matrices this small, NumPy's and torch's thread pools only wait for each other."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(n_threads)


class PhysicsEngine:
    molecules_per_batch = 8

    def __init__(self, card: PhysicsCard, familiar: Vocabulary) -> None:
        """`familiar` holds the training rows' fragments. Only `expected_error` uses them."""
        self.card, self.familiar = card, familiar
        self.network = VibrationalNetwork(len(card.levels))

    @classmethod
    def from_arrays(cls, card: PhysicsCard, arrays: dict[str, Array]) -> "PhysicsEngine":
        engine = cls(card, Vocabulary(arrays["vocabulary"]))
        load_weights(engine.network, arrays)
        return engine

    def to_arrays(self) -> dict[str, Array]:
        state = {name: value.numpy() for name, value in self.network.state_dict().items()}
        return state | {"vocabulary": self.familiar.identifiers}

    def predict(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str
    ) -> Prediction:
        skeletons, unpaired = molecules.skeletons, molecules.n_unpaired(molecule_of_row, charges)
        with one_thread(), torch.inference_mode():
            bodies = {
                index: Body(skeletons.between(index, index + 1)) for index in set(molecule_of_row)
            }
            states = zip(molecule_of_row, charges.tolist(), unpaired.tolist(), strict=True)
            batch = [
                Species.of(bodies[index], charge, n_unpaired)
                for index, charge, n_unpaired in states
            ]
            results = self.network(batch, [self.card.levels.index(level)] * len(batch))
        lines = [
            _ascending(result.wavenumbers.numpy(), result.intensities.numpy()) for result in results
        ]
        shares, totals = split_bands(np.array([bin_lines(*own) for own in lines]))
        depths = familiar_depth(
            self.familiar.encode(ecfp_counts(skeletons)), len(self.familiar), skeletons.sizes
        )
        degeneracies = np.array([degeneracy(species.gap) for species in batch])
        signs = warning_signs(
            molecules, molecule_of_row, charges, shares, totals, degeneracies, depths
        )
        return finish_prediction(self.card, charges, shares, totals, signs, lines)


def _ascending(wavenumbers: Array, intensities: Array) -> LineList:
    order = np.argsort(wavenumbers)
    return wavenumbers[order], intensities[order]
