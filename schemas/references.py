"""The columns of DFT results and of training tables. docs/training.md defines each."""

import polars as pl

N_FOLDS = 5
_NUMBERS = pl.List(pl.Float64())

_CALCULATED = {
    "atomic_numbers": pl.List(pl.Int32()),
    "coordinates": pl.List(_NUMBERS),
    "dipole_derivatives": pl.List(pl.List(_NUMBERS)),
    "wavenumbers": _NUMBERS,
    "intensities": _NUMBERS,
    "hessian": pl.List(pl.List(pl.Float32())),
}
_STATE = {
    "structure_key": pl.String(),
    "smiles": pl.String(),
    "charge": pl.Int32(),
    "multiplicity": pl.Int32(),
    "level": pl.String(),
}

DFT_RESULT_COLUMNS = pl.Schema(
    _STATE
    | {"dipoles_only": pl.Boolean(), "status": pl.String(), "reason": pl.String()}
    | {"energy_hartree": pl.Float64(), "wall_seconds": pl.Float64(), "cpu_seconds": pl.Float64()}
    | {"threads": pl.Int32(), "hardware": pl.String(), "program": pl.String()}
    | _CALCULATED
    | {"multiplicities_tried": pl.List(pl.Int32())}
)

BINNED_COLUMNS = ("low_edges", "low", "high_edges", "high")
REFERENCE_COLUMNS = pl.Schema(
    {"source": pl.String(), "source_id": pl.String(), "kind": pl.String()}
    | _STATE
    | {"n_carbon": pl.Int32(), "n_hydrogen": pl.Int32(), "absolute": pl.Boolean()}
    | {"fold": pl.Int32(), "energy_hartree": pl.Float64()}
    | dict.fromkeys(BINNED_COLUMNS, pl.List(pl.Float32()))
    | _CALCULATED
)
