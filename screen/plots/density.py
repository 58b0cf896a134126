"""A density map of two quantities over any number of rows."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from screen.plots.histogram import histogram
from screen.plots.style import literal, panels, styled
from screen.support.arrays import Array

_N_BINS = 160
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
    x_edges, y_edges, counts = histogram(x, y, logarithmic, _N_BINS)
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
