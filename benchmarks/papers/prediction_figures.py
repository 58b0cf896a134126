"""The prediction paper's figures."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from schemas.bands import BAND_WINDOWS_UM
from schemas.grid import BANDS, CENTRES, EDGES
from schemas.limits import CHARGE_NAMES, CHARGES
from screen.formats.references.table import References
from screen.plots.style import (
    CHARGE_COLOURS,
    EMD,
    PALETTE,
    WAVELENGTH,
    WAVENUMBER,
    formula_label,
    panels,
    styled,
)
from screen.spectra.bands import WINDOWS
from screen.support.arrays import Array

_SIZE_EDGES = np.array([6, 20, 30, 40, 50, 70, 100, 150, 520])
_CARBONS = "Carbon atoms"


def _log_carbons(axes: Any) -> None:
    axes.set_xscale("log")
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.set_xticks(
        [
            tick
            for tick in (10, 20, 50, 100, 200, 400)
            if axes.get_xlim()[0] <= tick <= axes.get_xlim()[1]
        ]
    )


@styled
def sizes(references: References) -> Figure:
    """Side by side and on a logarithmic scale, since stacked ions would vanish under the
    neutrals.
    """
    figure, ((axes,),) = panels(1, 1, 6, 3.2)
    carbons = references.molecules["n_carbon"]
    charges = np.unique(references.charges)
    labels = [f"{CHARGE_NAMES[q]} ({(references.charges == q).sum():,})" for q in charges]
    by_charge = [carbons[references.charges == charge] for charge in charges]
    edges = np.geomspace(carbons.min() - 0.5, carbons.max() + 0.5, 15)
    axes.hist(by_charge, edges, color=[CHARGE_COLOURS[q] for q in charges], label=labels, log=True)
    axes.set(xlabel=_CARBONS, ylabel="Spectra")
    _log_carbons(axes)
    axes.legend()
    return figure


@styled
def mean_spectra(references: References) -> Figure:
    figure = Figure(figsize=(9, 6.5))
    grid = figure.add_gridspec(3, len(BAND_WINDOWS_UM), height_ratios=(1.3, 1, 1))
    whole = figure.add_subplot(grid[0, :])
    microns = 1e4 / CENTRES
    shares = references.spectra.shares
    close, places = (
        [figure.add_subplot(grid[row, column]) for column in range(grid.ncols)] for row in (1, 2)
    )
    with np.errstate(invalid="ignore"):
        positions = 1e4 * (shares @ WINDOWS) / (shares @ (WINDOWS * CENTRES[:, None]))
    size_bin = np.digitize(references.molecules["n_carbon"], _SIZE_EDGES)
    for charge in np.unique(references.charges):
        own = references.charges == charge
        colour = CHARGE_COLOURS[charge]
        mean = shares[own].mean(axis=0)
        whole.plot(microns, mean, color=colour, label=f"{CHARGE_NAMES[charge]} ({own.sum():,})")
        for index, (blue, red) in enumerate(BAND_WINDOWS_UM.values()):
            near = (microns > blue - 0.1) & (microns < red + 0.1)
            close[index].plot(microns[near], mean[near], color=colour)
            points = pl.DataFrame(
                {
                    "bin": size_bin[own],
                    "x": references.molecules["n_carbon"][own],
                    "y": positions[own, index],
                }
            )
            binned = (
                points.drop_nans()
                .group_by("bin")
                .agg(pl.mean("x", "y"), error=pl.std("y").fill_null(0))
                .sort("x")
            )
            places[index].errorbar(
                *binned["x", "y", "error"], color=colour, marker="o", ms=2.5, lw=0.7
            )
    for index, (band, window) in enumerate(BAND_WINDOWS_UM.items()):
        whole.axvspan(*window, color="#000000", alpha=0.05, lw=0)
        close[index].set(title=f"{band} µm", xlabel="µm")
        _log_carbons(places[index])
        places[index].set(xticks=[20, 100], xlabel=_CARBONS)
    whole.set(xlim=(2.5, 15), ylim=(0, None), xlabel=WAVELENGTH, ylabel="Mean share of its band")
    close[0].set_ylabel("Mean share")
    places[0].set_ylabel("Position (µm)")
    whole.legend(ncols=4)
    return figure


@styled
def encodings(errors: dict[str, pl.DataFrame]) -> Figure:
    figure, axes = panels(2, 2, 7.2, 4.8, sharex=True, sharey=True)
    for panel, (name, rows) in zip(axes.flat, errors.items(), strict=True):
        for band, colour in zip(("low", "high"), PALETTE, strict=False):
            values = rows[f"emd_{band}"].drop_nulls().to_numpy()
            panel.hist(
                values.clip(0.3, 500),
                np.geomspace(0.3, 500, 40),
                color=colour,
                alpha=0.6,
                label=f"{band} band, mean {values.mean():.1f}",
            )
            panel.axvline(values.mean(), color=colour, ls="--")
        panel.set(xscale="log", title=f"{name} ({len(rows):,} spectra)")
        panel.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=1)
    axes[0, 0].set_ylim(top=1.3 * axes[0, 0].get_ylim()[1])
    figure.supxlabel(EMD, size=9)
    figure.supylabel("Test spectra", size=9)
    return figure


def _mirror(axes: Any, above: Array, references: References, row: int, title: str) -> None:
    """The low band, with the reference upside down."""
    edges = EDGES[: BANDS[0].stop + 1]
    low = above[BANDS[0]]
    charge = references.charges[row]
    axes.stairs(low / low.sum(), edges, fill=True, color=CHARGE_COLOURS[charge])
    axes.stairs(-references.spectra.shares[row, BANDS[0]], edges, fill=True, color="#999999")
    name = formula_label(references.molecules.formula[row].decode(), charge)
    axes.set(title=f"{name}, {title}", xlim=(0, edges[-1]), yticks=[0])


@styled
def quartiles(references: References, predicted: Array, errors: Array) -> Figure:
    """The middle spectrum of each quartile of each charge: few skeletons have all four charges."""
    charges = [charge for charge in CHARGES if (references.charges == charge).any()]
    figure, axes = panels(4, len(charges), 2.4 * len(charges) + 0.6, 6.6, sharex=True)
    for column, charge in enumerate(charges):
        own = np.flatnonzero((references.charges == charge) & np.isfinite(errors))
        for quartile, panel in enumerate(axes[:, column]):
            row = own[np.argsort(errors[own])[int((quartile + 0.5) / 4 * len(own))]]
            _mirror(panel, predicted[row], references, row, f"EMD {errors[row]:.0f}")
    for quartile, panel in enumerate(axes[:, 0], 1):
        panel.set_ylabel(f"Quartile {quartile}")
    figure.supxlabel(f"{WAVENUMBER}; predicted above, DFT below", size=9)
    return figure


@styled
def error_against_size(errors: pl.DataFrame) -> Figure:
    figure, ((above,), (below,)) = panels(2, 1, 6, 4.4, sharex=True, height_ratios=(2, 1))
    for is_ion, colour, name in (
        (False, CHARGE_COLOURS[0], "neutrals"),
        (True, CHARGE_COLOURS[1], "ions"),
    ):
        rows = errors.filter((pl.col("charge") != 0) == is_ion).group_by(
            size=pl.col("n_carbon") // 10 * 10 + 5
        )
        binned = rows.agg(
            pl.mean("emd_low"), error=(pl.std("emd_low") / pl.len().sqrt()).fill_null(0), n=pl.len()
        ).sort("size")
        above.errorbar(
            *binned["size", "emd_low", "error"], color=colour, fmt="o", ms=3, lw=0.8, label=name
        )
        below.bar(binned["size"] + (2 if is_ion else -2), binned["n"], 4, color=colour)
    above.set(ylabel=f"Low-band {EMD}", ylim=(0, None))
    below.set(xlabel=_CARBONS, ylabel="Spectra", yscale="log", ylim=(0.7, None))
    above.legend()
    return figure


@styled
def laboratory(measured: References, spectra: Array, errors: Array, origins: list[str]) -> Figure:
    """At most ten, from the best match to the worst."""
    shown = np.argsort(errors)[np.unique(np.linspace(0, len(errors) - 1, 10).round().astype(int))]
    n_columns = min(2, len(shown))
    figure, axes = panels(
        -(-len(shown) // n_columns), n_columns, 3.6 * n_columns + 1.2, 0.8 * len(shown) + 2
    )
    for panel, row in zip(axes.flat, shown, strict=False):
        _mirror(panel, spectra[row], measured, row, f"{origins[row]}, EMD {errors[row]:.0f}")
    for panel in axes.flat[len(shown) :]:
        panel.set_axis_off()
    figure.supxlabel(f"{WAVENUMBER}; calculated above, laboratory below", size=9)
    return figure
