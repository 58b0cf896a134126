"""Filtering and sorting the table with SQL expressions. It imports nothing heavier than Polars."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.columns import ROW
from schemas.errors import InputError
from schemas.validation import suggestion
from screen.progress import Report, silent

if TYPE_CHECKING:
    from screen.database.reader import Database

_DEFAULT_COLUMNS = ("molecule_id", "formula", "charge", "n_rings", "perron_root", "expected_error")
# A comma that is outside brackets and quotes.
_ITEM = re.compile(r"""(?:'[^']*'|"[^"]*"|[^,()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))+|[()]""")
_DIRECTION = re.compile(r"(.*?)(?:[\s:]+(asc|desc))?", re.IGNORECASE | re.DOTALL)
_BAND = "|".join(map(re.escape, BAND_WINDOWS_UM))
_QUOTED = r"""('[^']*'|"[^"]*")"""
_RATIO = re.compile(rf"{_QUOTED}|(?<![\w.])({_BAND})\s*/\s*({_BAND})(?![\w.])")
_FORMULA = re.compile(r"([CHNO])(\d*)", re.IGNORECASE)

Expressions = str | Sequence[str]


def expression(text: str, schema: pl.Schema) -> pl.Expr:
    """Parse one SQL expression. Column names may be in any letter case."""
    try:
        parsed = pl.sql_expr(text)
        for name in set(parsed.meta.root_names()) - set(schema):
            if name.lower() not in schema:
                hint = suggestion(name, schema) or f" (text needs single quotes: '{name}')"
                raise InputError(f"there is no column {name}{hint}")
            lowered = re.sub(
                rf"('[^']*')|\b{re.escape(name)}\b", lambda m: m[1] or m[0].lower(), text
            )
            return expression(lowered, schema)
        # Polars' SQL divides integers as integers, and a ratio such as H/C would silently be 0.
        return pl.sql_expr(
            re.sub(rf"{_QUOTED}|/", lambda m: m[1] or " * CAST(1 AS REAL) / ", with_ratios(text))
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read {text!r} as SQL: {_first_line(error)}") from None


def with_ratios(text: str) -> str:
    """Spell out each ratio of emitted bands, such as 11.2/3.3, which SQL takes for a number."""

    def spelt_out(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        above, below = (band_column("emission", band) for band in match.groups()[1:])
        # Polars holds 0/0 to be greater than any number.
        return f"NULLIF({above} / {below}, CAST('NaN' AS REAL))"

    return _RATIO.sub(spelt_out, text)


def is_ratio(text: str) -> bool:
    match = _RATIO.fullmatch(text.strip())
    return match is not None and not match[1]


def named_expression(text: str, schema: pl.Schema) -> pl.Expr:
    """An expression that is named after its text, unless that gives a name with AS."""
    parsed = expression(text, schema)
    keeps_name = parsed.meta.is_column() or re.search(r"\sas\s+[\w\"]+$", text, re.IGNORECASE)
    return parsed if keeps_name else parsed.alias(text)


def split_list(items: Expressions | None) -> list[str]:
    texts = [items] if isinstance(items, str) else items or []
    return [part.strip() for text in texts for part in _ITEM.findall(text) if part.strip()]


def with_columns_only(
    rows: pl.LazyFrame, columns: Expressions | None, schema: pl.Schema
) -> pl.LazyFrame:
    """No columns means all."""
    chosen = [named_expression(text, schema) for text in split_list(columns)]
    return rows.select(chosen) if chosen else rows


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


def sort_keys(sort: Expressions | None, schema: pl.Schema) -> tuple[list[pl.Expr], list[bool]]:
    """The expressions to sort by, and whether each is descending."""
    keys, descending = [], []
    for item in split_list(sort):
        match = _DIRECTION.fullmatch(item)
        assert match is not None
        text, direction = match.groups("")
        minus = re.fullmatch(r"-\s*([\w./ ]+)", text)
        keys.append(named_expression(minus[1] if minus else text, schema))
        descending.append(bool(minus) != (direction.lower() == "desc"))
    return keys, descending


def default_columns(schema: pl.Schema, where: str | None, sort: Expressions | None) -> list[str]:
    """A few columns that identify a row, and those that the query speaks of."""
    names = [*_DEFAULT_COLUMNS, *(name for name in ("user_name",) if name in schema)]
    if where is not None:
        names += expression(where, schema).meta.root_names()
    names += [key.meta.output_name() for key in sort_keys(sort, schema)[0]]
    return [*dict.fromkeys(name for name in names if name != "smiles"), "smiles"]


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """Run a query, whose mistakes Polars often finds only now."""
    try:
        return frame.collect(engine="streaming")
    except pl.exceptions.PolarsError as error:
        hint = "; run `verify`" if "parquet" in str(error).lower() else ""
        raise InputError(f"the query failed: {_first_line(error)}{hint}") from None


def in_order(rows: pl.LazyFrame, sort: Expressions | None, schema: pl.Schema) -> pl.LazyFrame:
    """The 0/0 of a ratio goes last, as nulls do, and ties keep the table's order."""
    keys, descending = sort_keys(sort, schema)
    if not keys:
        return rows
    is_float = [
        dtype.is_float() for key in keys for dtype in rows.select(key).collect_schema().values()
    ]
    keys = [
        key.fill_nan(None) if floating else key
        for key, floating in zip(keys, is_float, strict=True)
    ]
    return rows.sort(*keys, ROW, descending=[*descending, False], nulls_last=True)


@dataclass(frozen=True)
class Selection:
    """Which rows, in which order, and how many. A row must meet every condition."""

    where: str | None = None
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
        if self.where is not None:
            table = table.filter(expression(self.where, database.schema))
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
