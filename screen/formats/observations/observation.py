"""One type for an observation, whatever its source's format and units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.errors import InputError
from screen.formats.observations import units
from screen.formats.observations.columns import Column, Found, plain_values
from screen.spectra.binning import bin_lines
from screen.support.arrays import Array

_MIN_POINTS = 8


@dataclass(frozen=True, repr=False)
class Observation:
    """Pixels × wavelengths of flux per frequency, on any scale. Wavelengths ascend, in µm.

    A single spectrum is one pixel. A cube has a `shape`, and the `header` of its sky axes.
    The flux times `scale` is in `power_unit` per hertz.
    """

    wavelength: Array
    flux: Array
    error: Array | None = None
    shape: tuple[int, ...] | None = None
    header: Any = None
    is_absorption: bool = False
    scale: float = 1e-26
    power_unit: str = "W / m2"

    def __repr__(self) -> str:
        blue, red = self.wavelength[[0, -1]]
        pixels = f", {' × '.join(map(str, self.shape))} pixels" if self.shape else ""
        return f"<Observation: {len(self.wavelength):,} points, {blue:.3g} to {red:.3g} µm{pixels}>"

    @classmethod
    def of(
        cls,
        wavelength: Any,
        flux: Any,
        error: Any = None,
        wavelength_unit: str | None = None,
        flux_unit: str | None = None,
    ) -> Observation:
        """From arrays or Quantities with the spectrum along axis 0, in any order.

        Plain arrays are in µm and Jy, unless a unit is named. Masked values are left out.
        """
        from astropy.nddata import NDUncertainty, StdDevUncertainty

        if isinstance(error, NDUncertainty):
            deviations = error.represent_as(StdDevUncertainty)
            errors: Column | None = Column(
                "error", np.array(deviations.array, float), deviations.unit
            )
        else:
            errors = None if error is None else _column("error", error, None, None)
        found = Found(
            _column("wavelength", wavelength, wavelength_unit, "um"),
            _column("flux", flux, flux_unit, "Jy"),
            errors,
        )
        return cls.of_columns(found)

    @classmethod
    def of_columns(cls, found: Found) -> Observation:
        """The columns' arrays become the observation's own, so that a cube is never copied."""
        microns = units.to_micrometres(found.wavelength.values.astype(float), found.wavelength.unit)
        shape = found.flux.values.shape
        if microns.ndim != 1 or microns.shape != shape[:1]:
            raise InputError(
                f"there are {microns.size:,} wavelengths for fluxes of the shape {shape}"
            )
        if found.error and found.error.values.shape != shape:
            raise InputError(f"the errors have the shape {found.error.values.shape}, not {shape}")
        is_absorption = units.is_absorption(found.flux.unit)
        flux = found.flux.values.reshape(len(microns), -1)
        is_usable = np.isfinite(microns) & (microns > 0)
        has_flux = (
            np.array([np.isfinite(row).any() for row in flux])
            if shape[1:]
            else np.isfinite(flux[:, 0])
        )
        if len(np.unique(microns[is_usable & has_flux])) < (1 if is_absorption else _MIN_POINTS):
            raise InputError(
                f"a spectrum needs at least {_MIN_POINTS} wavelengths with an unmasked flux"
            )
        # Leaving out a cube's empty planes would copy it.
        kept = np.flatnonzero(is_usable if shape[1:] else is_usable & has_flux)
        kept = kept[np.argsort(microns[kept], kind="stable")]
        microns = microns[kept]
        flux = _rows(flux, kept)
        error = _errors(found, kept)
        scale, power_unit = 1.0, ""
        if not is_absorption:
            factors, power_unit = units.per_frequency(found.flux.unit, microns)
            # A cube may be in single precision, which does not reach down to watts per hertz.
            scale = float(np.median(factors))
            factors = (factors / scale)[:, None]
            flux *= factors
            if error is not None:
                error *= factors
        if (np.diff(microns) == 0).any():
            microns, flux, error = _without_repeats(microns, flux, error, is_absorption)
        error = None if error is None else error.T
        sky = (shape[1:] or None, found.header)
        return cls(microns, flux.T, error, *sky, is_absorption, scale, power_unit)

    def on_grid(self) -> Array:
        """Absorption in km/mol, as lines or as bins, in pahscreen's bins."""
        return bin_lines(1e4 / self.wavelength, self.flux[0])


def _column(name: str, values: Any, named_unit: str | None, default_unit: str | None) -> Column:
    own_unit = getattr(values, "unit", None)
    if own_unit is not None and named_unit is not None and units.parse_unit(named_unit) != own_unit:
        raise InputError(f"the {name} is in {own_unit}, but its unit is given as {named_unit}")
    unit = own_unit if own_unit is not None else named_unit or default_unit
    return Column(name, plain_values(values).copy(), unit)


def _rows(values: Array, kept: Array) -> Array:
    """A view where the rows are in order already, forwards or backwards."""
    for step in (1, -1):
        if np.array_equal(kept, np.arange(len(values))[::step]):
            return values[::step]
    return values[kept]


def _errors(found: Found, kept: Array) -> Array | None:
    if found.error is None or not np.fmax.reduce(found.error.values, axis=None) > 0:
        return None
    errors = _rows(found.error.values.reshape(len(found.error.values), -1), kept)
    errors *= units.error_factor(found.error.unit, found.flux.unit)
    return errors


def _without_repeats(
    microns: Array, flux: Array, error: Array | None, is_absorption: bool
) -> tuple[Array, Array, Array | None]:
    """Measurements at one wavelength are averaged, but the lines of a degenerate pair add up."""
    distinct, starts = np.unique(microns, return_index=True)
    is_measured = np.isfinite(flux)
    counts = np.add.reduceat(is_measured, starts, dtype=flux.dtype)
    counts = np.where(counts == 0, np.nan, 1 if is_absorption else counts)
    flux = np.add.reduceat(np.where(is_measured, flux, 0), starts) / counts
    if error is not None:
        error = np.hypot.reduceat(np.where(is_measured, error, 0), starts) / counts
    return distinct, flux, error
