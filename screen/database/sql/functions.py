"""The functions and arithmetic that an expression may use. Each works within one row."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from sqlglot import exp

from screen.database.sql.values import Kind

NUMBER = Kind.NUMBER
TEXT = Kind.TEXT
CONDITION = Kind.CONDITION


@dataclass(frozen=True)
class Function:
    """The last `n_optional` arguments may be left out."""

    apply: Callable[..., pl.Expr]
    takes: tuple[Kind, ...]
    gives: Kind
    n_optional: int = 0


def _arithmetic(apply: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Function:
    return Function(apply, (NUMBER, NUMBER), NUMBER)


def _of_number(apply: Callable[[pl.Expr], pl.Expr]) -> Function:
    return Function(apply, (NUMBER,), NUMBER)


def _round(number: pl.Expr, digits: pl.Expr | None = None) -> pl.Expr:
    return number.round(0 if digits is None else pl.select(digits).item())


def _substring(text: pl.Expr, start: pl.Expr, length: pl.Expr | None = None) -> pl.Expr:
    return text.str.slice(start - 1, length)


def _position(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    """Counted from 1, and 0 where the part is absent."""
    return text.str.find(part, literal=True).fill_null(-1) + 1


FUNCTIONS: dict[type, Function] = {
    exp.Add: _arithmetic(operator.add),
    exp.Sub: _arithmetic(operator.sub),
    exp.Mul: _arithmetic(operator.mul),
    exp.Div: _arithmetic(operator.truediv),
    exp.Mod: _arithmetic(operator.mod),
    exp.Pow: _arithmetic(lambda base, power: base.cast(pl.Float64) ** power),
    exp.Neg: _of_number(operator.neg),
    exp.Pos: _of_number(operator.pos),
    exp.Abs: _of_number(pl.Expr.abs),
    exp.Sign: _of_number(pl.Expr.sign),
    exp.Floor: _of_number(pl.Expr.floor),
    exp.Ceil: _of_number(pl.Expr.ceil),
    exp.Sqrt: _of_number(pl.Expr.sqrt),
    exp.Cbrt: _of_number(pl.Expr.cbrt),
    exp.Exp: _of_number(pl.Expr.exp),
    exp.Ln: _of_number(pl.Expr.log),
    exp.Sin: _of_number(pl.Expr.sin),
    exp.Cos: _of_number(pl.Expr.cos),
    exp.Tan: _of_number(pl.Expr.tan),
    exp.Atan: _of_number(pl.Expr.arctan),
    exp.Round: Function(_round, (NUMBER, NUMBER), NUMBER, n_optional=1),
    exp.Lower: Function(lambda text: text.str.to_lowercase(), (TEXT,), TEXT),
    exp.Upper: Function(lambda text: text.str.to_uppercase(), (TEXT,), TEXT),
    exp.Trim: Function(lambda text: text.str.strip_chars(), (TEXT,), TEXT),
    exp.Length: Function(lambda text: text.str.len_chars().cast(pl.Int64), (TEXT,), NUMBER),
    exp.Substring: Function(_substring, (TEXT, NUMBER, NUMBER), TEXT, n_optional=1),
    exp.StrPosition: Function(_position, (TEXT, TEXT), NUMBER),
    exp.Replace: Function(
        lambda text, old, new: text.str.replace_all(old, new, literal=True), (TEXT,) * 3, TEXT
    ),
    exp.StartsWith: Function(
        lambda text, start: text.str.starts_with(start), (TEXT, TEXT), CONDITION
    ),
    exp.EndsWith: Function(lambda text, end: text.str.ends_with(end), (TEXT, TEXT), CONDITION),
    exp.RegexpLike: Function(
        lambda text, pattern: text.str.contains(pattern), (TEXT, TEXT), CONDITION
    ),
    exp.Not: Function(operator.invert, (CONDITION,), CONDITION),
}
# These take any number of values of one kind, and give that kind.
CHOICES: dict[type, Callable[[list[pl.Expr]], pl.Expr]] = {
    exp.Coalesce: pl.coalesce,
    exp.Greatest: pl.max_horizontal,
    exp.Least: pl.min_horizontal,
    exp.Nullif: lambda pair: pl.when(pair[0].ne_missing(pair[1])).then(pair[0]),
}
