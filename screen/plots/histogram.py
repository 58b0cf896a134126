"""Counting any number of rows into cells of two quantities, for a figure or a web page."""

from typing import NamedTuple

import numpy as np

from schemas.errors import InputError
from screen.support.arrays import Array

# A few extreme rows would squeeze all the others into a corner.
_SHOWN_QUANTILES = (1e-4, 1 - 1e-4)
_ALL_SHOWN = 10_000
_ROWS_FOR_QUANTILES = 200_000


class Histogram(NamedTuple):
    """`counts` is y × x."""

    x_edges: Array
    y_edges: Array
    counts: Array


def histogram(x: Array, y: Array, logarithmic: tuple[bool, bool], n_bins: int) -> Histogram:
    usable = np.isfinite(x) & np.isfinite(y)
    for values, is_logarithmic in zip((x, y), logarithmic, strict=True):
        usable &= (values > 0) | (not is_logarithmic)
    if not usable.any():
        raise InputError("no row has both values")
    x_bins, x_edges = _binned(x[usable], logarithmic[0], n_bins)
    y_bins, y_edges = _binned(y[usable], logarithmic[1], n_bins)
    shape = (len(y_edges) + 1, len(x_edges) + 1)
    counts = np.bincount(y_bins * shape[1] + x_bins, minlength=np.prod(shape)).reshape(shape)
    return Histogram(x_edges, y_edges, counts[1:-1, 1:-1])


def _binned(values: Array, logarithmic: bool, n_bins: int) -> tuple[Array, Array]:
    """Each value's bin, counted from 1, with 0 and the last for outliers, and the bins' edges."""
    scaled = np.log(values) if logarithmic else values
    # An odd step, since rows come in runs of two or four charges.
    sample = scaled[:: len(scaled) // _ROWS_FOR_QUANTILES | 1]
    whole = not logarithmic and bool((sample == np.rint(sample)).all())
    if whole or len(values) < _ALL_SHOWN:
        low, high = scaled.min(), scaled.max()
    else:
        low, high = np.quantile(sample, _SHOWN_QUANTILES)
    # Whole numbers get bins of whole widths, or some bins would hold more of them than others.
    width = np.ceil((high - low + 1) / (2 * n_bins)) if whole else (high - low or 1) / n_bins
    first = low - (0.5 if whole else width / 2)
    edges = first + width * np.arange(int((high - first) // width) + 2)
    bins = ((scaled - (first - width)) / width).clip(0, len(edges)).astype(np.int32)
    return bins, np.exp(edges) if logarithmic else edges
