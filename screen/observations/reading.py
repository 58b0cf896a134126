"""One type for an observation, whatever its file's format and units."""

import gzip
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from schemas.errors import InputError
from screen.observations.columns import Column, choose_columns, read_plain_columns
from screen.observations.units import is_absorption, to_micrometres, wavelength_power
from screen.spectra import Array, bin_lines

_MIN_POINTS = 8
_MAX_TEXT_BYTES = 200_000_000


@dataclass(frozen=True)
class Observation:
    """Pixels × wavelengths of flux per frequency, on any scale. Wavelengths ascend, in µm.

    A single spectrum is one pixel. A cube has a `shape`, and the `header` of its sky axes.
    """

    wavelength: Array
    flux: Array
    error: Array | None = None
    shape: tuple[int, ...] | None = None
    header: Any = None
    is_absorption: bool = False

    @classmethod
    def of(
        cls,
        wavelength: Array,
        flux: Array,
        error: Array | None = None,
        wavelength_unit: str = "um",
        flux_unit: str = "Jy",
    ) -> "Observation":
        """From arrays with the spectrum along axis 0, in any order, with repeats averaged."""
        with np.errstate(divide="ignore"):
            microns = to_micrometres(np.asarray(wavelength, float), wavelength_unit)
        if len(microns) != len(flux):
            raise InputError(f"there are {len(microns):,} wavelengths for {len(flux):,} fluxes")
        absorption, values = is_absorption(flux_unit), np.reshape(flux, (len(microns), -1))
        usable = np.flatnonzero(
            np.isfinite(microns) & (microns > 0) & np.isfinite(values).any(axis=1)
        )
        order = usable[np.argsort(microns[usable], kind="stable")]
        distinct, starts, counts = np.unique(microns[order], return_index=True, return_counts=True)
        if len(distinct) < _MIN_POINTS:
            raise InputError(f"a spectrum needs at least {_MIN_POINTS} wavelengths with a flux")
        scale = distinct ** (0 if absorption else wavelength_power(flux_unit)) / counts

        def summed(each: Array) -> Array:
            return np.add.reduceat(np.reshape(each, values.shape)[order], starts, dtype=float).T

        has_errors = error is not None and (np.nan_to_num(error) > 0).any()
        errors = np.sqrt(summed(np.square(error, dtype=float))) * scale if has_errors else None  # type: ignore[arg-type]
        return cls(
            distinct, summed(values) * scale, errors, np.shape(flux)[1:] or None, None, absorption
        )

    def on_grid(self) -> Array:
        """Absorption in km/mol, as lines or as bins, in pahscreen's bins."""
        return bin_lines(1e4 / self.wavelength, self.flux[0])


def read_observation(
    path: Path, wavelength_unit: str | None = None, flux_unit: str | None = None
) -> Observation:
    """Units that are given win over the file's."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        start = file.read(6)
        content = b"" if start == b"SIMPLE" else start + file.read(_MAX_TEXT_BYTES)
    header = None
    if start == b"SIMPLE":
        from screen.observations.fits_files import read_fits

        wavelength, flux, error, header = read_fits(path)
    else:
        wavelength, flux, error = choose_columns(path, _text_columns(path, content))
    wavelength_unit, flux_unit = wavelength_unit or wavelength.unit, flux_unit or flux.unit
    if not (wavelength_unit and flux_unit):
        lacking = [
            o
            for o, unit in (("--wavelength-unit", wavelength_unit), ("--flux-unit", flux_unit))
            if not unit
        ]
        raise InputError(f"{path} does not state its units: give {' and '.join(lacking)}")
    observation = Observation.of(
        wavelength.values, flux.values, error.values if error else None, wavelength_unit, flux_unit
    )
    return replace(observation, header=header)


def _text_columns(path: Path, content: bytes) -> list[Column]:
    if len(content) > _MAX_TEXT_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {_MAX_TEXT_BYTES // 10**6} MB for a text spectrum"
        )
    if b"\x00" in content[:1000]:
        raise InputError(f"{path} is neither FITS nor UTF-8 text")
    text = content.decode("utf-8-sig", "replace").lstrip("\r\n")
    kind = (
        "ecsv" if text.startswith("# %ECSV") else "ipac" if text.startswith(("\\", "|")) else None
    )
    if kind is None:
        return read_plain_columns(path, text)
    from astropy.io import ascii

    try:
        table = ascii.read(
            [line for line in text.splitlines() if line.strip()], format=kind, guess=False
        )
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"{path} is not a valid {kind.upper()} table: {str(error).splitlines()[0]}"
        ) from None
    numeric = (column for column in table.itercols() if column.dtype.kind in "fiu")
    return [
        Column(
            c.name,
            np.ma.filled(np.ma.array(c, float), np.nan).view(np.ndarray),
            c.unit and str(c.unit),
        )
        for c in numeric
    ]
