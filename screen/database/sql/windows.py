"""absorption(a, b), emission(a, b) and peak(a, b): columns that are measured when asked for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
from sqlglot import exp

from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.errors import InputError

QUANTITIES = ("absorption", "emission", "peak")
_NUMBER = r"[0-9]*\.?[0-9]+\.?(?:[eE][-+]?[0-9]+)?"
_NAME = re.compile(rf"({'|'.join(QUANTITIES)})\(({_NUMBER}), ({_NUMBER})\)")
# The grid's short end. Past the other, numbers are more likely to be meant as wavenumbers.
_RANGE_UM = (2.63, 300.0)


class Window(NamedTuple):
    quantity: str
    blue_um: float
    red_um: float

    @classmethod
    def named(cls, name: str) -> Window | None:
        """None for an ordinary column's name."""
        if not (found := _NAME.fullmatch(name)):
            return None
        blue, red = sorted(map(float, found.groups()[1:]))
        if not (0 < blue < red and red > _RANGE_UM[0] and blue <= _RANGE_UM[1]):
            raise InputError(
                f"{name}: a window is two different wavelengths in µm, and must reach into "
                f"{_RANGE_UM[0]:g} to {_RANGE_UM[1]:g} µm"
            )
        return cls(found[1], blue, red)

    @property
    def wavenumbers(self) -> tuple[float, float]:
        return 1e4 / self.red_um, 1e4 / self.blue_um


def as_column(node: exp.Expr) -> exp.Expr:
    """A window's call as a column, which `Reader.with_windows` adds. Other nodes stay."""
    quantity = node.name.lower() if isinstance(node, exp.Anonymous) else None
    if quantity not in QUANTITIES:
        return node
    name = f"{quantity}({', '.join(argument.sql() for argument in node.expressions)})"
    if not Window.named(name):
        raise InputError(f"{quantity} takes two wavelengths in µm, as in {quantity}(16.2, 16.6)")
    return exp.column(name, quoted=True)


def windows_in(expressions: Iterable[pl.Expr | str], bands_too: bool = False) -> dict[str, Window]:
    """By their columns' names. With `bands_too`, the stored bands' emission counts as well."""
    bands = {
        band_column("emission", band): Window("emission", *limits)
        for band, limits in (BAND_WINDOWS_UM.items() if bands_too else ())
    }
    roots = (
        name
        for each in expressions
        for name in ([each] if isinstance(each, str) else each.meta.root_names())
    )
    return {name: window for name in roots if (window := Window.named(name) or bands.get(name))}
