"""A second opinion on a query's hits, from the physics engine."""

import numpy as np
import polars as pl

from schemas.columns import EMITTER_COLUMNS
from schemas.engines import PHYSICS
from schemas.errors import InputError
from schemas.model_card import UNKNOWN_LEVEL
from screen.database.measuring import measure
from screen.database.sql.windows import windows_in
from screen.engines.loading import load_engine
from screen.engines.model import Model
from screen.pipeline.shard import spectrum_table
from screen.spectra.fields import DEFAULT_FIELD, Field
from screen.spectra.spectra import Spectra
from screen.structures.checks import require_smiles

# About two minutes at 50 carbons. `run --engine physics` uses every core, and can resume.
MAX_ROWS = 100_000


def physics_of(rows: pl.DataFrame, model: Model) -> tuple[Spectra, dict[int, str]]:
    """The rows that the engine covers, each at its own level, and why it leaves out the others."""
    if len(rows) > MAX_ROWS:
        raise InputError(f"the physics engine takes at most {MAX_ROWS:,} rows here: give a --limit")
    card = model.engine_card(PHYSICS)
    charges = rows["charge"].to_numpy().astype(np.int64)
    levels = rows["level"].fill_null(UNKNOWN_LEVEL).to_numpy()
    molecules = require_smiles(rows["smiles"].to_list(), only_pahs=False).molecules
    problems = {
        row: f"the model has not learned the level {level}"
        for row, level in enumerate(levels)
        if level not in card.levels
    }
    problems |= model.coverage(PHYSICS).problems(molecules["groups"], charges)
    covered = np.delete(np.arange(len(rows)), list(problems))
    engine = load_engine(model, PHYSICS)
    in_order = np.arange(len(covered))
    spectra = engine.predict(molecules.take(covered), in_order, charges[covered], levels[covered])
    return spectra, problems


def rescore(rows: pl.DataFrame, model: Model, field: Field | None = None) -> pl.DataFrame:
    """`source` says which rows changed. Columns that are windows are measured again."""
    spectra, problems = physics_of(rows, model)
    numbered = rows.with_row_index("position")
    covered = numbered.filter(~pl.col("position").is_in(list(problems)))
    if covered.is_empty():
        return rows
    new = spectrum_table(spectra).with_columns(covered["position"])
    if windows := windows_in(rows.columns, bands_too=field is not None):
        facts = new.select("absolute", *EMITTER_COLUMNS)
        lines = spectra.line_tables()
        new = new.with_columns(
            measure(windows, facts, spectra.shares, spectra.totals, lines, field or DEFAULT_FIELD)
        )
    return numbered.update(new, on="position", include_nulls=True).drop("position")
