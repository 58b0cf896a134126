"""The Parquet columns of a database. docs/format.md defines each."""

import polars as pl

from schemas.bands import BAND_WINDOWS_UM, band_column

USER_PREFIX = "user_"
# The column that holds a table row's place among the stored spectra.
ROW = "spectrum_row"
# What the cascade needs of a row.
EMITTER_COLUMNS = [
    pl.sum_horizontal("n_carbon", "n_nitrogen", "n_oxygen").alias("n_heavy"),
    pl.col("n_hydrogen"),
    pl.col("charge").ne(0).alias("is_ion"),
]

_ATOM_AND_RING_COUNTS = ("n_carbon", "n_hydrogen", "n_nitrogen", "n_oxygen", "n_rings")
_EDGE_COUNTS = (
    "n_solo",
    "n_duo",
    "n_trio",
    "n_quartet",
    "n_quintet",
    "n_bays",
    "n_coves",
    "n_fjords",
)
_IDENTITY = dict.fromkeys(("structure_key", "smiles", "formula"), pl.String())
_DESCRIPTORS = (
    dict.fromkeys(_ATOM_AND_RING_COUNTS + _EDGE_COUNTS, pl.Int32())
    | dict.fromkeys(("pericondensed", "kekulean", "planar"), pl.Boolean())
    | {"perron_root": pl.Float64(), "point_group": pl.String(), "isomer_energy": pl.Float32()}
)
MOLECULE_COLUMNS = pl.Schema(_IDENTITY | _DESCRIPTORS)
_BAND_COLUMNS = [
    band_column(quantity, band)
    for quantity in ("absorption", "emission", "position")
    for band in BAND_WINDOWS_UM
]
# The main table, without the columns that come from a user's file.
TABLE_COLUMNS = pl.Schema(
    {"molecule_id": pl.Int64()}
    | _IDENTITY
    | {"charge": pl.Int32()}
    | _DESCRIPTORS
    | {"n_unpaired": pl.Int32(), "absolute": pl.Boolean()}
    | dict.fromkeys(("expected_error", *_BAND_COLUMNS), pl.Float32())
    | {"source": pl.String(), "level": pl.String(), ROW: pl.Int64()}
)
# Beside its parent's line and columns, a derivative has these.
DERIVATIVE_COLUMNS = ("parent", "changes")
# In a merged database: the database that a row came from, and its molecule's id there.
ORIGIN_COLUMNS = ("origin", "origin_molecule_id")

REJECTED_COLUMNS = pl.Schema(
    {
        "input_line": pl.Int64(),
        "input": pl.String(),
        "status": pl.String(),
        "reason": pl.String(),
        "duplicate_of_line": pl.Int64(),
    }
)

OMITTED_CHARGE_COLUMNS = pl.Schema(
    {"molecule_id": pl.Int64(), "charge": pl.Int32(), "reason": pl.String()}
)

LINE_COLUMNS = pl.Schema(
    {
        ROW: pl.Int64(),
        "wavenumbers": pl.List(pl.Float32()),
        "intensities": pl.List(pl.Float32()),
    }
)
