"""Accuracy against real DFT. It needs the reference data's folder."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from schemas.engines import MLP, PHYSICS
from schemas.grid import EDGES
from screen.dft import OWN_TABLES, OWN_TESTS
from screen.engines.model import Model
from screen.formats.references.table import References
from screen.spectra.binning import overlap_matrix
from screen.training.evaluation import Evaluation, evaluate
from screen.training.splits import pooled

_TEST_FOLDS = [0, 1]
_ENGINES: tuple[Any, ...] = (MLP, PHYSICS)


def accuracy(data: Path) -> dict[str, pl.DataFrame]:
    """Everything that is scored against DFT uses the model that was trained on folds 2 to 4.

    It is asked about whatever the default model answers for, since that is what users get.
    """
    model = Model("held-out")
    everything = References.read([data / "dft_spectra.parquet", *OWN_TABLES, OWN_TESTS])
    is_own = pl.col("source").str.starts_with("pahscreen")
    references = everything.where(~is_own)
    own_rows = everything.where(is_own)
    tests = {
        (name, engine): evaluate(
            rows, model, engine, _TEST_FOLDS, coverage=Model().coverage(engine)
        )
        for name, rows in (("public", references), ("own", own_rows))
        for engine in _ENGINES
    }
    pools = {engine: pooled([tests["public", engine], tests["own", engine]]) for engine in _ENGINES}
    return {
        "errors": pl.concat(
            (
                test.summary().with_columns(data=pl.lit(name), engine=pl.lit(engine))
                for (name, engine), test in tests.items()
            ),
            how="vertical_relaxed",
        ),
        "calibration": pl.concat(
            pool.calibration_by_kind().with_columns(engine=pl.lit(engine))
            for engine, pool in pools.items()
            if pool
        ),
        "identification": pl.DataFrame(
            {"engine": engine} | identification(tests["public", engine]) for engine in _ENGINES
        ),
    }


def identification(test: Evaluation) -> dict[str, float]:
    """How often a DFT low band is nearest, by cosine, to its own molecule's prediction.

    The candidates are all of PAHdb 3.2's test rows, most of which are close isomers.
    """
    is_family = (test.rows["source"] == "pahdb-3.2").to_numpy()
    bands = test.references.where(is_family).band("low")
    predicted = test.intensity[is_family] @ overlap_matrix(EDGES, bands[0][0])
    assert all(np.array_equal(edges, bands[0][0]) for edges, _ in bands)
    cosines = (
        np.array([values for _, values in bands]) @ predicted.T / np.linalg.norm(predicted, axis=1)
    )
    return {
        "n": len(bands),
        "share_right": (cosines.argmax(axis=1) == np.arange(len(bands))).mean(),
    }
