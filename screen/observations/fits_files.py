"""FITS spectra: tables such as JWST's x1d, 1-D images, and cubes."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning

from schemas.errors import InputError
from screen.observations.columns import Column, choose_columns
from screen.spectra import Array

# About a whole JWST MIRI mosaic of 200 × 200 pixels.
MAX_VALUES = 400_000_000
_DO_NOT_USE = 1

Found = tuple[Column, Column, Column | None, Any]


def read_fits(path: Path) -> Found:
    """Wavelength, flux and error, and a cube's celestial header. Spectra run along axis 0."""
    with warnings.catch_warnings():
        # Headers of real instruments break the standard in many harmless ways.
        warnings.simplefilter("ignore", AstropyWarning)
        try:
            with fits.open(path) as extensions:
                return _spectrum_in(path, extensions)
        except (OSError, TypeError, KeyError, fits.VerifyError) as error:
            raise InputError(f"{path} is a damaged or truncated FITS file: {error}") from None


def _spectrum_in(path: Path, extensions: Any) -> Found:
    images = [part for part in extensions if part.is_image and part.shape]
    cubes = [part for part in images if sum(size > 1 for size in part.shape[:-2]) == 1]
    tables = [
        part
        for part in extensions
        if isinstance(part, fits.BinTableHDU | fits.TableHDU) and len(part.columns) > 1
    ]
    if cubes:
        return _cube(path, extensions, cubes[0])
    if tables and (not images or any("wave" in name.lower() for name in tables[0].columns.names)):
        return (*_table(path, tables), None)
    for image in images:
        if len(image.shape) > 1:
            size = " × ".join(map(str, image.shape[::-1]))
            raise InputError(f"{path} is a 2-D image ({size}), not a spectrum or a cube")
        flux = Column("flux", np.array(image.data, float), image.header.get("BUNIT"))
        return _axis(path, extensions, image.header, 1), flux, None, None
    raise InputError(f"{path} holds no spectrum")


def _table(path: Path, tables: list[Any]) -> tuple[Column, Column, Column | None]:
    """A spectrum is in a table's rows, or in the cells of its only row."""
    table = tables[0]
    if sum(other.name == table.name == "EXTRACT1D" for other in tables) > 1:
        raise InputError(
            f"{path} holds several extractions: save the one that you want as a file of its own"
        )
    numeric = [column for column in table.columns if table.data[column.name].dtype.kind in "fiu"]
    columns = [
        Column(c.name, np.squeeze(np.array(table.data[c.name], float)), c.unit) for c in numeric
    ]
    named = {column.name.upper(): column for column in columns}
    wavelength, flux, error = choose_columns(path, columns)
    # An x1d file of an extended source may fill only its surface brightness.
    if "SURF_BRIGHT" in named and not np.nan_to_num(flux.values).any():
        flux, error = named["SURF_BRIGHT"], named.get("SB_ERROR")
    if wavelength.values.ndim != 1 or flux.values.shape != wavelength.values.shape:
        raise InputError(
            f"{path} holds several spectra: save the one that you want as a file of its own"
        )
    if "DQ" in named:
        flux.values[named["DQ"].values.astype(np.int64) & _DO_NOT_USE > 0] = np.nan
    return wavelength, flux, error


def _cube(path: Path, extensions: Any, cube: Any) -> Found:
    if np.prod(cube.shape) > MAX_VALUES:
        raise InputError(f"{path} has more than {MAX_VALUES:,} values: cut out a part of the cube")

    def beside(name: str) -> Array | None:
        fits_cube = name in extensions and extensions[name].shape == cube.shape
        return np.array(extensions[name].data).reshape(-1, *cube.shape[-2:]) if fits_cube else None

    flux = np.array(cube.data, np.float32).reshape(-1, *cube.shape[-2:])
    errors, quality = beside("ERR"), beside("DQ")
    if quality is not None:
        flux[quality.astype(np.int64) & _DO_NOT_USE > 0] = np.nan
    return (
        _axis(path, extensions, cube.header, 3),
        Column("flux", flux, cube.header.get("BUNIT")),
        None if errors is None else Column("error", errors.astype(np.float32)),
        _celestial(cube.header),
    )


def _axis(path: Path, extensions: Any, header: Any, axis: int) -> Column:
    unit = header.get(f"CUNIT{axis}")
    if f"PS{axis}_0" in header:
        table, name = extensions[header[f"PS{axis}_0"]], header[f"PS{axis}_1"]
        return Column(
            "wavelength",
            np.array(table.data[name], float).ravel(),
            table.columns[name].unit or unit,
        )
    step = header.get(f"CD{axis}_{axis}") or header.get(f"CDELT{axis}", 0) * header.get(
        f"PC{axis}_{axis}", 1
    )
    if not step or f"CRVAL{axis}" not in header:
        raise InputError(
            f"{path} has no wavelength axis: it needs CRVAL{axis} and CDELT{axis}, or PS{axis}_0"
        )
    start = header[f"CRVAL{axis}"]
    # FITS counts pixels from 1.
    offsets = step * (np.arange(1, header[f"NAXIS{axis}"] + 1) - header.get(f"CRPIX{axis}", 0))
    is_logarithmic = str(header.get(f"CTYPE{axis}", "")).endswith("-LOG")
    return Column(
        "wavelength", start * np.exp(offsets / start) if is_logarithmic else start + offsets, unit
    )


def _celestial(header: Any) -> Any:
    """The keywords of the two sky axes, as they stand."""
    patterns = (
        "CTYPE[12]",
        "CUNIT[12]",
        "CRVAL[12]",
        "CRPIX[12]",
        "CDELT[12]",
        "CROTA[12]",
        "(PC|CD)[12]_[12]",
        r"PV[12]_\d+",
    )
    wanted = re.compile(
        "|".join([*patterns, "RADESYS", "EQUINOX", "LONPOLE", "LATPOLE", r"[AB]P?_(ORDER|\d_\d)"])
    )
    return fits.Header([card for card in header.cards if wanted.fullmatch(card.keyword)])
