"""Choosing and ordering a database's rows. RDKit is imported only by a search that needs it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from schemas.columns import ROW
from schemas.convention import DEFAULT_LEVEL
from schemas.errors import InputError
from schemas.formula import Formula
from screen.database.query import Expressions, collect, conditions, in_order, sort_columns
from screen.database.reader import Reader
from screen.database.sql.windows import windows_in
from screen.support.progress import Report, silent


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

    def matching(self, database: Reader, wanted: Iterable[pl.Expr] = ()) -> pl.LazyFrame:
        """The table under every condition but the substructure, with the `wanted` windows."""
        table = self._identified(database)
        of_windows = []
        for condition in conditions(self.where, database.schema):
            if windows_in([condition], bands_too=database.field is not None):
                of_windows.append(condition)
            else:
                table = table.filter(condition)
        # Windows need the spectra, so they are measured last, and in one pass.
        measured = database.with_windows(table, [*of_windows, *wanted])
        return measured.filter(of_windows) if of_windows else measured

    def _identified(self, database: Reader) -> pl.LazyFrame:
        table = database.table
        if self.ids is not None:
            ids = pl.Series(self.ids).cast(pl.Int64)
            column = pl.col("molecule_id")
            # The range lets Polars skip whole files.
            table = table.filter(
                column.is_between(ids.min() or 0, ids.max() or 0), column.is_in(ids.implode())
            )
        if self.formula is not None:
            table = table.filter(formula_condition(self.formula))
            if database.may_lack_isomers(formula := Formula.parse(self.formula)):
                warnings.warn(
                    f"this database's limit leaves out some or all isomers of {formula}: "
                    f"`pahscreen run --formula {formula}` gives every one",
                    stacklevel=2,
                )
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
        matching = self.matching(database, sort_columns(self.sort, database.schema))
        rows = in_order(matching, self.sort, database.schema).select(ROW)
        if self.smarts is None:
            return collect(rows if self.limit is None else rows.head(self.limit))[ROW]
        from screen.database.substructure import rows_with_substructure

        return rows_with_substructure(database, collect(rows)[ROW], self.smarts, self.limit, report)


def formula_condition(formula: str) -> pl.Expr:
    counts = Formula.parse(formula)._asdict()
    return pl.all_horizontal(pl.col(name) == count for name, count in counts.items())


def rows_of_molecules(
    database: Reader, molecule_ids: Iterable[int], charge: int, level: str | None = None
) -> pl.Series:
    """The `spectrum_row` of each of these molecules in one charge, in the order given.

    Of several levels in a merged database, the default one is taken unless `level` names another.
    """
    wanted = pl.Series("molecule_id", molecule_ids).cast(pl.Int64)
    matching = Selection(ids=wanted).matching(database).filter(charge=charge)
    found = collect(matching.select("molecule_id", "level", ROW))
    is_alone = pl.col("molecule_id").is_unique() & (level is None)
    found = found.filter(is_alone | (pl.col("level") == (level or DEFAULT_LEVEL)))
    rows = wanted.to_frame().join(found, "molecule_id", "left", maintain_order="left")
    absent = rows.filter(pl.col(ROW).is_null())["molecule_id"]
    if len(absent):
        is_levels_fault = level or len(collect(matching.filter(molecule_id=absent[0])))
        at_level = f" at {level or DEFAULT_LEVEL}" if is_levels_fault else ""
        raise InputError(
            f"{database.folder} has no molecule {absent[0]} in charge {charge}{at_level}"
        )
    return rows[ROW]
