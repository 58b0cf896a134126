"""Holding DFT rows back from the first phase of training, to calibrate `expected_error` on."""

import numpy as np
import polars as pl

from screen.engines.engine import Engine
from screen.engines.expected_error import calibrate
from screen.formats.references.table import References
from screen.support.arrays import Array
from screen.training.scoring import score

# Shares of the skeletons. Ions are few, and their errors vary most.
_HELD_BACK = 0.15
_HELD_BACK_OF_IONS = 0.25
_MIN_ROWS = 30


def held_back(references: References) -> Array:
    """Which rows to hold back: whole skeletons, by their keys, or none if they would be too few."""
    draw = pl.col("structure_key").str.tail(4).str.to_integer(base=16) / 2**16
    has_ion = (pl.col("charge") != 0).any().over("structure_key")
    held = references.frame.select(
        draw < pl.when(has_ion).then(_HELD_BACK_OF_IONS).otherwise(_HELD_BACK)
    )
    return held.to_series().to_numpy() & (held.to_series().sum() >= _MIN_ROWS)


def calibrate_card(engine: Engine, held: References) -> None:
    predicted = engine.predict(held.molecules, np.arange(len(held)), held.charges, held.levels)
    errors = score(held, predicted.intensity, predicted.absolute)["emd_low"].to_numpy()
    assert predicted.signs is not None
    scored = np.isfinite(errors)
    engine.card.error_weights = calibrate(predicted.signs[scored], errors[scored])
    engine.card.n_calibration_rows = int(scored.sum())
