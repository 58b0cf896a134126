"""Figures of `diagnose` and `fit`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from schemas.limits import CHARGE_NAMES, SIZE_CLASS_NAMES
from screen.analysis.diagnosis import Diagnosis
from screen.analysis.fitting import Fit
from screen.analysis.populations import CHARGE_CLASS_NAMES
from screen.analysis.preparation import Prepared
from screen.analysis.source import Source
from screen.plots.style import CHARGE_COLOURS, PALETTE, WAVELENGTH, styled
from screen.support.arrays import Array

_COLOURS = {CHARGE_NAMES[q]: colour for q, colour in CHARGE_COLOURS.items()} | dict.fromkeys(
    SIZE_CLASS_NAMES, "#999999"
)
_FLUX = r"$F_\nu$ (strongest band = 1)"


@styled
def diagnosis_figure(diagnosis: Diagnosis) -> Figure:
    figure = Figure(figsize=(7.6, 4.6))
    axes = figure.subplot_mosaic([["raw", "shares"], ["bands", "shares"]], width_ratios=(3.2, 1))
    _draw_observation(axes["raw"], diagnosis.source)
    if (whole := diagnosis.source.whole) is not None:
        _draw_bands(axes["bands"], whole)
        axes["bands"].legend()
    else:
        axes["bands"].set_axis_off()
    _draw_shares(
        axes["shares"], diagnosis.answer, diagnosis.charge | diagnosis.size, {}, "Probability"
    )
    return figure


@styled
def fit_figure(fit: Fit) -> Figure:
    figure = Figure(figsize=(7.6, 6))
    layout: Any = [["raw", "shares"], ["bands", "shares"], ["residual", "shares"]]
    axes = figure.subplot_mosaic(layout, width_ratios=(3.2, 1), height_ratios=(2, 3, 1))
    _draw_observation(axes["raw"], fit.source)
    shares = {
        name: fit.values[name]
        for name in (*CHARGE_CLASS_NAMES, *SIZE_CLASS_NAMES)
        if name in fit.values
    }
    _draw_shares(axes["shares"], fit.answer, shares, fit.intervals, "Share, with 90% interval")
    whole = fit.source.whole
    if whole is None or not fit.values:
        axes["bands"].set_axis_off()
        axes["residual"].set_axis_off()
        return figure
    _draw_bands(axes["bands"], whole)
    total = fit.curves.sum(axis=0)
    _draw_binned(
        axes["bands"],
        whole,
        total,
        color=PALETTE[3],
        lw=1.6,
        label=f"fit, {len(fit.curves)} molecules",
    )
    for charge, name in CHARGE_NAMES.items():
        if (own := fit.components["charge"].to_numpy() == charge).any():
            _draw_binned(
                axes["bands"],
                whole,
                fit.curves[own].sum(axis=0),
                color=_COLOURS[name],
                lw=0.8,
                label=name,
            )
    axes["bands"].legend(ncols=2)
    axes["bands"].set(xlabel="", ylim=(None, 1.45))
    axes["residual"].axhline(0, color="#999999", lw=0.6)
    _draw_binned(axes["residual"], whole, whole.bands[0] - total, color="#222222")
    _wavelength_axis(axes["residual"], whole.wavelength, "Residual")
    return figure


def _scale(whole: Prepared) -> float:
    return float(np.abs(whole.bands).max()) or 1.0


def _draw_observation(axes: Any, source: Source) -> None:
    whole = source.whole
    if whole is None:
        flux = np.nansum(source.observation.flux, axis=0)
        axes.plot(
            source.observation.wavelength, flux / (np.abs(flux).max() or 1), color="#555555", lw=0.6
        )
        axes.set(xlabel="Observed wavelength (µm)", ylabel=r"$F_\nu$ (peak = 1)")
        return
    raw = whole.raw[0] / _scale(whole)
    cleaned = whole.cleaned[0] / _scale(whole)
    axes.plot(
        whole.wavelength,
        raw,
        color=PALETTE[4],
        lw=0.6,
        label="gas lines, removed" if (raw != cleaned).any() else None,
    )
    axes.plot(whole.wavelength, cleaned, color="#555555", lw=0.6, label="observed")
    if source.treatment.remove_continuum:
        _draw_binned(axes, whole, whole.continuum[0], color=PALETTE[0], label="continuum, removed")
    top = 1.35 * (whole.bands + whole.continuum).max() / _scale(whole)
    if top > 0:
        axes.set_ylim(min(0, np.percentile(cleaned, 1)), top)
    _wavelength_axis(axes, whole.wavelength, _FLUX)
    axes.set_xlabel("")
    axes.legend()


def _draw_bands(axes: Any, whole: Prepared) -> None:
    values = whole.bands[0] / _scale(whole)
    errors = whole.errors[0] / _scale(whole)
    axes.axhline(0, color="#999999", lw=0.6)
    axes.errorbar(
        1e4 / whole.window.wavenumbers,
        values,
        errors,
        fmt="o",
        ms=2.2,
        lw=0.7,
        color="#222222",
        label="bins used",
    )
    _draw_binned(axes, whole, whole.bands[0], color="#BBBBBB", lw=0.7, zorder=0)
    _wavelength_axis(axes, whole.wavelength, _FLUX)


def _draw_binned(axes: Any, whole: Prepared, values: Array, **style: Any) -> None:
    """A line with breaks at the window's gaps."""
    breaks = [own[0] for own in whole.window.stretches[1:]]
    axes.plot(
        *(
            np.insert(own, breaks, np.nan)
            for own in (1e4 / whole.window.wavenumbers, values / _scale(whole))
        ),
        **style,
    )


def _wavelength_axis(axes: Any, microns: Array, label: str) -> None:
    low = max(microns[0], 2.75)
    high = min(microns[-1], 20)
    if high > 2 * low:
        axes.set_xscale("log")
        axes.set_xticks([3, 4, 5, 6, 7, 8, 10, 12, 15, 20])
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.set(xlim=(low, high), xlabel=f"Rest {WAVELENGTH.lower()}", ylabel=label)


def _draw_shares(
    axes: Any, answer: str, shares: dict[str, float], intervals: dict[str, list[float]], label: str
) -> None:
    if not shares:
        axes.text(
            0.5, 0.5, answer.capitalize().replace("pah", "PAH"), ha="center", va="center", wrap=True
        )
        axes.set_axis_off()
        return
    places = [index + 0.7 * (name in SIZE_CLASS_NAMES) for index, name in enumerate(shares)]
    axes.barh(
        places,
        shares.values(),
        0.7,
        color=[_COLOURS[name] for name in shares],
        tick_label=list(shares),
        alpha=0.8,
    )
    for place, name in zip(places, shares, strict=True):
        if name in intervals:
            axes.plot(intervals[name], [place, place], color="black", marker="|")
    axes.set(xlim=(0, 1), xlabel=label)
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
