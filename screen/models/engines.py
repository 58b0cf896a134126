"""What every engine offers, and loading one."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from schemas.job import Engine as EngineName
from screen.kernels import Array
from screen.models.devices import choose_device
from screen.models.folder import Model
from screen.models.mlp import MlpEngine
from screen.spectra import Prediction
from screen.structures.molecules import Molecules


class Engine(Protocol):
    molecules_per_batch: int

    def predict(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str
    ) -> Prediction: ...


def load_engine(model: Model, name: EngineName, device: str = "cpu") -> Engine:
    model.engine_card(name)
    assert model.card.mlp is not None
    return MlpEngine.from_arrays(model.card.mlp, model.arrays(name)).to(choose_device(device))


def predict_all(
    engine: Engine, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str
) -> Prediction:
    """One spectrum for each row. `molecule_of_row` must be ascending."""
    whole = Prediction.empty(len(charges))
    lines = []
    for first in range(0, len(molecules), engine.molecules_per_batch):
        end = first + engine.molecules_per_batch
        rows = slice(*np.searchsorted(molecule_of_row, [first, end]))
        batch = molecules.between(first, end)
        part = engine.predict(batch, molecule_of_row[rows] - first, charges[rows], level)
        for name in ("shares", "totals", "absolute", "expected_error"):
            getattr(whole, name)[rows] = getattr(part, name)
        lines += part.lines or []
    return replace(whole, lines=lines or None)
