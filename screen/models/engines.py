"""What every engine offers, and running one over many molecules."""

from typing import Protocol

import numpy as np
import torch

from schemas.errors import InputError
from schemas.grid import BANDS, N_BINS
from schemas.job import Engine as EngineName
from schemas.model_card import MlpCard, PhysicsCard
from screen.models.devices import choose_device
from screen.models.expected_error import SIGNS
from screen.models.folder import Model
from screen.models.mlp import MlpEngine
from screen.spectra import Array, LineList, Prediction
from screen.structures.molecules import Molecules


class Engine(Protocol):
    molecules_per_batch: int

    def predict(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str
    ) -> Prediction: ...


def load_engine(model: Model, name: EngineName, device: str = "cpu") -> Engine:
    """The physics engine always runs on the CPU."""
    if name == "physics" and device == "cuda":
        raise InputError("device cuda: only the MLP runs on a GPU; use cpu or auto")
    card, chosen = model.engine_card(name), choose_device(device)
    if isinstance(card, MlpCard):
        engine = MlpEngine.from_arrays(card, model.arrays(name)).to(chosen)
        if chosen.type == "cuda":
            from screen.models.precision import probe_batch, try_precision

            try_precision(
                engine.network,
                probe_batch(engine.vocabulary, card.network).to(chosen),
                torch.float16,
            )
        return engine
    from screen.models.physics import PhysicsEngine

    assert isinstance(card, PhysicsCard)
    return PhysicsEngine.from_arrays(card, model.arrays(name))


def predict_all(
    engine: Engine, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str | Array
) -> Prediction:
    """One spectrum for each row, at one level or at each row's own. Molecules must ascend."""
    n_rows = len(charges)
    arrays = {
        "shares": np.empty((n_rows, N_BINS), np.float32),
        "totals": np.empty((n_rows, len(BANDS)), np.float32),
        "absolute": np.empty(n_rows, bool),
        "expected_error": np.empty(n_rows, np.float32),
        "signs": np.empty((n_rows, len(SIGNS)), np.float32),
    }
    lines: dict[int, LineList] = {}
    for first in range(0, len(molecules), engine.molecules_per_batch):
        end = first + engine.molecules_per_batch
        batch, rows = (
            molecules.between(first, end),
            np.arange(*np.searchsorted(molecule_of_row, [first, end])),
        )
        if isinstance(level, str):
            groups = {level: rows} if len(rows) else {}
        else:
            groups = {str(name): rows[level[rows] == name] for name in set(level[rows])}
        for name, own in groups.items():
            part = engine.predict(batch, molecule_of_row[own] - first, charges[own], name)
            # A slice copies several times faster than a list of rows.
            place = slice(own[0], own[-1] + 1) if len(groups) == 1 else own
            for field, values in arrays.items():
                values[place] = getattr(part, field)
            if part.lines:
                lines.update(zip(own, part.lines, strict=True))
    return Prediction(**arrays, lines=[lines[row] for row in range(n_rows)] if lines else None)
