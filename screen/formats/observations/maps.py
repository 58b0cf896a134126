"""FITS maps with a cube's own sky coordinates."""

from typing import Any

import numpy as np
from astropy.io import fits

from schemas.errors import InputError
from screen.formats.outputs import BLANK_STAMP, Output
from screen.support.arrays import Array


def check_maps_output(output: Output) -> None:
    if output.suffix != ".fits":
        raise InputError(f"{output.path}: name a .fits file for the maps")
    output.check()


def write_maps(
    maps: dict[str, Array],
    units: dict[str, str],
    sky: Any,
    settings: dict[str, Any],
    output: Output,
) -> None:
    """One image extension a map, each with the `settings`. Pixels without an answer are NaN."""
    check_maps_output(output)
    cards = {f"HIERARCH FIT {name.upper()}": _card_value(value) for name, value in settings.items()}
    primary = fits.PrimaryHDU(
        header=fits.Header({"CREATOR": "pahscreen maps", "STAMP": BLANK_STAMP})
    )
    hdus = [primary]
    for name, values in maps.items():
        hdus.append(fits.ImageHDU(values.astype(np.float32), sky, name.upper()))
        hdus[-1].header["BUNIT"] = units.get(name, "")
    for hdu in hdus:
        hdu.header.update(cards)
    with output.writing() as partial:
        fits.HDUList(hdus).writeto(partial, output_verify="silentfix")


def _card_value(value: Any) -> Any:
    """A header takes numbers and printable ASCII, and a field may be named by a user's file."""
    if isinstance(value, int | float):
        return value
    return "free" if value is None else str(value).encode("unicode_escape").decode()
