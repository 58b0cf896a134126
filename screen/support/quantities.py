"""Taking astropy Quantities wherever a plain number has a fixed unit."""

from typing import Any

from schemas.errors import InputError


def magnitude(value: Any, unit: str, name: str, spectral: bool = False) -> Any:
    """A Quantity in this unit. Anything without a unit is returned as it is.

    `spectral` converts between wavelength, wavenumber, frequency and a photon's energy. That
    suits a position in a spectrum, and not a width or a shift.
    """
    if getattr(value, "unit", None) is None:
        return value
    # Only those who pass a Quantity wait for astropy, and they have it loaded.
    from astropy import units

    try:
        return units.Quantity(value).to_value(unit, units.spectral() if spectral else [])
    except units.UnitsError:
        raise InputError(
            f"{name} is in {value.unit}, which cannot be converted to {unit}"
        ) from None


def spectral_range(ends: Any, unit: str, name: str) -> tuple[float, float]:
    """Two plain numbers, or two Quantities in any spectral unit and order."""
    low, high = (float(magnitude(end, unit, name, spectral=True)) for end in ends)
    has_unit = hasattr(ends[0], "unit")
    return (high, low) if has_unit and high < low else (low, high)
