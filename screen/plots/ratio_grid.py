"""The grid of band ratios, with observed sources on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from screen.analysis.fitting import Fit
from screen.plots.style import literal, styled

_X, _Y = "11.2/7.7", "11.2/3.3"
_TRACK: dict[str, Any] = {"color": "#888888", "lw": 0.8}
_LABEL: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8, "color": "#444444"}


def why_not_placed(fit: Fit) -> str | None:
    if {_X, _Y} <= set(fit.ratios.get_column("ratio", default=[])):
        return None
    return fit.source.problem or "the 3.3, 7.7 and 11.2 µm bands must all be covered and detected"


@styled
def grid_figure(table: pl.DataFrame, field: str, sources: Mapping[str, Fit]) -> Figure:
    figure = Figure(figsize=(5.6, 4.6))
    axes = figure.subplots()
    for (n_carbon,), track in table.group_by("n_carbon", maintain_order=True):
        axes.plot(track[_X], track[_Y], **_TRACK)
        end = track.row(0, named=True)
        axes.annotate(f"{n_carbon} C", (end[_X], end[_Y]), (4, -2), **_LABEL)
    for (share,), track in table.group_by("ionised_share", maintain_order=True):
        axes.plot(track[_X], track[_Y], ls="--", **_TRACK)
        end = track.row(-1, named=True)
        axes.annotate(f"{share:.0%}", (end[_X], end[_Y]), (0, 5), ha="center", **_LABEL)
    placed = {name: fit for name, fit in sources.items() if not why_not_placed(fit)}
    handles = [_place(axes, fit) for fit in placed.values()]
    if handles:
        axes.legend(handles, [literal(Path(name).name) for name in placed], loc="best")
    axes.set(xscale="log", yscale="log", xlabel=f"{_X} µm", ylabel=f"{_Y} µm")
    axes.set_title(f"Carbons and the cations' share of the emission, in {literal(field)}")
    axes.margins(0.1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    return figure


def _place(axes: Any, fit: Fit) -> Any:
    """A cube's pixels are dots round its mean."""
    (x, x_error), (y, y_error) = (fit.ratios.filter(ratio=name).row(0)[1:] for name in (_X, _Y))
    mark = axes.errorbar(x, y, y_error, x_error, fmt="o", zorder=3)
    if fit.maps:
        pixels = (fit.maps[f"ratio_11_2_to_{band}"].ravel() for band in ("7_7", "3_3"))
        axes.plot(*pixels, ".", ms=2, alpha=0.3, color=mark[0].get_color(), rasterized=True)
    return mark
