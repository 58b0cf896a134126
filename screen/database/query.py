"""From users' conditions, columns and sort keys to a Polars query."""

from collections.abc import Sequence

import polars as pl

from schemas.columns import ROW
from schemas.errors import InputError
from screen.database.sql import expressions

_DEFAULT_COLUMNS = ("molecule_id", "formula", "charge", "n_rings", "perron_root", "expected_error")
_WHERE_PRESENT = ("user_name", "changes", "origin")


# One text or several. All conditions apply, and columns or sort keys follow each other.
Expressions = str | Sequence[str]


def as_list(texts: Expressions | None) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or [])


def conditions(where: Expressions | None, schema: pl.Schema) -> list[pl.Expr]:
    return [each for text in as_list(where) for each in expressions.conditions(text, schema)]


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


def _sort_keys(sort: Expressions | None, schema: pl.Schema) -> list[expressions.SortKey]:
    return [key for text in as_list(sort) for key in expressions.sort_keys(text, schema)]


def sort_columns(sort: Expressions | None, schema: pl.Schema) -> list[pl.Expr]:
    return [key.column for key in _sort_keys(sort, schema)]


def default_columns(
    schema: pl.Schema,
    where: Expressions | None,
    sort: Expressions | None,
    first: Sequence[str] = (),
) -> list[pl.Expr]:
    """A few columns that identify a row, and those that the query speaks of."""
    names = [name for name in (*first, *_DEFAULT_COLUMNS, *_WHERE_PRESENT) if name in schema]
    names += [name for each in conditions(where, schema) for name in each.meta.root_names()]
    columns = [*map(pl.col, names), *sort_columns(sort, schema)]
    by_name = {column.meta.output_name().replace(" ", ""): column for column in columns}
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


def _first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
