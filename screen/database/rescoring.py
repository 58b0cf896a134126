"""A second opinion on a query's hits, from the physics engine."""

from pathlib import Path

import numpy as np
import polars as pl

from schemas.errors import InputError
from screen.models.domain import domain_problems
from screen.models.engines import load_engine, predict_all
from screen.models.folder import Model
from screen.pipeline.shard import spectrum_table
from screen.spectra import Prediction
from screen.structures.checks import require_smiles
from screen.structures.molecules import Molecules

# About ten minutes at 50 carbons. `run --engine physics` uses every core, and can resume.
MAX_ROWS = 100_000


def physics_of(
    rows: pl.DataFrame, folder: str | Path | None
) -> tuple[Molecules, Prediction, str, dict[int, str]]:
    """The covered rows' molecules, spectra and level, and why each other row is not covered."""
    if len(rows) > MAX_ROWS:
        raise InputError(f"the physics engine takes at most {MAX_ROWS:,} rows here: give a --limit")
    model, charges = Model(folder), rows["charge"].to_numpy().astype(np.int64)
    molecules = require_smiles(rows["smiles"].to_list(), only_pahs=False).molecules
    problems = domain_problems(model.engine_card("physics").domain, molecules["groups"], charges)
    covered = np.delete(np.arange(len(rows)), list(problems))
    molecules, level = molecules.take(covered), model.level("physics", None)
    engine = load_engine(model, "physics")
    return (
        molecules,
        predict_all(engine, molecules, np.arange(len(covered)), charges[covered], level),
        level,
        problems,
    )


def rescore(rows: pl.DataFrame, model: str | Path | None) -> pl.DataFrame:
    """`source` says which rows changed."""
    molecules, prediction, level, problems = physics_of(rows, model)
    covered = rows.with_row_index("position").filter(~pl.col("position").is_in(list(problems)))
    new = spectrum_table(
        molecules, np.arange(len(covered)), covered["charge"].to_numpy(), prediction
    )
    new = new.with_columns(covered["position"], source=pl.lit("physics"), level=pl.lit(level))
    return (
        rows.with_row_index("position")
        .update(new, on="position", include_nulls=True)
        .drop("position")
    )
