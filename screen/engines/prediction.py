"""Spectra for a list of SMILES, in this process."""

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from schemas.engines import DEFAULT_ENGINE, EngineChoice, EngineName
from schemas.errors import InputError
from schemas.job import parse_charges
from screen.engines.engine import Engine
from screen.engines.loading import load_engine
from screen.engines.model import CARD_FILE, Model
from screen.engines.router import Router
from screen.spectra.spectra import Spectra
from screen.structures.checks import raise_first_problem, require_smiles, warn_of_charge_conflict
from screen.structures.molecules import Molecules
from screen.support.arrays import Array


def predict(
    smiles: str | Iterable[str],
    charge: int | Iterable[int] | None = None,
    engine: EngineChoice = DEFAULT_ENGINE,
    level: str | None = None,
    model: str | Path | None = None,
    device: str = "cpu",
) -> Spectra:
    """Predict one absorption spectrum for each SMILES.

    `charge` is one for all or one for each. Without it, each molecule has its formal charge,
    which is 0 for most. A molecule that the model cannot know raises a ValueError.

    `engine` is "physics", which gives every line; "mlp", which is faster and less exact; or "auto",
    which is physics wherever that applies. `level` is a level of theory that the model has
    learned, `model` a model folder, and `device` "cpu", "cuda" or "auto".

    >>> predict(["c1ccc2ccccc2c1"], charge=1).intensity.shape
    (1, 320)
    """
    texts = [smiles] if isinstance(smiles, str) else list(smiles)
    if not all(isinstance(text, str) for text in texts):
        raise InputError("every SMILES must be text")
    chosen = Model(model)
    accepted = require_smiles(texts)
    charges = _charges(texts, accepted.formal_charges, charge)
    raise_first_problem(
        texts, chosen.coverage(engine).problems(accepted.molecules["groups"], charges)
    )
    rows = np.arange(len(texts))
    return predict_rows(accepted.molecules, rows, charges, chosen, engine, level, device)


def predict_rows(
    molecules: Molecules,
    molecule_of_row: Array,
    charges: Array,
    model: Model,
    engine: EngineChoice,
    level: str | None,
    device: str = "cpu",
) -> Spectra:
    """Spectra of molecules that are known to be in the model's domain."""
    written = (model.folder / CARD_FILE).stat().st_mtime_ns
    load = partial(_loaded_engine, model.folder, written, device=device)
    router = Router(model.coverage(engine), load, in_bulk=False)
    return router.predict(molecules, molecule_of_row, charges, model.level(engine, level))


@lru_cache(maxsize=4)
def _loaded_engine(folder: Path, card_written: int, engine: EngineName, device: str) -> Engine:
    """`card_written` makes a retrained model a new entry."""
    return load_engine(Model(folder), engine, device)


def _charges(smiles: list[str], formal: Array, given: int | Iterable[int] | None) -> Array:
    if given is None:
        return formal
    values = np.array(list(given) if isinstance(given, Iterable) else [given] * len(smiles))
    if values.shape != formal.shape:
        raise InputError(f"give one charge, or one for each of the {len(smiles)} SMILES")
    if len(values):
        parse_charges(np.unique(values).tolist())
    charges = values.astype(np.int64)
    for index in np.flatnonzero((formal != 0) & (formal != charges))[:1]:
        warn_of_charge_conflict(smiles[index], formal[index], charges[index])
    return charges
