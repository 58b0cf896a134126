"""Trials on skeletons that were held back, which calibrate `expected_error`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.model_card import EngineCard
from screen.engines.engine import Engine
from screen.engines.expected_error import calibrate
from screen.formats.references.table import References
from screen.support.arrays import Array
from screen.training.scoring import score

N_PARTS = 4
_MIN_ROWS = 30


def parts_of(references: References, already_learned: Array) -> Array:
    """Split the rows by skeleton. Those that a starting model learned test nothing, and get −1."""
    draw = pl.col("structure_key").str.tail(4).str.to_integer(base=16)
    parts = references.frame.select(draw % N_PARTS).to_series().to_numpy()
    return np.where(np.isin(references.molecules.structure_key, already_learned), -1, parts)


@dataclass(frozen=True)
class Trial:
    """DFT rows, each with the answer of an engine that had not seen its skeleton."""

    references: References
    intensity: Array
    signs: Array
    errors: Array

    @classmethod
    def of(cls, engine: Engine, held: References) -> Trial:
        predicted = engine.predict(held.molecules, np.arange(len(held)), held.charges, held.levels)
        assert predicted.signs is not None
        errors = score(held, predicted.intensity, predicted.absolute)["emd_low"].to_numpy()
        return cls(held, predicted.intensity, predicted.signs, errors)

    @classmethod
    def join(cls, trials: list[Trial]) -> Trial:
        arrays = (
            np.concatenate([getattr(trial, name) for trial in trials])
            for name in ("intensity", "signs", "errors")
        )
        return cls(References.join([trial.references for trial in trials]), *arrays)


def calibrate_card(card: EngineCard, trial: Trial) -> None:
    """Too few rows leave the card as it is."""
    scored = np.isfinite(trial.errors)
    if scored.sum() >= _MIN_ROWS:
        card.error_weights = calibrate(trial.signs[scored], trial.errors[scored])
        card.n_calibration_rows = int(scored.sum())
