"""Every stage for one shard, from recipes to stored files."""

from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa

from schemas.columns import ATOM_COUNTS, LINE_COLUMNS, MOLECULE_COLUMNS, ROW
from screen.database.spectra_store import quantise
from screen.database.writer import write_shard
from screen.emission.bands import band_columns
from screen.pipeline.context import Context
from screen.pipeline.plan import ORDER, user_values
from screen.pipeline.survey import CANDIDATES
from screen.spectra import Array, Prediction
from screen.structures.molecules import Molecules

# Molecules, each row's molecule, and each row's charge.
Predictor = Callable[[Molecules, Array, Array], Prediction]


def screen_shard(
    context: Context, index: int, user_columns: dict[str, pl.DataType], predictor: Predictor | None
) -> dict[str, str]:
    """Compute and store a shard. Return its files with their checksums."""
    order = context.get(ORDER, index)
    candidates, molecule_of_row = _fetch_candidates(context, order)
    molecules = context.library.molecules(candidates["recipe"])
    charges = order["charge"].to_numpy()
    levels: pl.Series | pl.Expr
    if predictor is None:
        prediction, levels = context.library.stored_spectra(candidates)
    else:
        prediction, levels = (
            predictor(molecules, molecule_of_row, charges),
            pl.lit(context.level, pl.String),
        )
    first_row = index * context.rows_per_shard
    spectrum_rows = pl.int_range(first_row, first_row + len(order), eager=True).alias(ROW)
    table = spectrum_table(molecules, molecule_of_row, charges, prediction).select(
        order["molecule_id"],
        pl.all(),
        source=pl.lit("dft" if predictor is None else context.job.engine),
        level=levels,
        spectrum_row=spectrum_rows,
    )
    if context.library.has_rows:
        table = table.hstack(
            candidates.select("input_line", *user_values(candidates, user_columns))[molecule_of_row]
        )
    lines = None if prediction.lines is None else line_table(prediction, spectrum_rows)
    shares = quantise(prediction.shares)
    return write_shard(
        context.folder, index, context.rows_per_shard, table, shares, prediction.totals, lines
    )


def _fetch_candidates(context: Context, order: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """The shard's candidates, each once, and the candidate of each row."""
    blocks, positions = order["block"].to_numpy(), order["position"].to_numpy()
    is_new = np.append(True, (np.diff(blocks) != 0) | (np.diff(positions) != 0))
    parts = [
        context.get(CANDIDATES, block)[positions[is_new & (blocks == block)]]
        for block in np.unique(blocks)
    ]
    return pl.concat(parts, how="diagonal"), is_new.cumsum() - 1


def molecule_table(molecules: Molecules) -> pl.DataFrame:
    """One row a molecule, with the columns that do not depend on its charge."""
    return pl.DataFrame(
        pl.Series(name, pa.array(np.ascontiguousarray(molecules[name]))).cast(dtype)
        for name, dtype in MOLECULE_COLUMNS.items()
    )


def spectrum_table(
    molecules: Molecules, molecule_of_row: Array, charges: Array, prediction: Prediction
) -> pl.DataFrame:
    """One row a spectrum, with its molecule's columns and its bands."""
    described = molecule_table(molecules)[molecule_of_row]
    sizes = (column.to_numpy() for column in described.select(ATOM_COUNTS))
    measures = {"expected_error": prediction.expected_error.round(1)}
    measures |= band_columns(prediction, *sizes)
    return described.insert_column(3, pl.Series("charge", charges, pl.Int32)).with_columns(
        pl.Series("n_unpaired", molecules.n_unpaired(molecule_of_row, charges), pl.Int32),
        pl.Series("absolute", prediction.absolute),
        *(
            pl.Series(name, values, pl.Float32, nan_to_null=True)
            for name, values in measures.items()
        ),
    )


def line_table(prediction: Prediction, spectrum_rows: pl.Series) -> pl.DataFrame:
    """The line lists of the rows that have one."""
    lists = (pl.Series(list(own)) for own in zip(*prediction.lines or (), strict=True))
    return (
        pl.DataFrame(dict(zip(LINE_COLUMNS, (spectrum_rows, *lists), strict=True)))
        .cast(LINE_COLUMNS)
        .filter(pl.col("wavenumbers").list.len() > 0)
    )
