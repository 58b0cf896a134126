"""Training with skeletons held out, and testing on those."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from schemas.engines import MLP, PHYSICS
from schemas.errors import InputError
from schemas.references import N_FOLDS
from screen.engines.model import CARD_FILE, Model
from screen.formats.references.table import References
from screen.support.progress import Report, silent
from screen.training.evaluation import Evaluation, evaluate
from screen.training.recipe import Training, train


def train_and_test(
    tables: Sequence[Path],
    out: Path,
    options: Training,
    split: str | None = None,
    report: Report = silent,
) -> Evaluation | None:
    """Return the errors on the held-out rows, if there are any.

    "6:2:2" tests on fold 0. "five-fold" writes a model for each test fold, and pools their tests.
    """
    if split is None and options.preset == "paper" and not options.folds:
        split = "6:2:2"
    if split not in (None, "6:2:2", "five-fold") or (split and options.folds):
        raise InputError("give a split of 6:2:2 or five-fold, or folds, and not both")
    references = References.read(tables)
    if split == "five-fold":
        tests = []
        for fold in range(N_FOLDS):
            folder = out / f"fold-{fold}"
            if (
                not (folder / CARD_FILE).exists()
                or (out / f"fold-{N_FOLDS - 1}" / CARD_FILE).exists()
            ):
                train(tables, folder, options.rotated(fold), _for_fold(report, fold))
            tests.append(_test(references, Model(folder), [fold]))
        return pooled([test for test in tests if test])
    model = train(tables, out, options.rotated(0) if split else options, report)
    test_folds = (
        [0] if split else sorted(set(range(N_FOLDS)) - set(options.folds or range(N_FOLDS)))
    )
    return _test(references, model, test_folds)


def _for_fold(report: Report, fold: int) -> Report:
    return lambda stage, done, total: report(f"fold {fold}: {stage}", done, total)


def _test(references: References, model: Model, folds: list[int]) -> Evaluation | None:
    try:
        return evaluate(references, model, MLP if model.card.mlp else PHYSICS, folds)
    except InputError:
        # No row is left to test on, which takes nothing from the model.
        return None


def pooled(tests: list[Evaluation]) -> Evaluation | None:
    if not tests:
        return None
    return Evaluation(
        References.join([test.references for test in tests]),
        np.concatenate([test.intensity for test in tests]),
        pl.concat(test.rows for test in tests),
        sum(test.n_trained_on for test in tests),
        dict(sum((Counter(test.refused) for test in tests), Counter())),
    )
