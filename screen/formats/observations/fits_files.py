"""FITS spectra: tables such as JWST's x1d, 1-D images, and cubes."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.nddata import InverseVariance, StdDevUncertainty, VarianceUncertainty
from astropy.table import Table
from astropy.utils.exceptions import AstropyWarning

from schemas.errors import InputError, refuse_options
from screen.formats.observations.columns import (
    Choice,
    Column,
    Found,
    choose_columns,
    is_masked,
    table_columns,
)
from screen.support.arrays import Array

# About a whole JWST MIRI mosaic of 200 × 200 pixels.
MAX_VALUES = 400_000_000
_VALUES_AT_ONCE = 1 << 20
_MASKS = ("DQ", "MASK")
_UNCERTAINTIES = {
    **dict.fromkeys(("ERR", "ERROR", "UNC", "UNCERT", "SIGMA", "STD"), StdDevUncertainty),
    **dict.fromkeys(("VAR", "VARIANCE"), VarianceUncertainty),
    "IVAR": InverseVariance,
}


def read_fits(path: Path, choice: Choice) -> Found:
    with warnings.catch_warnings():
        # Headers of real instruments break the standard in many harmless ways.
        warnings.simplefilter("ignore", AstropyWarning)
        try:
            with fits.open(path, memmap=False) as extensions:
                return _spectrum_in(path, extensions, choice)
        except InputError:
            raise
        except (OSError, TypeError, KeyError, ValueError, fits.VerifyError) as error:
            raise InputError(f"{path} is a damaged or truncated FITS file: {error}") from None


def _spectrum_in(path: Path, extensions: Any, choice: Choice) -> Found:
    images = [
        part
        for part in extensions
        if part.is_image and part.shape and part.name not in (*_MASKS, *_UNCERTAINTIES)
    ]
    cubes = [part for part in images if sum(size > 1 for size in part.shape[:-2]) == 1]
    tables = [
        part
        for part in extensions
        if isinstance(part, fits.BinTableHDU | fits.TableHDU) and len(part.columns) > 1
    ]
    if cubes:
        return _image(path, extensions, cubes[0], choice)
    if tables and (not images or any("wave" in name.lower() for name in tables[0].columns.names)):
        return _table(path, tables, choice)
    if not images:
        raise InputError(f"{path} holds no spectrum")
    image = images[0]
    if len(image.shape) == 1:
        return _image(path, extensions, image, choice)
    if "COL01DEF" in image.header:
        return choose_columns(path, _cassis_columns(image), choice)
    size = " × ".join(map(str, image.shape[::-1]))
    raise InputError(f"{path} is a 2-D image ({size}), not a spectrum or a cube")


def _table(path: Path, tables: list[Any], choice: Choice) -> Found:
    """A spectrum is in a table's rows, or in the cells of its only row."""
    if sum(other.name == tables[0].name == "EXTRACT1D" for other in tables) > 1:
        raise InputError(
            f"{path} holds several extractions: save the one that you want as a file of its own"
        )
    columns = table_columns(Table.read(tables[0], unit_parse_strict="silent"))
    named = {column.name.upper(): column for column in columns}
    # An x1d file of an extended source may fill only its surface brightness.
    is_extended = {"FLUX", "SURF_BRIGHT"} <= named.keys() and not np.nan_to_num(
        named["FLUX"].values
    ).any()
    if is_extended and choice.flux_column is None:
        error_column = choice.error_column or ("SB_ERROR" if "SB_ERROR" in named else "none")
        choice = Choice(choice.wavelength_column, "SURF_BRIGHT", error_column)
    return choose_columns(path, columns, choice)


def _cassis_columns(image: Any) -> list[Column]:
    """Spitzer's CASSIS archive stores a table as an image: µm, flux, total error, and others."""
    unit = image.header.get("BUNIT", "Jy")
    labels = (("wavelength", "um"), ("flux", unit), ("error", unit))
    return [
        Column(name, np.array(values, float), own_unit)
        for (name, own_unit), values in zip(labels, image.data.T, strict=False)
    ]


def _image(path: Path, extensions: Any, image: Any, choice: Choice) -> Found:
    """A cube or a 1-D image, with the extensions of the same shape that describe it."""
    refuse_options(
        f"goes with a table, and {path} is an image",
        wavelength_column=choice.wavelength_column,
        flux_column=choice.flux_column,
        error_column=None if choice.error_column == "none" else choice.error_column,
    )
    if np.prod(image.shape) > MAX_VALUES:
        raise InputError(f"{path} has more than {MAX_VALUES:,} values: cut out a part of the cube")
    is_cube = len(image.shape) > 1
    beside = [part for part in extensions if part.is_image and part.shape == image.shape]
    flux = np.empty(image.shape, np.float32 if is_cube else float)
    for place, values in _slabs(image):
        flux[place] = values
    for mask in (part for part in beside if part.name in _MASKS):
        for place, values in _slabs(mask):
            flux[place][is_masked(mask.name, values)] = np.nan
    shape = (-1, *image.shape[-2:]) if is_cube else (-1,)
    uncertainty = next((part for part in beside if part.name in _UNCERTAINTIES), None)
    has_errors = uncertainty is not None and choice.error_column is None
    return Found(
        _axis(path, extensions, image.header, 3 if is_cube else 1),
        Column("flux", flux.reshape(shape), image.header.get("BUNIT")),
        _errors(uncertainty, flux.dtype, shape) if has_errors else None,
        _celestial(image.header) if is_cube else None,
    )


def _errors(extension: Any, dtype: Any, shape: tuple[int, ...]) -> Column:
    # astropy's own files name the kind of uncertainty in UTYPE.
    kinds = {kind.__name__: kind for kind in _UNCERTAINTIES.values()}
    kind = kinds.get(extension.header.get("UTYPE"), _UNCERTAINTIES[extension.name])
    errors = np.empty(extension.shape, dtype)
    for place, values in _slabs(extension):
        with np.errstate(divide="ignore", invalid="ignore"):
            errors[place] = kind(values).represent_as(StdDevUncertainty).array
    unit = extension.header.get("BUNIT") if kind is StdDevUncertainty else None
    return Column("error", errors.reshape(shape), unit or None)


def _slabs(image: Any) -> Iterator[tuple[tuple[Any, ...], Array]]:
    """An image in parts, each with its index, so that no whole second copy is ever held."""
    # A radio cube has a first axis of one polarisation.
    leading = (0,) * (len(image.shape) == 4 and image.shape[0] == 1)
    n_planes, *plane = image.shape[len(leading) :]
    step = max(1, _VALUES_AT_ONCE // int(np.prod(plane)))
    for first in range(0, n_planes, step):
        place = (*leading, slice(first, first + step))
        yield place, image.section[place]


def _axis(path: Path, extensions: Any, header: Any, axis: int) -> Column:
    unit = header.get(f"CUNIT{axis}")
    if f"PS{axis}_0" in header:
        table = extensions[header[f"PS{axis}_0"]]
        name = header[f"PS{axis}_1"]
        return Column(
            "wavelength",
            np.array(table.data[name], float).ravel(),
            table.columns[name].unit or unit,
        )
    # This axis alone, since the sky's keywords may be broken. Without its unit, it stays in that.
    # WCS would skip a number that is written as text.
    keywords = ("CRVAL{0}", "CRPIX{0}", "CDELT{0}", "CD{0}_{0}", "PC{0}_{0}")
    own = {name.format(1): float(header.get(name.format(axis), 0)) for name in keywords}
    kind = str(header.get(f"CTYPE{axis}", ""))
    if f"CRVAL{axis}" not in header or not (own["CD1_1"] or own["CDELT1"]) or kind.endswith("-TAB"):
        raise InputError(
            f"{path} has no wavelength axis: it needs CRVAL{axis} and CDELT{axis}, or PS{axis}_0"
        )
    from astropy.wcs import WCS

    if own["CD1_1"]:
        own |= {"CDELT1": 0, "PC1_1": 0}
    stated = {name: value for name, value in own.items() if value}
    wcs = WCS(stated | {"CTYPE1": kind}, fix=False)
    values = wcs.pixel_to_world_values(np.arange(header[f"NAXIS{axis}"]))
    # IRAF's mark for an axis that counts in powers of ten.
    return Column("wavelength", 10**values if header.get("DC-FLAG") == 1 else values, unit)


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
