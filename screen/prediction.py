"""Spectra for a list of SMILES, in this process."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from schemas.errors import InputError
from schemas.job import Engine as EngineName
from schemas.job import parse_charges
from screen.kernels import Array
from screen.models.domain import domain_problems
from screen.models.engines import Engine, load_engine, predict_all
from screen.models.folder import CARD_FILE, Model
from screen.spectra import Spectra
from screen.structures.checks import raise_first_problem, require_smiles, warn_of_charge_conflict
from screen.structures.molecules import Molecules


def predict(
    smiles: str | Iterable[str],
    charge: int | Iterable[int] | None = None,
    engine: EngineName = "mlp",
    level: str | None = None,
    model: str | Path | None = None,
    device: str = "cpu",
) -> Spectra:
    """Predict one absorption spectrum for each SMILES.

    `charge` is one for all or one for each. Without it, each molecule has its formal charge,
    which is 0 for most. A molecule that the model cannot know raises a ValueError.

    >>> predict(["c1ccc2ccccc2c1"], charge=1).intensity.shape
    (1, 320)
    """
    texts = [smiles] if isinstance(smiles, str) else list(smiles)
    if not all(isinstance(text, str) for text in texts):
        raise InputError("every SMILES must be text")
    chosen = Model(model)
    accepted = require_smiles(texts)
    charges = _charges(texts, accepted.formal_charges, charge)
    domain = chosen.engine_card(engine).domain
    raise_first_problem(texts, domain_problems(domain, accepted.molecules["groups"], charges))
    rows = np.arange(len(texts))
    return predict_rows(accepted.molecules, rows, charges, chosen, engine, level, device)


def predict_rows(
    molecules: Molecules,
    molecule_of_row: Array,
    charges: Array,
    model: Model,
    engine: EngineName,
    level: str | None,
    device: str = "cpu",
) -> Spectra:
    """Spectra of molecules that are known to be in the model's domain."""
    written = (model.folder / CARD_FILE).stat().st_mtime_ns
    loaded = _loaded_engine(model.folder, written, engine, device)
    result = predict_all(loaded, molecules, molecule_of_row, charges, model.level(engine, level))
    return Spectra(
        intensity=result.intensity,
        smiles=molecules.smiles.astype("T")[molecule_of_row],
        structure_key=molecules.structure_key.astype("T")[molecule_of_row],
        formula=molecules.formula.astype("T")[molecule_of_row],
        charge=charges,
        n_carbon=molecules["n_carbon"][molecule_of_row],
        n_hydrogen=molecules["n_hydrogen"][molecule_of_row],
        n_nitrogen=molecules["n_nitrogen"][molecule_of_row],
        n_oxygen=molecules["n_oxygen"][molecule_of_row],
        absolute=result.absolute,
        expected_error=result.expected_error,
        lines=result.lines,
    )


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
