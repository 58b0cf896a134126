"""Accuracy against real DFT and real observations. It needs the reference data's folder."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestClassifier

import screen
from benchmarks.workspace import Workspace
from schemas.engines import MLP, PHYSICS
from schemas.grid import EDGES
from schemas.limits import CHARGES, SIZE_CLASS_BREAKS
from screen.analysis.classifier_cache import classifier_for
from screen.analysis.classifier_training import predicted_library
from screen.analysis.populations import N_SIZES, NEUTRAL, class_of
from screen.analysis.window import Treatment, Window
from screen.dft import OWN_TABLES, OWN_TESTS
from screen.engines.devices import one_thread
from screen.engines.model import Model
from screen.formats.references.table import References
from screen.spectra.bands import WINDOWS
from screen.spectra.binning import overlap_matrix
from screen.spectra.cascade import emit_bins
from screen.training.evaluation import Evaluation, evaluate
from screen.training.splits import pooled

_TEST_FOLDS = [0, 1]
_ENGINES: tuple[Any, ...] = (MLP, PHYSICS)
_SOURCES = (
    "Orion_D2_ISO-SWS_merged.ipac",
    "sample_data_NGC7023.tbl",
    "sample_data_VV114E.tbl",
    "Lai2020_1C_akari_spitzer.ecsv",
)
_SETTINGS: tuple[dict[str, float], ...] = (
    {},
    {"redshift": 0.005},
    {"tau_silicate": 1},
    {"energy": 4},
    {"energy": 9},
    {"shift": 0},
    {"fwhm": 30},
)


def accuracy(workspace: Workspace, data: Path) -> dict[str, pl.DataFrame]:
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
        "real-test": real_test(model, references.in_folds(_TEST_FOLDS)),
        "observations": _observations(data / "observed"),
        "settings": _sensitivity(data / "observed" / _SOURCES[1], workspace.database("small")),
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


def real_test(model: Model, references: References) -> pl.DataFrame:
    """Classifiers that learned from predictions alone, on single DFT spectra below 1750 cm⁻¹."""
    shares = references.spectra.shares
    totals = references.spectra.totals
    n_carbon = references.molecules["n_carbon"]
    # Every row gets the same ratio of bands, so that knowing it cannot give neutrals away.
    emission = emit_bins(shares, np.ones_like(totals) * [1, 0.5], references.spectra.emitters)
    window = Window.between(1e4 / 1750, 20)
    treatment = Treatment()
    full = classifier_for(window, treatment, model).probabilities(
        emission @ window.response(treatment)
    )

    def ratios(spectra: np.ndarray) -> np.ndarray:
        _, at_6_2, at_7_7, at_8_6, at_11_2, at_12_7 = (spectra @ WINDOWS + 1e-6).T
        return np.log(
            [
                at_6_2 / at_11_2,
                at_7_7 / at_11_2,
                at_8_6 / at_11_2,
                at_12_7 / at_11_2,
                at_6_2 / at_7_7,
            ]
        ).T

    with one_thread():
        predicted = predicted_library(model)
    library = predicted.emission(treatment.energy)
    classes = class_of(predicted.charge, predicted.n_carbon)
    weights = np.where(classes // N_SIZES == NEUTRAL, len(CHARGES) - 1, 1)
    forests = (
        RandomForestClassifier(100, min_samples_leaf=5, n_jobs=-1, random_state=0) for _ in range(2)
    )
    classic = [
        forest.fit(ratios(library), labels, weights).predict_proba(ratios(emission))
        for forest, labels in zip(forests, np.divmod(classes, N_SIZES), strict=True)
    ]
    is_ion = references.charges != 0
    rows = []
    for name, (charge, size) in (("full spectrum", full), ("band ratios", classic)):
        right_charge = charge.argmax(axis=1) + CHARGES[0] == references.charges
        rows.append(
            {"classifier": name, "n_neutrals": (~is_ion).sum(), "n_ions": is_ion.sum()}
            | {
                "neutral_recall": (charge[~is_ion, NEUTRAL] >= 0.5).mean(),
                "ion_recall": (charge[is_ion, NEUTRAL] < 0.5).mean(),
            }
            | {
                "charge_accuracy": right_charge.mean(),
                "charge_accuracy_of_ions": right_charge[is_ion].mean(),
            }
            | {
                "size_accuracy": (
                    size.argmax(axis=1) == np.digitize(n_carbon, SIZE_CLASS_BREAKS)
                ).mean()
            }
        )
    return pl.DataFrame(rows)


def cube_correlation(path: Path) -> tuple[float, int]:
    """The rank correlation of the ionised share with the measured 6.2/11.2 µm ratio, and
    the pixels.
    """
    diagnosis = screen.diagnose(path)
    assert diagnosis.source.pixels is not None
    bands = diagnosis.source.pixels.bands
    masks = diagnosis.source.pixels.window.band_masks()
    share = diagnosis.maps["ionised_share"].ravel()
    bands = bands[np.isfinite(share)]
    ratio = bands[:, masks["6.2"]].sum(axis=1) / bands[:, masks["11.2"]].sum(axis=1)
    return spearmanr(share[np.isfinite(share)], ratio).statistic, len(bands)


def _observations(folder: Path) -> pl.DataFrame:
    rows: list[dict[str, Any]] = []
    for name in _SOURCES:
        found = screen.diagnose(folder / name, redshift=0)
        rows.append(
            {"file": name, "answer": found.answer, "likeness": found.likeness}
            | found.charge
            | found.size
        )
    correlation, n_pixels = cube_correlation(folder / "sample_data_NGC7023.fits")
    return pl.DataFrame(
        [
            *rows,
            {
                "file": "sample_data_NGC7023.fits",
                "rank_correlation": correlation,
                "n_pixels": n_pixels,
            },
        ]
    )


def _sensitivity(path: Path, database: Path) -> pl.DataFrame:
    rows = []
    for changed in _SETTINGS:
        options: dict[str, Any] = dict(changed)
        found = screen.diagnose(path, **options)
        fitted = screen.fit(path, database, **options).values
        rows.append(
            {
                "setting": " ".join(f"{name} {value:g}" for name, value in changed.items())
                or "defaults"
            }
            | {"diagnose_ionised": found.ionised_share, "diagnose_large": found.size.get("large")}
            | {"fit_ionised": fitted["ionised_share"], "fit_mean_carbons": fitted["mean_carbons"]}
        )
    return pl.DataFrame(rows)
