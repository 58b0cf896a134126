"""A density map of two quantities over any number of rows."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from schemas.errors import InputError
from screen.plots.style import literal, panels, styled
from screen.support.arrays import Array

_N_BINS = 160
# A few extreme rows would squeeze all the others into a corner.
_SHOWN_QUANTILES = (1e-4, 1 - 1e-4)
_LABELS = {
    "n_carbon": "Carbon atoms",
    "n_hydrogen": "Hydrogen atoms",
    "n_rings": "Rings",
    "perron_root": "Perron root",
    "expected_error": "Expected error (cm$^{-1}$)",
}


@styled
def density_map(
    x: Array, y: Array, names: tuple[str, str], logarithmic: tuple[bool, bool]
) -> Figure:
    usable = (
        np.isfinite(x)
        & np.isfinite(y)
        & ((x > 0) | (not logarithmic[0]))
        & ((y > 0) | (not logarithmic[1]))
    )
    if not usable.any():
        raise InputError("no row has both values")
    (x_bins, x_edges), (y_bins, y_edges) = map(_binned, (x[usable], y[usable]), logarithmic)
    n_x = len(x_edges) + 1
    n_y = len(y_edges) + 1
    counts = np.bincount(y_bins * n_x + x_bins, minlength=n_x * n_y).reshape(n_y, n_x)[1:-1, 1:-1]
    figure, ((axes,),) = panels(1, 1, 4.8, 3.6)
    scale = LogNorm(1, max(counts.max(), 10))
    mesh = axes.pcolormesh(
        x_edges, y_edges, np.ma.masked_equal(counts, 0), norm=scale, rasterized=True
    )
    labels = [_LABELS.get(name, literal(name)) for name in names]
    scales = ["log" if is_log else "linear" for is_log in logarithmic]
    axes.set(xlabel=labels[0], ylabel=labels[1], xscale=scales[0], yscale=scales[1])
    figure.colorbar(mesh, label=f"Spectra in a cell ({counts.sum():,} in all)")
    return figure


def _binned(values: Array, logarithmic: bool) -> tuple[Array, Array]:
    """Each value's bin, counted from 1, with 0 and the last for outliers, and the bins' edges."""
    whole = not logarithmic and bool((values == np.rint(values)).all())
    scaled = np.log(values) if logarithmic else values
    low, high = (
        (scaled.min(), scaled.max())
        if whole or len(values) < 10_000
        else np.quantile(scaled, _SHOWN_QUANTILES)
    )
    # Whole numbers get bins of whole widths, or some bins would hold more of them than others.
    width = np.ceil((high - low + 1) / (2 * _N_BINS)) if whole else (high - low or 1) / _N_BINS
    first = low - (0.5 if whole else width / 2)
    n_bins = int((high - first) // width) + 1
    edges = first + width * np.arange(n_bins + 1)
    return ((scaled - first) / width + 1).clip(0, n_bins + 1).astype(np.int64), np.exp(
        edges
    ) if logarithmic else edges
