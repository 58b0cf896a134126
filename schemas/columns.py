"""The Parquet columns of a database. docs/format.md defines each."""

import polars as pl

USER_PREFIX = "user_"
# The column that holds a table row's place among the stored spectra.
ROW = "spectrum_row"
# What a binned spectrum's heat capacity is estimated from.
ATOM_COUNTS = [
    pl.sum_horizontal("n_carbon", "n_nitrogen", "n_oxygen").alias("n_heavy"),
    pl.col("n_hydrogen"),
]

MOLECULE_COLUMNS = pl.Schema(
    {"structure_key": pl.String(), "smiles": pl.String(), "formula": pl.String()}
    | dict.fromkeys(
        (
            *("n_carbon", "n_hydrogen", "n_nitrogen", "n_oxygen", "n_rings"),
            *("n_solo", "n_duo", "n_trio", "n_quartet", "n_quintet"),
            *("n_bays", "n_coves", "n_fjords"),
        ),
        pl.Int32(),
    )
    | dict.fromkeys(("pericondensed", "kekulean", "planar"), pl.Boolean())
    | {"perron_root": pl.Float64()}
)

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
