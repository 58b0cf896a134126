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


def write_maps(maps: dict[str, Array], header: Any, output: Output) -> None:
    """One image extension a map. Pixels without an answer are NaN."""
    check_maps_output(output)
    primary = fits.PrimaryHDU(
        header=fits.Header({"CREATOR": "pahscreen maps", "STAMP": BLANK_STAMP})
    )
    images = [
        fits.ImageHDU(values.astype(np.float32), header, name.upper())
        for name, values in maps.items()
    ]
    with output.writing() as partial:
        fits.HDUList([primary, *images]).writeto(partial, output_verify="silentfix")
