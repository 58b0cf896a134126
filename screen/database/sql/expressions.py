"""The three ways in which users' expressions are used: conditions, columns and sort keys."""

from dataclasses import dataclass

import polars as pl
from sqlglot import exp

from schemas.errors import InputError
from screen.database.sql import band_ratios
from screen.database.sql.parsing import (
    Item,
    parse_columns,
    parse_expression,
    parse_sort_keys,
    shown,
)
from screen.database.sql.translation import translate
from screen.database.sql.values import Kind, Value
from screen.database.sql.windows import Window


@dataclass(frozen=True)
class SortKey:
    """`column` is the key as it is shown, and `ranks` are what rows are compared by, in turn."""

    column: pl.Expr
    ranks: list[pl.Expr]
    descending: bool


@dataclass(frozen=True)
class Quantity:
    """A number for each row, such as a plot's axis."""

    expression: pl.Expr
    is_band_ratio: bool


def conditions(text: str, schema: pl.Schema) -> list[pl.Expr]:
    """The terms that `and` joins, so that the cheap ones can be applied first."""
    tree = parse_expression(text)
    terms = list(tree.flatten(unnest=False)) if isinstance(tree, exp.And) else [tree]
    return [translate(term, schema).as_condition() for term in terms]


def columns(text: str, schema: pl.Schema) -> list[pl.Expr]:
    """Each is named after its text, unless that gives a name with AS."""
    return [_named(item, translate(item.tree, schema)) for item in parse_columns(text)]


def sort_keys(text: str, schema: pl.Schema) -> list[SortKey]:
    keys = []
    for item in parse_sort_keys(text):
        value = _varying(item.tree, item.name, schema)
        # A user's numbers go in the order of their size, and any other text after them.
        numbers = [value.parsed_number(strict=False)] if value.may_be_number else []
        keys.append(SortKey(_named(item, value), [*numbers, value.without_nan()], item.descending))
    return keys


def quantity(text: str, schema: pl.Schema) -> Quantity:
    tree = parse_expression(text)
    number = _varying(tree, text, schema).as_number()
    return Quantity(number.cast(pl.Float64), band_ratios.is_ratio(tree) and "emission" not in text)


def _varying(tree: exp.Expr, text: str, schema: pl.Schema) -> Value:
    value = translate(tree, schema)
    if not tree.find(exp.Column):
        hint = ": write its name without quotes" if value.kind == Kind.TEXT else ""
        raise InputError(f"{shown(text)} names no column{hint}")
    return value


def _named(item: Item, value: Value) -> pl.Expr:
    if isinstance(item.tree, exp.Column) and not (item.is_named or Window.named(item.tree.name)):
        return value.expression
    return value.without_nan().alias(item.name)
