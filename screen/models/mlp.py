"""The MLP engine: molecules in, spectra out."""

import numpy as np
import torch

from schemas.errors import InputError
from schemas.limits import CHARGES
from schemas.model_card import MlpCard
from screen.features.overall import N_OVERALL_INPUTS
from screen.features.vocabulary import Vocabulary
from screen.kernels import Array
from screen.models.inputs import Inputs
from screen.models.network import Batch, Network
from screen.spectra import Prediction
from screen.structures.molecules import Molecules

# The first layer is nearly all of a model's size, and half precision does not move a spectrum.
_HALF_PRECISION = "fragments"


class MlpEngine:
    # Small enough that a batch's activations stay in the processor's cache.
    molecules_per_batch = 256

    def __init__(self, card: MlpCard, vocabulary: Vocabulary, network: Network) -> None:
        self.card, self.vocabulary, self.network = card, vocabulary, network
        self._absolute = np.array([q in card.domain and card.domain[q].absolute for q in CHARGES])

    @classmethod
    def untrained(cls, card: MlpCard, vocabulary: Vocabulary) -> "MlpEngine":
        network = Network(card.network, len(vocabulary), N_OVERALL_INPUTS, len(card.levels))
        return cls(card, vocabulary, network)

    @classmethod
    def from_arrays(cls, card: MlpCard, arrays: dict[str, Array]) -> "MlpEngine":
        engine = cls.untrained(card, Vocabulary(arrays["vocabulary"]))
        try:
            state = {name: torch.from_numpy(arrays[name]) for name in engine.network.state_dict()}
            engine.network.load_state_dict(state)
        except (KeyError, RuntimeError):
            raise InputError("the model's weights do not match its card") from None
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
        batch = self.inputs(molecules).batch(
            molecule_of_row, charges, self.card.levels.index(level)
        )
        shares, totals = self.infer(batch)
        absolute = self._absolute[charges - CHARGES[0]]
        return Prediction(
            shares,
            np.where(absolute[:, None], totals, 1),
            absolute,
            np.full(len(charges), np.nan, np.float32),
        )

    def infer(self, batch: Batch) -> tuple[Array, Array]:
        shares, totals = self.network.predict(batch.to(self.network.trust.device))
        return shares.cpu().numpy(), totals.cpu().numpy()
