"""Choosing and ordering the table's rows. It imports nothing heavier than Polars and sqlglot."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from schemas.columns import ROW
from schemas.errors import InputError
from screen.database.sql import expressions
from screen.progress import Report, silent

if TYPE_CHECKING:
    from screen.database.reader import Database

_DEFAULT_COLUMNS = ("molecule_id", "formula", "charge", "n_rings", "perron_root", "expected_error")
_FORMULA = re.compile(r"([CHNO])(\d*)", re.IGNORECASE)

# One text or several. All conditions apply, and columns or sort keys follow each other.
Expressions = str | Sequence[str]


def as_list(texts: Expressions | None) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or [])


def conditions(where: Expressions | None, schema: pl.Schema) -> list[pl.Expr]:
    return [expressions.condition(text, schema) for text in as_list(where)]


def chosen_columns(columns: Expressions | None, schema: pl.Schema) -> list[pl.Expr]:
    """No columns means all, as do "all" and "*". One that is named twice is given once."""
    chosen: dict[str, pl.Expr] = {}
    for text in as_list(columns) or ["all"]:
        is_all = text.strip().lower() in ("all", "*", "")
        for column in map(pl.col, schema) if is_all else expressions.columns(text, schema):
            name = column.meta.output_name()
            if not chosen.setdefault(name, column).meta.eq(column):
                raise InputError(f"two columns are named {name}")
    return list(chosen.values())


def with_columns_only(rows: pl.LazyFrame, columns: Sequence[pl.Expr | str]) -> pl.LazyFrame:
    names = [each if isinstance(each, str) else each.meta.output_name() for each in columns]
    # Unlike `select` alone, this repeats a constant for every row.
    return rows.with_columns(columns).select(pl.selectors.by_name(names))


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


def _sort_keys(sort: Expressions | None, schema: pl.Schema) -> list[expressions.SortKey]:
    return [key for text in as_list(sort) for key in expressions.sort_keys(text, schema)]


def default_columns(
    schema: pl.Schema,
    where: Expressions | None,
    sort: Expressions | None,
    first: Sequence[str] = (),
) -> list[pl.Expr]:
    """A few columns that identify a row, and those that the query speaks of."""
    names = [name for name in (*first, *_DEFAULT_COLUMNS, "user_name") if name in schema]
    names += [name for each in conditions(where, schema) for name in each.meta.root_names()]
    columns = [*map(pl.col, names), *(key.column for key in _sort_keys(sort, schema))]
    by_name = {column.meta.output_name(): column for column in columns}
    by_name.pop("smiles", None)
    return [*by_name.values(), pl.col("smiles")]


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """Run a query, whose mistakes Polars often finds only now."""
    try:
        return frame.collect(engine="streaming")
    except pl.exceptions.PolarsError as error:
        hint = "; run `verify`" if "parquet" in str(error).lower() else ""
        raise InputError(f"the query failed: {_first_line(error)}{hint}") from None


def in_order(rows: pl.LazyFrame, sort: Expressions | None, schema: pl.Schema) -> pl.LazyFrame:
    """Unknown values go last, and ties keep the table's order."""
    keys = _sort_keys(sort, schema)
    if not keys:
        return rows
    ranks = [rank for key in keys for rank in key.ranks]
    descending = [key.descending for key in keys for _ in key.ranks]
    named = [rank.alias(str(position)) for position, rank in enumerate(ranks)]
    return rows.sort(*named, ROW, descending=[*descending, False], nulls_last=True)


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

    def matching(self, database: "Database") -> pl.LazyFrame:
        """The table under every condition but the substructure."""
        table = database.table
        for condition in conditions(self.where, database.schema):
            table = table.filter(condition)
        if self.ids is not None:
            ids, column = pl.Series(self.ids).cast(pl.Int64), pl.col("molecule_id")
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

    def spectrum_rows(self, database: "Database", report: Report = silent) -> pl.Series:
        """Only the columns that the conditions and the order name are read."""
        if self.limit is not None and self.limit < 0:
            raise InputError("the limit cannot be negative")
        rows = in_order(self.matching(database), self.sort, database.schema).select(ROW)
        if self.smarts is None:
            return collect(rows if self.limit is None else rows.head(self.limit))[ROW]
        from screen.database.substructure import rows_with_substructure

        return rows_with_substructure(database, collect(rows)[ROW], self.smarts, self.limit, report)


def _first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
