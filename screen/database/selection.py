"""Choosing and ordering a database's rows. RDKit is imported only by a search that needs it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from schemas.columns import ROW
from schemas.errors import InputError
from screen.database.query import Expressions, collect, conditions, in_order
from screen.database.reader import Reader
from screen.support.progress import Report, silent

_FORMULA = re.compile(r"([CHNO])(\d*)", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """Which rows, in which order, and how many. A row must meet every condition."""

    where: Expressions | None = None
    sort: Expressions | None = None
    limit: int | None = None
    ids: Iterable[int] | None = None
    # Any spelling finds the molecule. A formal charge also fixes the row's charge.
    smiles: str | None = None
    formula: str | None = None
    smarts: str | None = None

    def matching(self, database: Reader) -> pl.LazyFrame:
        """The table under every condition but the substructure."""
        table = database.table
        for condition in conditions(self.where, database.schema):
            table = table.filter(condition)
        if self.ids is not None:
            ids = pl.Series(self.ids).cast(pl.Int64)
            column = pl.col("molecule_id")
            # The range lets Polars skip whole files.
            table = table.filter(
                column.is_between(ids.min() or 0, ids.max() or 0), column.is_in(ids.implode())
            )
        if self.formula is not None:
            table = table.filter(formula_condition(self.formula))
        if self.smiles is not None:
            from screen.structures.checks import require_smiles

            read = require_smiles([self.smiles], only_pahs=False)
            # The formula's columns are far quicker to search than the keys.
            table = table.filter(formula_condition(read.molecules.formula[0].decode()))
            table = table.filter(structure_key=read.molecules.structure_key[0].decode())
            if read.formal_charges[0]:
                table = table.filter(charge=int(read.formal_charges[0]))
        return table

    def spectrum_rows(self, database: Reader, report: Report = silent) -> pl.Series:
        """Only the columns that the conditions and the order name are read."""
        if self.limit is not None and self.limit < 0:
            raise InputError("the limit cannot be negative")
        rows = in_order(self.matching(database), self.sort, database.schema).select(ROW)
        if self.smarts is None:
            return collect(rows if self.limit is None else rows.head(self.limit))[ROW]
        from screen.database.substructure import rows_with_substructure

        return rows_with_substructure(database, collect(rows)[ROW], self.smarts, self.limit, report)


def formula_condition(formula: str) -> pl.Expr:
    """Elements may come in any order and letter case."""
    text = re.sub(r"\s", "", formula)
    if not text or _FORMULA.sub("", text):
        raise InputError(f"{formula!r} is not a formula of C, H, N and O, such as C24H12")
    counts = dict.fromkeys("CHNO", 0)
    for symbol, count in _FORMULA.findall(text):
        counts[symbol.upper()] += int(count[:9] or 1)
    columns = ("n_carbon", "n_hydrogen", "n_nitrogen", "n_oxygen")
    return pl.all_horizontal(
        pl.col(name) == count for name, count in zip(columns, counts.values(), strict=True)
    )


def rows_of_molecules(database: Reader, molecule_ids: Iterable[int], charge: int) -> pl.Series:
    """The `spectrum_row` of each of these molecules in one charge, in the order given."""
    wanted = pl.Series("molecule_id", molecule_ids).cast(pl.Int64)
    found = (
        Selection(ids=wanted).matching(database).filter(charge=charge).select("molecule_id", ROW)
    )
    rows = wanted.to_frame().join(collect(found), "molecule_id", "left", maintain_order="left")
    absent = rows.filter(pl.col(ROW).is_null())["molecule_id"]
    if len(absent):
        raise InputError(f"{database.folder} has no molecule {absent[0]} in charge {charge}")
    return rows[ROW]
