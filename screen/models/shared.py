"""Steps that both engines take."""

import numpy as np
import torch

from schemas.errors import InputError
from schemas.limits import CHARGES
from schemas.model_card import EngineCard
from screen.models.expected_error import estimate
from screen.spectra import Array, LineList, Prediction


def load_weights(network: torch.nn.Module, arrays: dict[str, Array]) -> None:
    try:
        network.load_state_dict(
            {name: torch.from_numpy(arrays[name]) for name in network.state_dict()}
        )
    except (KeyError, RuntimeError):
        raise InputError("the model's weights do not match its card") from None


def copy_weights(source: torch.nn.Module, target: torch.nn.Module) -> None:
    """Into a network with more fragments or levels. Those come last, and start with no effect."""
    weights = target.state_dict()
    for name, value in source.state_dict().items():
        weights[name].zero_()[: len(value)] = value


def finish_prediction(
    card: EngineCard,
    charges: Array,
    shares: Array,
    totals: Array,
    signs: Array,
    lines: list[LineList] | None = None,
) -> Prediction:
    """Add the error estimate, and withhold totals that no training data has fixed."""
    by_charge = np.array([q in card.domain and card.domain[q].absolute for q in CHARGES])
    absolute = by_charge[charges - CHARGES[0]]
    totals = np.where(absolute[:, None], totals, 1)
    return Prediction(shares, totals, absolute, estimate(signs, card.error_weights), lines, signs)
