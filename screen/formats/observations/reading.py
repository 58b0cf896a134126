"""Observations from files, astropy tables and specutils spectra."""

import gzip
import unicodedata
import warnings
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from astropy.units import UnitsWarning

from schemas.errors import InputError, refuse_options
from screen.formats.observations.columns import Choice, Column, Found, choose_columns, table_columns
from screen.formats.observations.joining import join
from screen.formats.observations.observation import Observation
from screen.formats.observations.text_tables import read_plain_columns
from screen.formats.observations.units import error_factor
from screen.formats.text import open_text

READING_OPTIONS = (
    "wavelength_column",
    "flux_column",
    "error_column",
    "wavelength_unit",
    "flux_unit",
)
_MAX_TEXT_CHARACTERS = 200_000_000


def read_observation(
    spectrum: Any,
    wavelength_unit: str | None = None,
    flux_unit: str | None = None,
    wavelength_column: str | int | None = None,
    flux_column: str | int | None = None,
    error_column: str | int | None = None,
) -> Observation:
    """From a path, an astropy table, a specutils `Spectrum` or an `Observation`.

    For a file or a table, units and columns that are given win over its own. A list is joined.
    """
    if isinstance(spectrum, list | tuple) and spectrum:
        options = (wavelength_unit, flux_unit, wavelength_column, flux_column, error_column)
        segments = {
            str(each) if isinstance(each, str | PathLike) else f"spectrum {number}": each
            for number, each in enumerate(spectrum, 1)
        }
        return join({name: read_observation(each, *options) for name, each in segments.items()})
    choice = Choice(wavelength_column, flux_column, error_column)
    if isinstance(spectrum, str | PathLike):
        source = str(spectrum)
        found = _read_file(Path(spectrum), choice)
    elif hasattr(spectrum, "colnames"):
        source = "the table"
        found = choose_columns("the table", table_columns(spectrum), choice)
    else:
        refuse_options(
            "goes with a file or a table",
            wavelength_unit=wavelength_unit,
            flux_unit=flux_unit,
            **vars(choice),
        )
        return spectrum if isinstance(spectrum, Observation) else _of_specutils(spectrum)
    return Observation.of_columns(_with_units(source, found, wavelength_unit, flux_unit))


def _with_units(source: str, found: Found, wavelength_unit: Any, flux_unit: Any) -> Found:
    wavelength = replace(found.wavelength, unit=wavelength_unit or found.wavelength.unit)
    flux = replace(found.flux, unit=flux_unit or found.flux.unit)
    units = {"--wavelength-unit": wavelength.unit, "--flux-unit": flux.unit}
    if lacking := [option for option, unit in units.items() if not unit]:
        raise InputError(f"{source} does not state its units: give {' and '.join(lacking)}")
    error = found.error
    if error is not None and flux_unit and found.flux.unit:
        # The errors keep their size beside the flux, whatever the flux is said to be in.
        error.values[...] *= error_factor(error.unit, found.flux.unit)
        error = replace(error, unit=None)
    return Found(wavelength, flux, error, found.header)


def _of_specutils(spectrum: Any) -> Observation:
    if not hasattr(spectrum, "spectral_axis"):
        raise InputError(
            "an observation is a path, an astropy table, a specutils Spectrum or an Observation, "
            f"and not {type(spectrum).__name__}: for arrays, see Observation.of"
        )
    from astropy.nddata import StdDevUncertainty

    def spectral_first(values: Any) -> Any:
        return np.moveaxis(values, spectrum.spectral_axis_index, 0)

    flux = spectrum.flux
    if spectrum.mask is not None:
        flux = np.where(spectrum.mask, np.nan * flux.unit, flux)
    error = None
    if spectrum.uncertainty is not None:
        error = spectral_first(spectrum.uncertainty.represent_as(StdDevUncertainty).quantity)
    return Observation.of(spectrum.spectral_axis, spectral_first(flux), error)


def _read_file(path: Path, choice: Choice) -> Found:
    try:
        with open_text(path) as file:
            start = file.read(6)
            text = "" if start == "SIMPLE" else start + file.read(_MAX_TEXT_CHARACTERS)
        if start == "SIMPLE":
            from screen.formats.observations.fits_files import read_fits

            return read_fits(path, choice)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is truncated, or is not what its name says: {error}") from None
    if len(text) > _MAX_TEXT_CHARACTERS:
        raise InputError(
            f"{path} is over the limit of {_MAX_TEXT_CHARACTERS // 10**6} MB for a text spectrum"
        )
    return choose_columns(path, _text_columns(path, text, choice), choice)


def _text_columns(path: Path, text: str, choice: Choice) -> list[Column]:
    lines = text.splitlines()
    filled = [line for line in lines if line.strip()] or [""]
    if filled[0].startswith("# %ECSV"):
        return _astropy_columns(path, filled, "ecsv")
    bars = [index for index, line in enumerate(filled) if line.startswith("|")]
    # In IPAC's format only the header's lines have bars. Archives put all sorts above those.
    if bars and bars[-1] - bars[0] < 4 and "|" not in filled[-1]:
        return _astropy_columns(path, filled[bars[0] :], "ipac")
    # Full-width digits and no-break spaces become plain ones.
    plain = (unicodedata.normalize("NFKC", line) for line in lines)
    return read_plain_columns(path, plain, choice.names)


def _astropy_columns(path: Path, lines: list[str], kind: str) -> list[Column]:
    from astropy.io import ascii

    try:
        with warnings.catch_warnings(action="ignore", category=UnitsWarning):
            return table_columns(ascii.read(lines, format=kind, guess=False))
    except (ValueError, KeyError, IndexError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is not a valid {kind.upper()} table: {cause}") from None
