"""The look that all figures share, and saving them."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from schemas.errors import InputError
from screen.formats.outputs import BLANK_STAMP, Output

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
CHARGE_COLOURS = {-1: PALETTE[0], 0: "#222222", 1: PALETTE[1], 2: PALETTE[2]}
WAVELENGTH = "Wavelength (µm)"
WAVENUMBER = "Wavenumber (cm$^{-1}$)"
EMD = "EMD (cm$^{-1}$)"
# Where each format keeps the name of the program that made it.
_STAMP_OPTIONS: dict[str, Any] = {
    ".png": {"metadata": {"Software": BLANK_STAMP}},
    ".pdf": {"metadata": {"Creator": BLANK_STAMP}},
    ".svg": {"metadata": {"Creator": BLANK_STAMP}},
    ".eps": {"metadata": {"Creator": BLANK_STAMP}},
    ".jpg": {"pil_kwargs": {"comment": BLANK_STAMP}},
}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.prop_cycle": cycler(color=PALETTE),
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "mathtext.default": "regular",
    "figure.constrained_layout.use": True,
}


def styled[**Arguments](draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(_STYLE):
            return draw(*arguments, **options)

    return in_style


def panels(
    n_rows: int, n_columns: int, width: float, height: float, **options: Any
) -> tuple[Figure, Any]:
    """A figure of this size in inches, and its axes as a 2-D array."""
    figure = Figure(figsize=(width, height))
    return figure, figure.subplots(n_rows, n_columns, squeeze=False, **options)


def literal(text: object) -> str:
    """A user's text, which Matplotlib must not read as mathematics, nor an SVG as markup."""
    printable = "".join(each if each.isprintable() else " " for each in str(text))
    return printable.replace("$", r"\$")


def formula_label(formula: str, charge: int = 0) -> str:
    sign = {-1: "$^{-}$", 1: "$^{+}$", 2: "$^{2+}$"}.get(charge, "")
    return (re.sub(r"(\d+)", r"$_{\1}$", formula) + sign).replace("$$", "")


def check_figure_output(output: Output) -> None:
    if output.suffix not in _STAMP_OPTIONS:
        raise InputError(f"{output.path}: name a {', '.join(_STAMP_OPTIONS)} file")
    output.check()


def save_figure(figure: Figure, output: Output) -> None:
    check_figure_output(output)
    with output.writing() as partial, matplotlib.rc_context(_STYLE):
        figure.savefig(partial, dpi=200, **_STAMP_OPTIONS[output.suffix])
