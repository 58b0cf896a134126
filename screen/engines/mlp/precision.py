"""Reduced precision, where it is measured to be harmless. Needs only NumPy, numba and torch."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from schemas.grid import BANDS
from schemas.limits import CHARGES
from screen.engines.mlp.inputs import Inputs
from screen.engines.mlp.network import Batch, Network
from screen.spectra.distance import emd
from screen.structures.molecules import Molecules
from screen.structures.sampling import Sampler
from screen.structures.vocabulary import Vocabulary

if TYPE_CHECKING:
    from schemas.model_card import NetworkSettings

MAX_ADDED_EMD = 0.1
_PROBE_MOLECULES = 512
_PROBE_CARBONS = (10, 150)


def probe_batch(
    vocabulary: Vocabulary, settings: "NetworkSettings", n_molecules: int = _PROBE_MOLECULES
) -> Batch:
    """Always the same molecules, so that every worker comes to the same choice."""
    molecules = Molecules(Sampler(0, _PROBE_CARBONS).draw(np.arange(n_molecules))[0])
    rows = np.repeat(np.arange(len(molecules)), len(CHARGES))
    charges = np.tile(CHARGES, len(molecules))
    return Inputs.of(molecules, vocabulary, settings).batch(rows, charges, 0)


def try_precision(network: Network, batch: Batch, precision: torch.dtype) -> float:
    """Switch to `precision` if it adds under MAX_ADDED_EMD in each band. Return what it adds."""
    network.precision = None
    exact = network.predict(batch).shares
    network.precision = precision
    reduced = network.predict(batch).shares
    added = max(float(emd(reduced[:, band], exact[:, band]).mean()) for band in BANDS)
    network.precision = precision if added < MAX_ADDED_EMD else None
    return added
