"""The molecules to calculate, from SMILES, from a file, or from a database."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from schemas.columns import USER_PREFIX
from schemas.convention import DEFAULT_LEVEL, PAHDB_SCALE_FACTORS
from schemas.errors import InputError
from screen.database.reader import Reader
from screen.database.selection import Selection
from screen.dft.tasks import Request
from screen.formats.molecules.charges import MULTIPLICITY_COLUMNS
from screen.pipeline import charge_sets
from screen.pipeline.libraries.user_file import UserFile
from screen.pipeline.survey import assign_charges

# More than this is years of computing, and more likely a forgotten --limit.
MAX_ROWS = 10_000


def from_database(
    database: Reader, selection: Selection, charges: Sequence[int] | None, level: str | None
) -> list[Request]:
    """Without `charges` or `level`, each row has its own."""
    limit = min(selection.limit or MAX_ROWS + 1, MAX_ROWS + 1)
    rows = database.rows(replace(selection, limit=limit).spectrum_rows(database))
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"the selection must have 1 to {MAX_ROWS:,} rows: see --where and --limit")
    if level is None and (others := set(rows["level"]) - set(PAHDB_SCALE_FACTORS)):
        raise InputError(
            f"the rows are at {others.pop() or 'an unknown level'}, which dft does not compute: "
            f"give --level {' or '.join(PAHDB_SCALE_FACTORS)}"
        )
    return [
        Request(smiles, charges or [own_charge], level or own_level)
        for smiles, own_charge, own_level in rows["smiles", "charge", "level"].iter_rows()
    ]


def from_file(
    path: Path,
    charges: Sequence[int] | None,
    level: str | None,
    smiles_column: str | None = None,
    charge_column: str | None = None,
) -> tuple[list[Request], dict[int, str]]:
    """Return the requests, and why each other line is left out. Charges go as in `predict`."""
    library = UserFile(path, smiles_column, charge_column, only_pahs=False)
    requests: list[Request] = []
    left_out: dict[int, str] = {}
    for block in library.blocks():
        rows, _ = library.candidates(block)
        rows = _with_multiplicity(rows)
        rows, masks, _ = assign_charges(rows, np.zeros(len(rows)), None, charges, default=[0])
        left_out |= dict(rows["input_line", "reason"].drop_nulls().iter_rows())
        for row, charge in zip(*charge_sets.expand(masks), strict=True):
            smiles, multiplicity = rows["input", "multiplicity"].row(int(row))
            requests.append(Request(smiles, [int(charge)], level or DEFAULT_LEVEL, multiplicity))
        if len(requests) > MAX_ROWS:
            raise InputError(f"{path} asks for more than {MAX_ROWS:,} calculations: split it")
    return requests, left_out


def _with_multiplicity(rows: pl.DataFrame) -> pl.DataFrame:
    names = [USER_PREFIX + name for name in MULTIPLICITY_COLUMNS]
    columns = [pl.col(name).cast(pl.String) for name in names if name in rows]
    text = pl.coalesce(*columns, pl.lit(None, pl.String))
    number = text.str.strip_suffix(".0").cast(pl.Int32, strict=False)
    unreadable = pl.when(number.is_null()).then(
        pl.format("cannot read the multiplicity '{}'", text)
    )
    return rows.with_columns(multiplicity=number, reason=pl.coalesce("reason", unreadable))
