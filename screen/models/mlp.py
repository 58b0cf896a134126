"""The MLP engine: molecules in, spectra out."""

import numpy as np
import torch

from schemas.model_card import MlpCard
from screen.features.overall import N_OVERALL_INPUTS
from screen.features.vocabulary import Vocabulary
from screen.kernels import Array
from screen.models.expected_error import familiar_depth, warning_signs
from screen.models.inputs import REFERENCE_ATOMS, Inputs
from screen.models.network import Batch, Network
from screen.models.shared import finish_prediction, load_weights
from screen.spectra import Prediction
from screen.structures.molecules import Molecules

# The first layer is nearly all of a model's size, and half precision does not move a spectrum.
_HALF_PRECISION = "fragments"


class MlpEngine:
    # Small enough that a batch's activations stay in the processor's cache.
    molecules_per_batch = 256

    def __init__(self, card: MlpCard, vocabulary: Vocabulary, network: Network) -> None:
        self.card, self.vocabulary, self.network = card, vocabulary, network

    @classmethod
    def untrained(cls, card: MlpCard, vocabulary: Vocabulary) -> "MlpEngine":
        network = Network(card.network, len(vocabulary), N_OVERALL_INPUTS, len(card.levels))
        return cls(card, vocabulary, network)

    @classmethod
    def from_arrays(cls, card: MlpCard, arrays: dict[str, Array]) -> "MlpEngine":
        engine = cls.untrained(card, Vocabulary(arrays["vocabulary"]))
        load_weights(engine.network, arrays)
        return engine

    def to_arrays(self) -> dict[str, Array]:
        state = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        state[_HALF_PRECISION] = state[_HALF_PRECISION].astype(np.float16)
        return state | {"vocabulary": self.vocabulary.identifiers}

    def to(self, device: torch.device) -> "MlpEngine":
        self.network.to(device)
        return self

    def inputs(self, molecules: Molecules) -> Inputs:
        return Inputs.of(molecules, self.vocabulary, self.card.network)

    def predict(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str
    ) -> Prediction:
        inputs, card = self.inputs(molecules), self.card
        shares, totals, degeneracy = self.infer(
            inputs.batch(molecule_of_row, charges, card.levels.index(level))
        )
        n_atoms = REFERENCE_ATOMS if card.network.counts_per_atom else molecules.skeletons.sizes
        depths = familiar_depth(inputs.fragments, card.n_dft_fragments, n_atoms)
        signs = warning_signs(
            molecules, molecule_of_row, charges, shares, totals, degeneracy, depths
        )
        return finish_prediction(card, charges, shares, totals, signs)

    def infer(self, batch: Batch) -> list[Array]:
        return [
            part.cpu().numpy() for part in self.network.predict(batch.to(self.network.trust.device))
        ]
