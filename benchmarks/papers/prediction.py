"""The charge-aware prediction paper's experiments, on any training table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from imblearn.ensemble import BalancedRandomForestClassifier

from benchmarks.papers import prediction_figures as figures
from benchmarks.papers.results import Results
from benchmarks.papers.scores import class_scores
from schemas.engines import MLP
from schemas.errors import InputError
from schemas.grid import CENTRES
from schemas.limits import CHARGE_NAMES, CHARGES
from schemas.references import N_FOLDS
from screen.dft import OWN_RESULTS
from screen.engines.devices import choose_device
from screen.engines.model import Model
from screen.engines.prediction import predict_rows
from screen.formats.outputs import file_checksum
from screen.formats.references.table import References
from screen.support.arrays import Array
from screen.support.atomic import replacing
from screen.support.progress import Report, renamed, silent
from screen.training.checkpoint import signature
from screen.training.mlp_recipe import MlpRecipe
from screen.training.presets import PRESETS
from screen.training.scoring import score

_MIN_ROWS_PER_FOLD = 5
_N_TELLING_BANDS = 3
_VARIANTS: dict[str, dict[str, str]] = {
    "embedding": {},
    "one-hot": {"charge_encoding": "one-hot"},
    "no charge": {"charge_encoding": "none"},
    "neutrals only": {"charge_encoding": "none"},
    "absolute": {"intensities": "absolute"},
}


@dataclass(frozen=True)
class _Networks:
    """Trains on three folds, validates on one and predicts the fifth. Finished runs are kept."""

    references: References
    preset: str
    epochs: int | None
    device: str
    work: Path
    report: Report

    def tested(self, variant: str, fold: int) -> tuple[References, Array]:
        rows = (
            self.references.where(pl.col("charge") == 0)
            if variant == "neutrals only"
            else self.references
        )
        network, training = PRESETS[self.preset]
        # Leaning on each charge's median would tell even the blind network the charge.
        changes = {"intensities": "relative", "median_for_rare_charges": False} | _VARIANTS[variant]
        network = network.model_copy(update=changes)
        training = training.model_copy(update={"epochs": self.epochs or training.epochs})
        validation, *folds = ((fold + step) % N_FOLDS for step in range(1, N_FOLDS))
        test = rows.in_folds([fold])
        work = self.work / signature(network, training, fold, rows.spectra.shares)[:16]
        if not (work / "predicted.npy").exists():
            recipe = MlpRecipe(network, training, rows.in_folds(folds), rows.in_folds([validation]))
            engine = recipe.train(
                work, choose_device(self.device), renamed(self.report, f"{variant}, fold {fold}")
            )
            levels = np.where(
                np.isin(test.levels, engine.card.levels), test.levels, engine.card.main_level
            )
            predicted = engine.predict(test.molecules, np.arange(len(test)), test.charges, levels)
            with replacing(work / "predicted.npy", ".npy") as partial:
                np.save(partial, predicted.shares)
            (work / "mlp.safetensors").unlink(missing_ok=True)
        return test, np.load(work / "predicted.npy")


def reproduce_prediction(
    tables: Sequence[Path],
    out: Path,
    preset: str = "paper",
    epochs: int | None = None,
    device: str = "auto",
    report: Report = silent,
    overwrite: bool = False,
) -> Results:
    """Nine networks are trained, so this resumes after an interruption."""
    if preset not in PRESETS:
        raise InputError(f"the preset must be one of {', '.join(PRESETS)}, not {preset}")
    everything = References.read(tables)
    references = everything.dft_spectra()
    if min(len(references.in_folds([fold])) for fold in range(N_FOLDS)) < _MIN_ROWS_PER_FOLD:
        raise InputError(
            f"each of the {N_FOLDS} folds needs at least {_MIN_ROWS_PER_FOLD} DFT spectra"
        )
    results = Results(out, " ".join(map(file_checksum, tables)), overwrite)
    results.add_figure("figure-1-sizes", figures.sizes(references))
    results.add_figure("figure-2-mean-spectra", figures.mean_spectra(references))
    _classify_charge(references, results)
    _compare_laboratory(everything, results)

    networks = _Networks(references, preset, epochs, device, results.work, report)
    errors = {variant: _errors(*networks.tested(variant, 0)) for variant in _VARIANTS}
    encodings = {variant: rows for variant, rows in errors.items() if variant != "absolute"}
    results.add_figure("figure-3-encodings", figures.encodings(encodings))
    results.add_table(
        "figure-3-encodings", pl.concat(_by_group(name, rows) for name, rows in encodings.items())
    )
    results.add_table(
        "table-2-intensities",
        _relative_against_absolute(errors["embedding"], errors["absolute"], references),
    )

    tests, predictions = zip(
        *(networks.tested("embedding", fold) for fold in range(N_FOLDS)), strict=True
    )
    pooled = References.join(tests)
    predicted = np.concatenate(predictions)
    crossed = _errors(pooled, predicted)
    results.add_figure(
        "figure-4-quartiles", figures.quartiles(pooled, predicted, crossed["emd_low"].to_numpy())
    )
    results.add_figure("figure-5-size", figures.error_against_size(crossed))
    results.add_table("figure-5-five-folds", _means(crossed.group_by("charge")).sort("charge"))
    return results


def _errors(test: References, predicted: Array) -> pl.DataFrame:
    return test.frame["charge", "n_carbon"].hstack(
        score(test, predicted, np.zeros(len(test), bool))
    )


def _means(groups: Any) -> pl.DataFrame:
    return groups.agg(pl.len().alias("n_test"), pl.mean("emd_low", "emd_high", "emd_bins_low"))


def _by_group(variant: str, rows: pl.DataFrame) -> pl.DataFrame:
    kind = pl.when(pl.col("charge") == 0).then(pl.lit("neutrals")).otherwise(pl.lit("ions"))
    return _means(
        rows.with_columns(model=pl.lit(variant), rows=kind).group_by("model", "rows")
    ).sort("rows")


def _relative_against_absolute(
    relative: pl.DataFrame, absolute: pl.DataFrame, references: References
) -> pl.DataFrame:
    """Both are scored by shape. A charge without absolute spectra has no absolute model."""
    counts = references.frame.group_by("charge").agg(n_rows=pl.len(), n_absolute=pl.sum("absolute"))
    errors = relative.select("charge", relative="emd_low", absolute=absolute["emd_low"])
    table = counts.join(
        errors.group_by("charge").agg(pl.len().alias("n_test"), pl.all().mean()), "charge", "left"
    )
    return table.with_columns(absolute=pl.when(pl.col("n_absolute") > 0).then("absolute")).sort(
        "charge"
    )


def _classify_charge(references: References, results: Results) -> None:
    """Table 1, over five folds by skeleton, so that every one of the few ions is tested."""
    rows = references.where(pl.col("charge") != 2)
    shares = rows.spectra.shares
    classes = rows.charges - CHARGES[0]
    folds = rows.frame["fold"].to_numpy()
    if len(np.unique(classes)) < 2:
        results.notes.append("Table 1 needs spectra in at least two of the charges -1, 0 and +1.")
        return

    def forest() -> Any:
        # The paper's classes are equally large. Each tree here draws as many rows of each.
        return BalancedRandomForestClassifier(100, random_state=0)

    found = np.empty_like(classes)
    for fold in np.unique(folds):
        found[folds == fold] = (
            forest()
            .fit(shares[folds != fold], classes[folds != fold])
            .predict(shares[folds == fold])
        )
    telling: list[str | None] = []
    for own in np.unique(classes):
        ranked = np.argsort(-forest().fit(shares, classes == own).feature_importances_)[
            :_N_TELLING_BANDS
        ]
        telling.append(" ".join(f"{1e4 / centre:.2f}" for centre in CENTRES[ranked]))
    scores = class_scores(classes, found, list(CHARGE_NAMES.values()))
    results.add_table(
        "table-1-charge-classifier",
        scores.with_columns(telling_bands_um=pl.Series([*telling, None])),
    )


def _compare_laboratory(everything: References, results: Results) -> None:
    """Figure A.1: against the table's DFT, our own, or else a prediction."""
    measured = everything.where(pl.col("kind") == "laboratory")
    model = Model()
    calculated = References.join([everything, References.read([OWN_RESULTS])]).dft_spectra()
    row_of = {
        state: row
        for row, state in reversed(
            list(enumerate(calculated.frame["structure_key", "charge"].rows()))
        )
    }
    unknown = model.coverage(MLP).problems(measured.molecules["groups"], measured.charges)
    kept = []
    spectra = []
    origins = []
    for row, state in enumerate(measured.frame["structure_key", "charge"].rows()):
        if state in row_of:
            spectra.append(calculated.spectra.shares[row_of[state]])
        elif row not in unknown:
            molecule = measured.molecules.take(np.array([row]))
            spectra.append(
                predict_rows(
                    molecule, np.zeros(1, int), measured.charges[[row]], model, MLP, None
                ).intensity[0]
            )
        else:
            continue
        kept.append(row)
        origins.append("DFT" if state in row_of else "predicted")
    if not kept:
        results.notes.append(
            "Figure A.1 needs laboratory spectra: import PAHdb's experimental file too."
        )
        return
    measured = measured.where(np.isin(np.arange(len(measured)), kept))
    errors = score(measured, np.array(spectra), np.zeros(len(kept), bool))["emd_low"]
    results.add_figure(
        "figure-a1-laboratory",
        figures.laboratory(measured, np.array(spectra), errors.to_numpy(), origins),
    )
    results.add_table(
        "figure-a1-laboratory",
        measured.frame["smiles", "charge"].with_columns(errors, against=pl.Series(origins)),
    )
