"""A Polars expression that knows what kind of value it gives, and the rules between kinds."""

from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from schemas.errors import InputError

_MISSING_NUMBERS = ["", "-", "--", "n/a", "#n/a", "na", "nan", "none", "null"]
# With exactly three digits after it, a comma could as well group thousands.
_DECIMAL_COMMA = r"^([-+]?\d+),(\d{1,2}|\d{4,})$|^([-+]?0),(\d{3})$"


class Kind(StrEnum):
    NUMBER = "a number"
    TEXT = "text"
    CONDITION = "a condition"
    NULL = "null"
    OTHER = "of another type"

    @classmethod
    def of(cls, dtype: pl.DataType) -> Kind:
        if dtype.is_numeric():
            return cls.NUMBER
        plain = {pl.String: cls.TEXT, pl.Boolean: cls.CONDITION, pl.Null: cls.NULL}
        return plain.get(type(dtype), cls.OTHER)


@dataclass(frozen=True)
class Value:
    """`may_be_number` marks a user's text column: files' numbers are stored as they were typed."""

    expression: pl.Expr
    kind: Kind
    description: str
    may_be_number: bool = False
    may_be_nan: bool = False

    def without_nan(self) -> pl.Expr:
        """Polars ranks NaN above every number. Here 0/0 is unknown, as a null is."""
        return self.expression.fill_nan(None) if self.may_be_nan else self.expression

    def as_number(self) -> pl.Expr:
        if self.may_be_number:
            return self.parsed_number(strict=True)
        if self.kind == Kind.CONDITION:
            return self.expression.cast(pl.Int64)
        return self._required(Kind.NUMBER)

    def as_text(self) -> pl.Expr:
        return self._required(Kind.TEXT)

    def as_condition(self) -> pl.Expr:
        return self._required(Kind.CONDITION)

    def parsed_number(self, strict: bool) -> pl.Expr:
        """Text that is no number is an error if `strict`, and otherwise null."""
        text = self.expression.str.strip_chars().str.replace("−", "-")
        text = text.str.replace(_DECIMAL_COMMA, "${1}${3}.${2}${4}")
        present = pl.when(~text.str.to_lowercase().is_in(_MISSING_NUMBERS)).then(text)
        return present.cast(pl.Float64, strict=strict)

    def _required(self, kind: Kind) -> pl.Expr:
        if self.kind not in (kind, Kind.NULL):
            raise InputError(f"{self.description} is {self.kind}, where {kind} is needed")
        return self.without_nan()


def of_one_kind(values: list[Value]) -> tuple[list[pl.Expr], Kind]:
    """Values that are compared, or that stand in for each other."""
    known = [value for value in values if value.kind != Kind.NULL]
    kinds = {value.kind for value in known}
    if len(kinds) <= 1:
        return [value.without_nan() for value in values], kinds.pop() if kinds else Kind.NULL
    if Kind.NUMBER in kinds:
        return [value.as_number() for value in values], Kind.NUMBER
    other = next(value for value in known if value.kind != known[0].kind)
    raise InputError(
        f"{known[0].description} is {known[0].kind}, and {other.description} is {other.kind}"
    )
