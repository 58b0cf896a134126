"""A radiation field as a user names it, which may be a file with a star's spectrum."""

import re
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any

from schemas.errors import InputError
from screen.spectra.fields import Field


def read_field(value: Any) -> Field:
    """Return the field of "8 eV", "17000 K", "isrf", a Quantity, or a star's spectrum.

    A spectrum is a path, an astropy table, a specutils `Spectrum` or an `Observation`.
    """
    is_text = isinstance(value, str) and not Field.is_named_by(value)
    is_file = isinstance(value, PathLike) or (is_text and isfile(value))  # noqa: PTH113
    if not (is_file or hasattr(value, "colnames") or hasattr(value, "flux")):
        return Field.of(value)
    from screen.formats.observations.reading import read_observation

    name = Path(value).name if is_file else "the star's spectrum"
    try:
        star = read_observation(value)
    except InputError as error:
        header = "name them in its header, as in `wavelength (nm), flux (W/m2/nm)`"
        raise InputError(f"the field: {re.sub('give --.*', header, str(error))}") from None
    if star.shape or star.is_absorption:
        raise InputError(f"{name} is not one spectrum of a star's flux")
    return Field.of_star(name, star.wavelength, star.flux[0])
