"""A model's errors against reference spectra, beside those of the median spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from schemas.engines import DEFAULT_ENGINE, EngineChoice
from schemas.errors import InputError
from schemas.grid import BAND_NAMES
from schemas.limits import CHARGE_NAMES, CHARGES, SIZE_CLASS_BREAKS, SIZE_CLASS_NAMES
from screen.engines.domain import Coverage
from screen.engines.loading import load_engine
from screen.engines.model import TRAINING_FILE, Model
from screen.engines.router import Router
from screen.formats.references.table import References
from screen.structures.groups import GROUPS, group_mask
from screen.support.arrays import Array
from screen.training.scoring import score

_RESAMPLES = 1000
_GROUPINGS = ("all", "group", "state", "size", "edge", "chemistry")
# The first that a molecule has names it.
_CHEMISTRIES = {
    "substituted": [
        "nitrile group",
        "ethynyl group",
        "methyl group",
        "hydroxyl group",
        "amino group",
    ],
    "ring CH2 or NH": ["saturated ring carbon", "ring NH"],
    "ring nitrogen": ["edge nitrogen", "inner nitrogen"],
    "other": list(GROUPS[1:]),
}


@dataclass(frozen=True)
class Evaluation:
    """`rows` has each scored reference's errors, and `intensity` its prediction.

    `n_trained_on` counts the rows whose skeleton the model learned from. They are scored
    only on request.
    """

    references: References
    intensity: Array
    rows: pl.DataFrame
    n_trained_on: int
    refused: dict[str, int]

    def summary(self) -> pl.DataFrame:
        """Mean EMD with its 95% bootstrap interval, for each band and each grouping of the rows."""
        return pl.DataFrame(
            [
                {"by": grouping, "rows": name, "band": band} | _statistics(rows, band)
                for grouping in _GROUPINGS
                for (name,), rows in self.rows.sort(grouping).group_by(
                    grouping, maintain_order=True
                )
                for band in BAND_NAMES
            ],
            infer_schema_length=None,
        )

    def calibration(self) -> dict[str, float] | None:
        """How well `expected_error` tracks the real low-band error."""
        rows = self.rows.drop_nulls(["expected_error", "emd_low"]).sort("expected_error")
        if len(rows) < 3:
            return None
        errors = rows["emd_low"].to_numpy()
        third = len(rows) // 3
        return {
            "share_under_twice_expected": float(
                (errors < 2 * rows["expected_error"].to_numpy()).mean()
            ),
            "mean_emd_of_lowest_third": float(errors[:third].mean()),
            "mean_emd_of_highest_third": float(errors[-third:].mean()),
        }

    def calibration_by_kind(self) -> pl.DataFrame:
        """Real and expected low-band errors, within each charge, size class and chemistry."""
        rows = self.rows.drop_nulls(["expected_error", "emd_low"])
        real, expected = pl.col("emd_low"), pl.col("expected_error")
        return pl.concat(
            rows.group_by(rows=grouping)
            .agg(
                n=pl.len(),
                median_emd=real.median(),
                median_expected=expected.median(),
                share_under_twice_expected=(real < 2 * expected).mean(),
            )
            .sort("rows")
            for grouping in ("state", "size", "chemistry")
        )


def evaluate(
    tables: Sequence[Path] | References,
    model: Model | str | Path | None = None,
    engine: EngineChoice = DEFAULT_ENGINE,
    folds: Sequence[int] | None = None,
    include_trained: bool = False,
    coverage: Coverage | None = None,
) -> Evaluation:
    """Score each DFT row on its own bins, at its own level where the model has that.

    `coverage` chooses the rows in place of the model's own domain.
    """
    model = model if isinstance(model, Model) else Model(model)
    references = (
        tables if isinstance(tables, References) else References.read(tables)
    ).dft_spectra()
    references = references if folds is None else references.in_folds(folds)
    coverage = coverage or model.coverage(engine)
    training = model.arrays(TRAINING_FILE)
    is_trained = np.isin(references.molecules.structure_key, training["keys"].view("S32"))
    references = references if include_trained else references.where(~is_trained)
    problems = coverage.problems(references.molecules["groups"], references.charges)
    references = references.where(~np.isin(np.arange(len(references)), list(problems)))
    if not len(references):
        raise InputError(
            "no row is left to score: the model was trained on the "
            f"skeletons of {is_trained.sum():,}, "
            f"and refuses {len(problems):,}. See --model held-out and --include-trained"
        )
    levels = np.where(
        np.isin(references.levels, model.levels(engine)),
        references.levels,
        model.level(engine, None),
    )
    rows = np.arange(len(references))
    predicted = Router(coverage, partial(load_engine, model), in_bulk=False).predict(
        references.molecules, rows, references.charges, levels
    )
    medians = training["median_shares"][references.charges - CHARGES[0]]
    baseline = score(references, medians, np.zeros(len(rows), bool))
    scored = _groupings(references).hstack(
        score(references, predicted.intensity, predicted.absolute)
    )
    scored = scored.with_columns(
        *(baseline[f"emd_{band}"].alias(f"median_emd_{band}") for band in BAND_NAMES),
        expected_error=pl.Series(predicted.expected_error, nan_to_null=True),
    )
    refused = dict(
        pl.Series(list(problems.values()), dtype=pl.String).value_counts(sort=True).rows()
    )
    return Evaluation(references, predicted.intensity, scored, int(is_trained.sum()), refused)


def _groupings(references: References) -> pl.DataFrame:
    molecules = references.molecules
    edges = np.select(
        [molecules[f"n_{name}s"] > 0 for name in ("fjord", "cove", "bay")],
        ["fjord", "cove", "bay"],
        "smooth",
    )
    has_chemistry = [molecules["groups"] & group_mask(names) > 0 for names in _CHEMISTRIES.values()]
    family = pl.col("source").str.split("-").list.first()
    return references.frame.select(
        "source",
        "source_id",
        "structure_key",
        "smiles",
        "charge",
        "n_carbon",
        "level",
        all=pl.lit("all"),
        group=pl.when(pl.col("charge") != 0).then(pl.lit("ions")).otherwise(family + " neutrals"),
        state=pl.col("charge").replace_strict(CHARGE_NAMES),
        size=pl.Series(
            np.array(SIZE_CLASS_NAMES)[np.digitize(molecules["n_carbon"], SIZE_CLASS_BREAKS)]
        ),
        edge=pl.Series(edges),
        chemistry=pl.Series(np.select(has_chemistry, list(_CHEMISTRIES), "benzenoid")),
    )


def _statistics(rows: pl.DataFrame, band: str) -> dict[str, Any]:
    rows = rows.drop_nulls(f"emd_{band}")
    low, high = _interval(rows["structure_key"], rows[f"emd_{band}"]) if len(rows) else (None, None)
    totals = rows[f"total_error_{band}"].drop_nulls()
    return {
        "n": len(rows),
        "emd": rows[f"emd_{band}"].mean(),
        "emd_from": low,
        "emd_to": high,
        "emd_bins": rows[f"emd_bins_{band}"].mean(),
        "median_spectrum_emd": rows[f"median_emd_{band}"].mean(),
        "total_error": totals.median(),
        "n_totals": len(totals),
    }


def _interval(keys: pl.Series, errors: pl.Series) -> list[float]:
    """Skeletons are resampled whole, since one skeleton's charges err together."""
    skeleton = np.unique(keys.to_numpy(), return_inverse=True)[1]
    sums = np.bincount(skeleton, errors)
    counts = np.bincount(skeleton)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    return np.percentile(
        [sums[draw].sum() / counts[draw].sum() for draw in draws], [2.5, 97.5]
    ).tolist()
