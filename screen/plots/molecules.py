"""Drawing skeletons as vector graphics."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from screen.plots.drawing import drawing_of
from screen.plots.style import PALETTE, panels, styled

_ATOM_COLOURS = {"N": PALETTE[0], "O": PALETTE[1]}


def draw_molecule(axes: Any, smiles: str) -> None:
    bonds, labels, (width, height) = drawing_of(smiles)
    lines = LineCollection(list(bonds), colors="#222222", linewidths=1, capstyle="round")
    axes.add_collection(lines)
    box = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}
    for x, y, element, count in labels:
        hydrogens = {0: "", 1: "H"}.get(count, f"H$_{count}$")
        colour = _ATOM_COLOURS.get(element, "#222222")
        axes.text(
            x, y, element + hydrogens, color=colour, size=7, ha="center", va="center", bbox=box
        )
    axes.set(xlim=(-width, width), ylim=(-height, height), aspect="equal")
    axes.set_axis_off()


@styled
def structure_grid(smiles: list[str], titles: list[str]) -> Figure:
    n_columns = min(len(smiles), int(np.ceil(np.sqrt(1.4 * len(smiles)))))
    n_rows = -(-len(smiles) // n_columns)
    figure, axes = panels(n_rows, n_columns, 1.6 * n_columns, 1.45 * n_rows)
    for panel in axes.flat:
        panel.set_axis_off()
    for panel, text, title in zip(axes.flat, smiles, titles, strict=False):
        draw_molecule(panel, text)
        panel.set_anchor("N")
        panel.set_title(title, size=8)
    return figure
