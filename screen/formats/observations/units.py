"""Units as files and users write them. astropy does every conversion."""

import re
import warnings
from typing import Any

import numpy as np
from astropy import units

from schemas.errors import InputError
from screen.support.arrays import Array

# astropy's name for each word that is spelt otherwise, or in another letter case.
_SPELLINGS = {
    "um": "[uμµ]m|mum|microns?|micromet(er|re)s?",
    "Angstrom": "a|å|aa|ang|angstroms?",
    "Jy": "jy|janskys?",
    "uJy": "[uμµ]jy",
    "W": "w|watts?",
    "pix": "pix|pixel|spaxel",
    "erg": "ergs?",
    "s": "s|sec",
    **{name: name for name in ("m", "cm", "mm", "nm", "km", "sr", "arcsec", "beam", "mol")},
    **{name: name for name in ("nJy", "mW", "nW", "Hz", "GHz", "THz", "eV")},
}
_WORD = re.compile(r"[^\W\d_²³¹]+")
# A flux is per these without any effect on its shape.
_SKY_AREAS = (units.sr, units.rad, units.pix, units.beam)
# The last is the energy of one cascade, as in pahscreen's own exports.
_POWERS = (units.W / units.m**2, units.W, units.J)
_PER_WAVENUMBER = tuple(power * units.cm for power in _POWERS)


def parse_unit(text: Any) -> units.UnitBase | None:
    """None for text that is no unit."""
    if text is None or (
        isinstance(text, units.UnitBase) and not isinstance(text, units.UnrecognizedUnit)
    ):
        return text
    spelt = _WORD.sub(_spelt, str(text).strip().replace("−", "-"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", units.UnitsWarning)
        try:
            unit = units.Unit(spelt)
        except ValueError, TypeError:
            return None
    return unit if isinstance(unit, units.UnitBase) and unit.bases else None


def is_spectral(text: Any) -> bool:
    unit = parse_unit(text)
    return unit is not None and unit.is_equivalent((units.um, units.cm**-1, units.Hz))


def is_absorption(text: Any) -> bool:
    unit = parse_unit(text)
    return unit is not None and unit.is_equivalent(units.km / units.mol)


def to_micrometres(values: Array, text: Any) -> Array:
    unit = parse_unit(text)
    if unit is None or not unit.is_equivalent(units.um, units.spectral()):
        raise InputError(f"{str(text)!r} is not a unit of wavelength, wavenumber or frequency")
    with np.errstate(divide="ignore"):
        return unit.to(units.um, values, units.spectral())


def per_frequency(text: Any, microns: Array) -> tuple[Array, str]:
    """What turns a flux in this unit into one per hertz at each wavelength, and its power's unit.

    That is W/m2, or W for a luminosity, over any area of sky that the flux is per.
    """
    whole = parse_unit(text) or units.dimensionless_unscaled
    unit = _without_sky_area(whole)
    if _is_per_wavenumber(unit):
        power = next(each for each in _POWERS if unit.is_equivalent(each * units.cm))
        factor = unit.to(power * units.cm) / (units.cm**-1).to(units.Hz, 1, units.spectral())
        return np.full(len(microns), factor), str(power * whole / unit)
    density = units.spectral_density(microns * units.um)
    for power in _POWERS[:2]:
        if unit.is_equivalent(power / units.Hz, density):
            factors = unit.to(power / units.Hz, np.ones(len(microns)), density)
            return factors, str(power * whole / unit)
    raise InputError(f"{str(text)!r} is not a flux unit such as Jy, MJy/sr, W/m2/um or W/m2")


def error_factor(error_unit: Any, flux_unit: Any) -> float:
    """What brings errors to the flux's unit. Errors without a unit have that already."""
    if error_unit is None or flux_unit is None or str(error_unit) == str(flux_unit):
        return 1.0
    own = parse_unit(error_unit)
    wanted = parse_unit(flux_unit)
    if own is None or wanted is None or not own.is_equivalent(wanted):
        raise InputError(
            f"the errors are in {error_unit}, and the flux is in {flux_unit}: "
            "convert them, or say --error-column none"
        )
    return own.to(wanted)


def _spelt(word: re.Match[str]) -> str:
    # Only the first letter tells mega from milli.
    if word[0].lower() == "mjy":
        return word[0][0] + "Jy"
    names = (name for name, spelling in _SPELLINGS.items() if re.fullmatch(spelling, word[0], re.I))
    return next(names, word[0])


def _without_sky_area(unit: units.UnitBase) -> units.UnitBase:
    for base, power in zip(unit.bases, unit.powers, strict=True):
        if base.is_equivalent(_SKY_AREAS):
            unit /= base**power
    return unit


def _is_per_wavenumber(unit: units.UnitBase) -> bool:
    """W/m²/cm⁻¹ has the dimensions of a luminosity per wavelength, which is never per cm."""
    return unit.is_equivalent(_PER_WAVENUMBER) and units.cm in unit.bases
