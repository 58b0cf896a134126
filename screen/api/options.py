"""The keyword arguments that several public functions share.

A number that has a unit may also be an astropy Quantity.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict


class SelectionOptions(TypedDict, total=False):
    """Which rows, beside `where`, and in which order. See docs/querying.md."""

    sort: str | Sequence[str] | None
    limit: int | None
    ids: Iterable[int] | None
    smiles: str | None
    formula: str | None
    smarts: str | None


class PlotOptions(SelectionOptions, total=False):
    """The axes of a plot, and how spectra are drawn. Widths and shifts are in cm⁻¹."""

    unit: Literal["um", "cm-1"]
    limits: tuple[float, float]
    x: str
    y: str
    log_x: bool
    log_y: bool
    emission: bool
    energy_ev: float
    field: Any
    temperature: Literal["cascade", "peak"] | float
    profile: Literal["lorentzian", "gaussian", "drude"]
    fwhm: float
    shift: float


class ObservationOptions(TypedDict, total=False):
    """How to read an observed spectrum, and what to assume of it. See docs/observations.md."""

    wavelength_column: str | int | None
    flux_column: str | int | None
    error_column: str | int | None
    wavelength_unit: str | None
    flux_unit: str | None
    redshift: float
    tau_silicate: float
    field: Any
    energy: float
    shift: float
    fwhm: float
    stretch_scale: float
    window: tuple[float, float]
    mask: Sequence[tuple[float, float]]
    remove_continuum: bool
    remove_gas_lines: bool
