"""FITS maps with a cube's own sky coordinates."""

from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from schemas.errors import InputError
from screen.files.saving import replacing
from screen.spectra import Array


def check_maps_path(path: Path) -> None:
    """Only maps that pahscreen wrote are ever replaced."""
    if path.suffix.lower() != ".fits":
        raise InputError(f"{path}: name a .fits file for the maps")
    if path.exists():
        with path.open("rb") as file:
            if b"CREATOR = 'pahscreen maps'" not in file.read(2880):
                raise InputError(f"{path} exists, and is never overwritten: choose another name")


def write_maps(maps: dict[str, Array], header: Any, path: Path) -> None:
    """One image extension a map. Pixels without an answer are NaN."""
    check_maps_path(path)
    primary = fits.PrimaryHDU(header=fits.Header({"CREATOR": "pahscreen maps"}))
    images = [
        fits.ImageHDU(values.astype(np.float32), header, name.upper())
        for name, values in maps.items()
    ]
    with replacing(path) as partial:
        fits.HDUList([primary, *images]).writeto(partial, output_verify="silentfix")
