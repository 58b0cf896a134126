"""Figures of spectra."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from schemas.errors import InputError
from schemas.limits import CHARGE_NAMES
from screen.plots.molecules import draw_molecule
from screen.plots.style import (
    CHARGE_COLOURS,
    WAVELENGTH,
    WAVENUMBER,
    formula_label,
    literal,
    panels,
    styled,
)
from screen.spectra.rendering import Rendering
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array

_N_POINTS = 2500
_DEFAULT_RANGES = {"um": (2.8, 20.0), "cm-1": (300.0, 3300.0)}


@dataclass(frozen=True)
class Axis:
    """The horizontal axis: "um" or "cm-1", with a range in that unit."""

    unit: str = "um"
    limits: tuple[float, float] | None = None

    @property
    def values(self) -> Array:
        if self.unit not in _DEFAULT_RANGES:
            raise InputError(f"the unit must be um or cm-1, not {self.unit}")
        low, high = self.limits or _DEFAULT_RANGES[self.unit]
        if not 0 < low < high:
            raise InputError("a range needs 0 < MIN < MAX")
        return np.geomspace(low, high, _N_POINTS)

    @property
    def wavenumbers(self) -> Array:
        return 1e4 / self.values if self.unit == "um" else self.values

    def finish(self, axes: Any, is_bottom: bool = True) -> None:
        axes.set(xlim=self.values[[0, -1]], ylim=(0, axes.get_ylim()[1] * 1.15))
        axes.minorticks_on()
        if is_bottom:
            axes.set_xlabel(WAVELENGTH if self.unit == "um" else WAVENUMBER)


def _strength_label(rendering: Rendering, absolute: bool) -> str:
    if rendering.emission:
        return f"Emission, {literal(rendering.field)} (meV per cm$^{{-1}}$)"
    return (
        "Absorption (km mol$^{-1}$ per cm$^{-1}$)"
        if absolute
        else "Absorption (share of band per cm$^{-1}$)"
    )


def _in_label_units(curves: Array, rendering: Rendering) -> Array:
    return curves * (1e3 if rendering.emission else 1)


@styled
def spectra_with_molecules(
    spectra: Spectra, titles: list[str], rendering: Rendering, axis: Axis
) -> Figure:
    """One panel for each spectrum, with its molecule beside it."""
    figure, axes = panels(len(spectra), 2, 7.2, 1.25 * len(spectra) + 1.5, width_ratios=(4, 1))
    curves = _in_label_units(spectra.rendered(rendering, axis.wavenumbers), rendering)
    for index, (panel, beside) in enumerate(axes):
        panel.plot(axis.values, curves[index], color=CHARGE_COLOURS[spectra.charge[index]])
        panel.text(0.98, 0.9, titles[index], transform=panel.transAxes, ha="right", va="top")
        axis.finish(panel, index == len(axes) - 1)
        panel.tick_params(labelbottom=index == len(axes) - 1)
        draw_molecule(beside, spectra.smiles[index])
    figure.supylabel(_strength_label(rendering, bool(spectra.absolute.all())), size=9)
    return figure


@styled
def charges_together(spectra: Spectra, rendering: Rendering, axis: Axis) -> Figure:
    """One molecule's charge states, stacked on one scale."""
    figure = Figure(figsize=(7.2, 1.0 * len(spectra) + 1.6))
    grid = figure.add_gridspec(len(spectra), 2, width_ratios=(4, 1), hspace=0)
    curves = _in_label_units(spectra.rendered(rendering, axis.wavenumbers), rendering)
    for index, charge in enumerate(spectra.charge):
        panel = figure.add_subplot(grid[index, 0])
        panel.plot(axis.values, curves[index], color=CHARGE_COLOURS[charge])
        panel.text(
            0.98,
            0.88,
            CHARGE_NAMES[charge],
            transform=panel.transAxes,
            ha="right",
            va="top",
            color=CHARGE_COLOURS[charge],
        )
        if spectra.absolute.all():
            panel.set_ylim(0, curves.max())
        axis.finish(panel, index == len(spectra) - 1)
        panel.tick_params(labelbottom=index == len(spectra) - 1)
    beside = figure.add_subplot(grid[:, 1], title=formula_label(spectra.formula[0]))
    draw_molecule(beside, spectra.smiles[0])
    figure.supylabel(_strength_label(rendering, bool(spectra.absolute.all())), size=9)
    return figure


@styled
def coadded(
    by_charge: dict[int, tuple[int, Array]], rendering: Rendering, axis: Axis, absolute: bool
) -> Figure:
    """The mean curve of a selection, and what each charge's count and summed curve add to it."""
    figure, ((axes,),) = panels(1, 1, 7.2, 3.2)
    n_rows = sum(count for count, _ in by_charge.values())
    parts = {
        charge: _in_label_units(curve / n_rows, rendering)
        for charge, (_, curve) in by_charge.items()
    }
    axes.fill_between(
        axis.values, sum(parts.values()), color="#D9D9D9", lw=0, label=f"mean of {n_rows:,} spectra"
    )
    for charge, curve in parts.items():
        axes.plot(
            axis.values,
            curve,
            color=CHARGE_COLOURS[charge],
            label=f"{CHARGE_NAMES[charge]} ({by_charge[charge][0]:,})",
        )
    axis.finish(axes)
    axes.set_ylabel(_strength_label(rendering, absolute))
    axes.legend(loc="upper right")
    return figure
