"""Units as files and users write them."""

import re
import warnings

from astropy import units

from schemas.errors import InputError
from screen.spectra import Array

_SPELLINGS = {
    r"\b(microns?|micromet(er|re)s?|mum)\b|[µμ]m": "um",
    r"\b(angstroms?|aa|a)\b|å": "Angstrom",
    # Only the kind of a flux matters here, so milli or mega makes no difference.
    r"\b[munkµμ]?(jy|janskys?)\b": "Jy",
    r"\b[mn]?w(atts?)?\b": "W",
    r"\bhz\b": "Hz",
    r"\bghz\b": "GHz",
    r"\bthz\b": "THz",
    r"\bev\b": "eV",
    r"\bergs\b": "erg",
    "−": "-",
    r"/\s*cm\^?-1": " cm",
    r"/\s*(pix(el)?|beam|spaxel)\b": "",
    "²": "2",
    "⁻¹": "-1",
}
# A flux of each kind times this power of the wavelength is a flux per frequency.
_POWERS = {
    units.Jy: 0,
    units.W / units.Hz: 0,
    units.J * units.m: 0,
    units.W / units.m**2: 1,
    units.W / units.m**3: 2,
}


def parse_unit(text: str) -> units.UnitBase | None:
    text = text.strip().lower()
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", units.UnitsWarning)
        try:
            return units.Unit(text) if text else None
        except (ValueError, TypeError):
            return None


def to_micrometres(values: Array, text: str) -> Array:
    unit = parse_unit(text)
    if unit is None or not unit.is_equivalent(units.um, units.spectral()):
        raise InputError(f"{text!r} is not a unit of wavelength, wavenumber or frequency")
    return unit.to(units.um, values, units.spectral())


def is_absorption(text: str) -> bool:
    unit = parse_unit(text)
    return unit is not None and unit.is_equivalent(units.km / units.mol)


def wavelength_power(text: str) -> int:
    """The power of the wavelength that turns a flux in this unit into one per frequency."""
    unit = parse_unit(text)
    if unit is not None:
        powers = dict(zip(unit.bases, unit.powers, strict=True))
        # A flux per wavenumber has the dimensions of a luminosity per wavelength, so look at how
        # it is written.
        per_wavenumber = {units.W / units.m: 0} if powers.get(units.cm) == 1 else {}
        for kind, power in (_POWERS | per_wavenumber).items():
            if unit.is_equivalent((kind, kind / units.sr)):
                return power
    raise InputError(f"{text!r} is not a flux unit such as Jy, MJy/sr, W/m2/um or W/m2")
