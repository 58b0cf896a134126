"""The diagnostics paper's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from scipy.stats import linregress
from sklearn.metrics import confusion_matrix, r2_score

from screen.plots.density import density_map
from screen.plots.style import PALETTE, WAVELENGTH, panels, styled
from screen.support.arrays import Array


def ratio_against_size(n_carbon: Array, ratio: Array) -> tuple[Figure, dict[str, float]]:
    """The figure, and a power law with its R² on logarithmic and on linear axes."""
    line = linregress(np.log(n_carbon), np.log(ratio))
    law = {
        "factor": float(np.exp(line.intercept)),
        "exponent": line.slope,
        "r_squared_log": line.rvalue**2,
        "r_squared_linear": r2_score(ratio, np.exp(line.intercept) * n_carbon**line.slope),
    }
    return _with_law(n_carbon, ratio, law), law


@styled
def _with_law(n_carbon: Array, ratio: Array, law: dict[str, float]) -> Figure:
    figure = density_map(
        n_carbon, ratio, ("n_carbon", "11.2/3.3 µm emission of neutrals"), (False, True)
    )
    sizes = np.linspace(n_carbon.min(), n_carbon.max())
    label = (
        "{factor:.2g} N$^{{{exponent:.2f}}}$, R$^2$ = "
        "{r_squared_log:.2f} (log), {r_squared_linear:.2f} (linear)"
    )
    figure.axes[0].plot(
        sizes, law["factor"] * sizes ** law["exponent"], color=PALETTE[1], label=label.format(**law)
    )
    figure.axes[0].legend(loc="lower right")
    return figure


@styled
def confusion(true: Array, found: Array, names: Sequence[str]) -> Figure:
    present = np.union1d(true, found)
    counts = confusion_matrix(true, found, labels=present)
    labels = [names[index] for index in present]
    figure, ((axes,),) = panels(1, 1, 5.8, 5.4)
    axes.imshow(counts, cmap="Blues")
    for row, column in np.argwhere(counts):
        colour = "white" if counts[row, column] > counts.max() / 2 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", size=7, color=colour)
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Class found", ylabel="True class of the mixture")
    axes.tick_params(length=0)
    return figure


@styled
def importances(microns: Array, by_task: dict[str, Array], n_marked: int) -> Figure:
    figure, axes = panels(len(by_task), 1, 7.2, 1.5 * len(by_task) + 1.4, sharex=True)
    for (panel,), (task, values) in zip(axes, by_task.items(), strict=True):
        best = np.argsort(-values)[:n_marked]
        panel.vlines(microns, 0, values, color=PALETTE[0])
        listed = ", ".join(f"{value:.2f}" for value in microns[best])
        panel.plot(
            microns[best], values[best], "o", ms=4, color=PALETTE[1], label=f"{task}: {listed} µm"
        )
        panel.set(
            xscale="log",
            xlim=(2.75, 20),
            ylim=(0, 1.35 * values.max()),
            xticks=[3, 4, 5, 6, 7, 8, 10, 12, 15, 20],
        )
        panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panel.legend(loc="upper right")
    axes[-1, 0].set_xlabel(WAVELENGTH)
    figure.supylabel("Gini importance", size=9)
    return figure
