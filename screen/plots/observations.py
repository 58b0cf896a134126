"""The figure of `fit` and `diagnose`."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from schemas.limits import CHARGE_NAMES
from screen.analysis.fitting import Fit
from screen.analysis.preparation import Prepared
from screen.plots.style import CHARGE_COLOURS, PALETTE, WAVELENGTH, styled
from screen.support.arrays import Array

_COLOURS = {CHARGE_NAMES[charge]: colour for charge, colour in CHARGE_COLOURS.items()}
_GREY = "#999999"
_FIT_COLOUR = PALETTE[3]
_FLUX = r"$F_\nu$ (strongest band = 1)"
# Fixed margins draw in half the time that an automatic layout takes.
_MARGINS = {"left": 0.075, "right": 0.985, "bottom": 0.075, "top": 0.98, "hspace": 0.06}


@styled
def fit_figure(fit: Fit) -> Figure:
    figure = Figure(figsize=(8, 6))
    figure.set_layout_engine("none")
    whole = fit.source.whole
    if whole is None or fit.curves.is_empty():
        observation = fit.source.observation
        flux = np.nansum(observation.flux, axis=0)
        axes = figure.subplots()
        axes.plot(observation.wavelength, flux / (np.abs(flux).max() or 1), color="#555555", lw=0.6)
        axes.set(xlabel="Observed wavelength (µm)", ylabel=r"$F_\nu$ (peak = 1)")
        axes.set_title(_sentence(fit.answer))
        return figure
    cells = figure.add_gridspec(
        3, 2, width_ratios=(3.6, 1), height_ratios=(2.4, 3, 1), wspace=0.22, **_MARGINS
    )
    top, middle, bottom = (figure.add_subplot(cells[row, 0]) for row in range(3))
    _draw_spectra(top, middle, bottom, fit, whole)
    _draw_shares(figure.add_subplot(cells[:, 1]), fit)
    return figure


def _draw_spectra(top: Any, middle: Any, bottom: Any, fit: Fit, whole: Prepared) -> None:
    beneath = fit.curves["continuum"] + fit.curves["other_features"]
    peak = np.abs((fit.curves["flux"] - beneath).to_numpy()).max() or 1
    curves = {name: fit.curves[name].to_numpy() / peak for name in fit.curves.columns}
    microns = whole.bins.microns
    breaks = [own[0] for own in whole.bins.stretches[1:]]

    def line(axes: Any, values: Array, **style: Any) -> None:
        axes.plot(*(np.insert(each, breaks, np.nan) for each in (microns, values)), **style)

    raw = whole.raw * fit.source.observation.scale / peak
    top.plot(whole.wavelength, raw, color="#BBBBBB", lw=0.6, label="observed")
    line(top, curves["fit"], color=_FIT_COLOUR, label="fit")
    line(top, curves["continuum"], color=PALETTE[4], label="continuum")
    top.set(ylim=(min(0, curves["flux"].min()), 1.25 * curves["flux"].max()), ylabel=_FLUX)
    top.legend(loc="upper left")
    bands = curves["flux"] - beneath.to_numpy() / peak
    middle.plot(microns, bands, ".", ms=2.5, color="#555555", label="bands", zorder=3)
    line(middle, curves["molecules"], color=_FIT_COLOUR, lw=1.6, label="molecules")
    for name in fit.charge:
        line(middle, curves[name], color=_COLOURS[name], lw=0.8, label=name)
    middle.set(ylim=(-0.1, 1.3), ylabel="Without the continuum")
    middle.legend(ncols=6, loc="upper center", columnspacing=1, handlelength=1.2)
    bottom.axhline(0, color=_GREY, lw=0.6)
    line(bottom, curves["flux"] - curves["fit"], color="#222222", lw=0.7)
    bottom.set(xlabel=f"Rest {WAVELENGTH.lower()}", ylabel="Residual")
    for axes in (top, middle, bottom):
        if microns[-1] > 2 * microns[0]:
            axes.set(xscale="log", xticks=[3, 4, 5, 6, 7, 8, 10, 12, 15, 20])
            axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
        axes.set_xlim(microns[0], microns[-1])
        axes.tick_params(labelbottom=axes is bottom)


def _draw_shares(axes: Any, fit: Fit) -> None:
    if not fit.values:
        axes.text(0.5, 0.5, textwrap.fill(_sentence(fit.answer), 22), ha="center", va="center")
        axes.set_axis_off()
        return
    names = [name for name in ("ionised_share", *fit.charge, *fit.size) if name in fit.values]
    places = [
        i + 0.5 * (name != names[0]) + 0.5 * (name in fit.size) for i, name in enumerate(names)
    ]
    for place, name in zip(places, names, strict=True):
        value = fit.values[name]
        colour = _GREY if value is None else "black"
        axes.plot(fit.intervals[name], [place, place], color=colour, marker="|")
        if value is None:
            axes.text(0.5, place - 0.12, "not constrained", ha="center", color="#666666", size=8)
        else:
            axes.barh(place, value, 0.6, color=_COLOURS.get(name, _GREY), alpha=0.6)
    axes.set_yticks(places, [name.removesuffix("_share") for name in names])
    axes.set(xlim=(0, 1), ylim=(places[-1] + 0.6, -0.6), xlabel="Share, with 90% interval")
    axes.tick_params(axis="y", length=0)


def _sentence(answer: str) -> str:
    return answer[0].upper() + answer[1:]
