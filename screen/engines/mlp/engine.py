"""The MLP engine: molecules in, spectra out."""

import numpy as np
import torch

from schemas.engines import MLP
from schemas.model_card import MlpCard
from screen.engines.engine import Answer, Engine
from screen.engines.expected_error import familiar_depth
from screen.engines.mlp.inputs import REFERENCE_ATOMS, Inputs
from screen.engines.mlp.network import Batch, Network
from screen.engines.mlp.overall import N_OVERALL_INPUTS
from screen.structures.molecules import Molecules
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array

# The first layer is nearly all of a model's size, and half precision does not move a spectrum.
_HALF_PRECISION = "fragments"


class MlpEngine(Engine):
    name = MLP
    # Small enough that a batch's activations stay in the processor's cache.
    molecules_per_batch = 256
    card: MlpCard
    network: Network

    def __init__(self, card: MlpCard, vocabulary: Vocabulary) -> None:
        """With random weights."""
        self.card = card
        self.vocabulary = vocabulary
        self.network = Network(card.network, len(vocabulary), N_OVERALL_INPUTS, len(card.levels))

    def to_arrays(self) -> dict[str, Array]:
        arrays = super().to_arrays()
        return arrays | {_HALF_PRECISION: arrays[_HALF_PRECISION].astype(np.float16)}

    def move_to(self, device: torch.device) -> None:
        """A GPU uses half precision, if that is measured to be harmless."""
        self.network.to(device)
        if device.type == "cuda":
            from screen.engines.mlp.precision import probe_batch, try_precision

            probe = probe_batch(self.vocabulary, self.card.network)
            try_precision(self.network, probe.to(device), torch.float16)

    def inputs(self, molecules: Molecules) -> Inputs:
        return Inputs.of(molecules, self.vocabulary, self.card.network)

    def answer(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level_index: int
    ) -> Answer:
        inputs = self.inputs(molecules)
        shares, totals, degeneracy = self.infer(inputs.batch(molecule_of_row, charges, level_index))
        n_atoms = (
            REFERENCE_ATOMS if self.card.network.counts_per_atom else molecules.skeletons.sizes
        )
        depths = familiar_depth(inputs.fragments, self.card.n_dft_fragments, n_atoms)
        return Answer(shares, totals, degeneracy, depths)

    def infer(self, batch: Batch) -> list[Array]:
        """The only step that may run on a GPU, or in another process."""
        output = self.network.predict(batch.to(self.network.trust.device))
        return [part.cpu().numpy() for part in output]
