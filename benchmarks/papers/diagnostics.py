"""The full-spectrum diagnostics paper's experiments, on any database."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier

from benchmarks.papers import diagnostics_figures as figures
from benchmarks.papers.classes import CLASS_NAMES, N_CLASSES, N_SIZES, class_of, draw_mixtures
from benchmarks.papers.results import Results
from benchmarks.papers.scores import class_scores
from schemas.columns import ROW
from schemas.errors import InputError
from schemas.grid import EDGES
from schemas.limits import CHARGES, SIZE_CLASS_NAMES
from screen.analysis.quantities import CHARGE_CLASS_NAMES
from screen.database.query import collect
from screen.database.reader import Reader
from screen.spectra.binning import overlap_matrix
from screen.support.arrays import Array
from screen.support.progress import Report, silent

# The paper's protocol, and about its number of spectra.
# Its bins are 20 cm⁻¹ wide, from 20 µm to 2.75 µm.
BIN_EDGES = np.arange(500.0, 3641.0, 20.0)
BIN_CENTRES = BIN_EDGES[:-1] + 10
N_TREES = 500
_MAX_DEPTH = 25
N_SPECTRA = 24_000
_MIN_MOLECULES = 10
_TEST_SHARE = 0.2
_MIXTURES = 700
_MOST_MOLECULES = 200
_ENERGIES_EV = (3.0, 6.0, 9.0)
FINE_SIZE_BREAKS = (30, 40, 50, 70, 100, 130, 160)
# A predicted spectrum has a trace in every bin. Below this share, a molecule does not "have" it.
_SEEN = 1e-4
_SMOTE_NEIGHBOURS = 5


@dataclass(frozen=True)
class _Outcome:
    true: Array
    found: Array
    importances: Array


@dataclass(frozen=True)
class _Protocol:
    n_trees: int
    report: Report

    def run(
        self, name: str, spectra: Array, classes: Array, is_test: Array, n_strata: int = 1
    ) -> _Outcome:
        """Train on single molecules, and test on mixtures of unseen ones, each of one class.

        With `n_strata`, the forest is asked only for the class divided by that.
        """
        self.report(name, 0, 1)
        training = spectra[~is_test]
        labels = classes[~is_test] // n_strata
        counts = np.bincount(labels)
        if (counts > 0).sum() > 1 and (fewest := counts[counts > 0].min()) > 1:
            smote = SMOTE(k_neighbors=min(_SMOTE_NEIGHBOURS, fewest - 1), random_state=0)
            training, labels = smote.fit_resample(training, labels)
        forest = RandomForestClassifier(
            self.n_trees, max_depth=_MAX_DEPTH, class_weight="balanced", n_jobs=-1, random_state=0
        )
        forest.fit(training, labels)
        random = np.random.default_rng(0)
        true = np.repeat(np.intersect1d(classes[is_test], classes[~is_test]), _MIXTURES)
        sizes = random.integers(1, _MOST_MOLECULES + 1, len(true))
        mixtures = draw_mixtures(classes[is_test], np.eye(classes.max() + 1)[true], sizes, random)
        self.report(name, 1, 1)
        return _Outcome(
            true // n_strata,
            forest.predict(mixtures @ spectra[is_test]),
            forest.feature_importances_,
        )


def reproduce_diagnostics(
    db: str | Path,
    out: Path,
    n_spectra: int = N_SPECTRA,
    n_trees: int = N_TREES,
    report: Report = silent,
    overwrite: bool = False,
) -> Results:
    database = Reader(db)
    rows = _sample(database, n_spectra)
    results = Results(out, database.manifest.origin, overwrite)
    protocol = _Protocol(n_trees, report)
    spectra = database.spectra_at(rows[ROW])
    binning = overlap_matrix(EDGES, BIN_EDGES).astype(np.float32)
    emission = {energy: spectra.emission(energy) @ binning for energy in _ENERGIES_EV}
    seen = (_unit_area(emission[6]) > _SEEN).sum(axis=0) >= _MIN_MOLECULES
    emission = {energy: _unit_area(values[:, seen]) for energy, values in emission.items()}
    microns = 1e4 / BIN_CENTRES[seen]
    is_test = rows["is_test"].to_numpy()
    classes = class_of(spectra.charge, spectra.n_carbon)
    charges = spectra.charge - CHARGES[0]
    if missing := [
        name for index, name in enumerate(CLASS_NAMES) if index not in classes[~is_test]
    ]:
        results.notes.append(
            f"The database lacks these classes, which get no share: {', '.join(missing)}."
        )
    origin = "DFT against DFT" if rows["source"][0] == "dft" else "predicted against predicted"
    results.notes.append(f"Scores are {origin}, from {len(rows):,} spectra in {seen.sum()} bins.")

    if (
        neutral := rows.filter(
            pl.col("charge") == 0, pl.col("ratio").is_finite(), pl.col("ratio") > 0
        )
    )["n_carbon"].n_unique() > 2:
        figure, law = figures.ratio_against_size(*neutral["n_carbon", "ratio"].to_numpy().T)
        results.add_figure("figure-1-ratio", figure)
        results.add_table("figure-1-ratio", pl.DataFrame({"n_neutrals": len(neutral)} | law))
    runs = {
        f"{energy:g} eV": protocol.run(f"forest at {energy:g} eV", values, classes, is_test)
        for energy, values in emission.items()
    }
    results.add_table("table-1", _table_1(runs["6 eV"], classes[~is_test]))
    results.add_figure(
        "confusion", figures.confusion(runs["6 eV"].true, runs["6 eV"].found, CLASS_NAMES)
    )

    by_charge = protocol.run("forest for charge", emission[6], charges, is_test).importances
    results.add_figure(
        "figure-2-charge-importance", figures.importances(microns, {"charge": by_charge}, 10)
    )
    by_size = {
        f"size of {name}s": protocol.run(
            f"forest for {name}s", emission[6][own], classes[own] % N_SIZES, is_test[own]
        ).importances
        for index, name in enumerate(CHARGE_CLASS_NAMES)
        if len(np.unique(classes[(own := charges == index) & is_test])) > 1
    }
    if by_size:
        results.add_figure("figure-3-size-importance", figures.importances(microns, by_size, 5))
    telling = {
        name: " ".join(f"{m:.2f}" for m in microns[np.argsort(-values)[:5]])
        for name, values in ({"charge": by_charge} | by_size).items()
    }
    results.add_table(
        "importances", pl.DataFrame({"task": list(telling), "top_bins_um": list(telling.values())})
    )

    # Each molecule appears at one energy, which keeps this forest the size of the others.
    energy_index = np.random.default_rng(0).integers(len(_ENERGIES_EV), size=len(rows))
    at_own_energy = np.stack(list(emission.values()))[energy_index, np.arange(len(rows))]
    runs["excitation energy"] = protocol.run(
        "forest for energy", at_own_energy, energy_index * N_CLASSES + classes, is_test, N_CLASSES
    )
    fine = charges * (len(FINE_SIZE_BREAKS) + 1) + np.digitize(spectra.n_carbon, FINE_SIZE_BREAKS)
    runs["32 classes"] = protocol.run("forest for 32 classes", emission[6], fine, is_test)
    averages = [
        class_scores(run.true, run.found, [""] * 32)
        .tail(1)
        .with_columns(pl.lit(name).alias("class"))
        for name, run in runs.items()
    ]
    results.add_table("other-runs", pl.concat(averages).rename({"class": "run"}))
    return results


def _sample(database: Reader, n_spectra: int) -> pl.DataFrame:
    """Whole molecules are drawn, and go to one side of the split with all their charges."""
    draw = pl.col("structure_key").str.head(8).str.to_integer(base=16)
    is_test = pl.col("structure_key").str.tail(4).str.to_integer(base=16) < _TEST_SHARE * 2**16
    ratio = pl.col("emission_11_2") / pl.col("emission_3_3")
    table = database.table.filter("absolute").select(
        ROW, "charge", "n_carbon", "source", draw=draw, is_test=is_test, ratio=ratio
    )
    rows = collect(table.sort("draw", ROW).head(n_spectra)).sort(ROW)
    if rows["is_test"].sum() < _MIN_MOLECULES:
        raise InputError(
            f"the experiments need some {5 * _MIN_MOLECULES} spectra "
            "with absolute intensities at least"
        )
    return rows


def _unit_area(spectra: Array) -> Array:
    return spectra / spectra.sum(axis=1, keepdims=True)


def _table_1(outcome: _Outcome, training_classes: Array) -> pl.DataFrame:
    """As in the paper, a size's or charge's row is the mean over its classes."""
    scores = class_scores(outcome.true, outcome.found, CLASS_NAMES)
    counts = dict(
        zip(
            CLASS_NAMES,
            np.bincount(training_classes, minlength=len(CLASS_NAMES)).tolist(),
            strict=True,
        )
    )
    classes = scores.head(-1).with_columns(n_training=pl.col("class").replace_strict(counts))

    def mean_of(category: str, words: Sequence[str]) -> pl.DataFrame:
        own = classes.filter(
            pl.col("class").str.split(" ").list.eval(pl.element().is_in(list(words))).list.any()
        )
        return own.select(
            pl.lit(category).alias("category"),
            pl.sum("n_training", "n_test"),
            pl.mean("precision", "recall", "f1"),
        )

    rows = [mean_of(name, [name]) for name in (*SIZE_CLASS_NAMES, *CHARGE_CLASS_NAMES)]
    return pl.concat([*rows, mean_of("average", SIZE_CLASS_NAMES)]).filter(pl.col("n_test") > 0)
