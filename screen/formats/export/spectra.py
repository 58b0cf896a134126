"""Binned spectra with units, as ECSV or FITS."""

from pathlib import Path

import numpy as np
import polars as pl
from astropy import units
from astropy.io import fits
from astropy.table import Table

from schemas.grid import BIN_WIDTH
from screen.spectra.fields import Field
from screen.spectra.spectra import Spectra

DESCRIBED_COLUMNS = (
    "molecule_id",
    "charge",
    "formula",
    "smiles",
    "structure_key",
    "source",
    "level",
    "absolute",
)


def write_spectra(
    spectra: Spectra, described: pl.DataFrame, convention: str, path: Path, field: Field | None
) -> None:
    """One spectrum, or any number in ECSV, are columns. Several in FITS are a table's rows."""
    values = spectra.intensity if field is None else spectra.emission(field=field) / BIN_WIDTH
    name, unit = (
        ("intensity", units.km / units.mol) if field is None else ("flux", units.eV * units.cm)
    )
    grid = Table(
        {
            "wavelength": 1e4 / spectra.wavenumber * units.um,
            "wavenumber": spectra.wavenumber / units.cm,
        }
    )
    grid.meta = {"CREATOR": "pahscreen", "BINWIDTH": BIN_WIDTH}
    if field is not None:
        grid.meta |= (
            {"PHOTONEV": field.photon_ev} if field.photon_ev else {"FIELD": ascii(field.name)[1:-1]}
        )
    is_ecsv = path.suffix.lower() == ".ecsv"
    if is_ecsv or len(spectra) == 1:
        labels = [
            f"{name}_{number}_{charge:+d}"
            for number, charge in described["molecule_id", "charge"].rows()
        ]
        if len(set(labels)) < len(labels):
            labels = [
                f"{label}_{level}" for label, level in zip(labels, spectra.level, strict=True)
            ]
        columns = [
            row * (unit if absolute else 1)
            for row, absolute in zip(values, spectra.absolute, strict=True)
        ]
        grid.add_columns(columns, names=labels if len(spectra) > 1 else [name])
    if is_ecsv:
        grid.meta |= {
            "convention": convention,
            "spectra": described.to_dicts(),
        }
        grid.write(path, format="ascii.ecsv")
        return
    table = Table(
        {
            c.name: np.array(c.fill_null("").to_list(), "S")
            if c.dtype == pl.String
            else c.to_numpy()
            for c in described
        }
    )
    table[name] = values
    table[name].unit = unit if spectra.absolute.all() else None
    extensions = [fits.table_to_hdu(part) for part in (grid, table)]
    extensions[0].name = "GRID"
    extensions[1].name = "SPECTRA"
    fits.HDUList([fits.PrimaryHDU(), *extensions]).writeto(path)
