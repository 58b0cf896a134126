"""Scores of a classifier, class by class."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_fscore_support

from screen.support.arrays import Array


def class_scores(true: Array, found: Array, names: Sequence[str]) -> pl.DataFrame:
    """Precision, recall and F1 of each class that occurs, then their macro average."""
    present = np.unique(true)
    precision, recall, f1, n_test = precision_recall_fscore_support(
        true, found, labels=present, zero_division=0
    )
    table = pl.DataFrame(
        {
            "class": [names[index] for index in present],
            "n_test": n_test,
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }
    )
    average = table.select(
        pl.lit("average").alias("class"), pl.sum("n_test"), pl.mean("precision", "recall", "f1")
    )
    return pl.concat([table, average])
