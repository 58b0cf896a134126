"""A second opinion on a query's hits, from the physics engine."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.errors import InputError
from schemas.model_card import UNKNOWN_LEVEL
from screen.models.domain import domain_problems
from screen.models.engines import load_engine, predict_all
from screen.models.folder import Model
from screen.pipeline.shard import spectrum_table
from screen.spectra import Prediction
from screen.structures.checks import require_smiles
from screen.structures.molecules import Molecules

# About ten minutes at 50 carbons. `run --engine physics` uses every core, and can resume.
MAX_ROWS = 100_000


@dataclass(frozen=True)
class Rescored:
    """The rows that the physics engine covers. `problems` says why it does not cover the others."""

    molecules: Molecules
    prediction: Prediction
    problems: dict[int, str]


def physics_of(rows: pl.DataFrame, model: Model) -> Rescored:
    """Each row is predicted at its own level."""
    if len(rows) > MAX_ROWS:
        raise InputError(f"the physics engine takes at most {MAX_ROWS:,} rows here: give a --limit")
    card = model.engine_card("physics")
    charges = rows["charge"].to_numpy().astype(np.int64)
    levels = rows["level"].fill_null(UNKNOWN_LEVEL).to_numpy()
    molecules = require_smiles(rows["smiles"].to_list(), only_pahs=False).molecules
    problems = {
        row: f"the model has not learned the level {level}"
        for row, level in enumerate(levels)
        if level not in card.levels
    }
    problems |= domain_problems(card.domain, molecules["groups"], charges)
    covered = np.delete(np.arange(len(rows)), list(problems))
    molecules = molecules.take(covered)
    engine = load_engine(model, "physics")
    rows_in_order = np.arange(len(covered))
    prediction = predict_all(engine, molecules, rows_in_order, charges[covered], levels[covered])
    return Rescored(molecules, prediction, problems)


def rescore(rows: pl.DataFrame, model: Model) -> pl.DataFrame:
    """`source` says which rows changed."""
    rescored = physics_of(rows, model)
    numbered = rows.with_row_index("position")
    covered = numbered.filter(~pl.col("position").is_in(list(rescored.problems)))
    if covered.is_empty():
        return rows
    new = spectrum_table(
        rescored.molecules,
        np.arange(len(covered)),
        covered["charge"].to_numpy(),
        rescored.prediction,
    )
    new = new.with_columns(covered["position"], source=pl.lit("physics"))
    return numbered.update(new, on="position", include_nulls=True).drop("position")
