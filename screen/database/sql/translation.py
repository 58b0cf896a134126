"""From a parsed tree to a Polars expression. Whatever is not listed here is refused."""

import operator
from collections.abc import Callable
from typing import Any

import polars as pl
from sqlglot import exp

from schemas.columns import MOLECULE_COLUMNS, USER_PREFIX
from schemas.errors import InputError
from schemas.validation import suggestion
from screen.database.sql.band_ratios import refuse_bare_wavelengths, with_band_ratios
from screen.database.sql.functions import CHOICES, FUNCTIONS
from screen.database.sql.parsing import shown
from screen.database.sql.values import Kind, Value, of_one_kind
from screen.database.sql.windows import Window

_ORDERINGS: dict[type, Any] = {
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_COMPARISONS: dict[type, Any] = {**_ORDERINGS, exp.EQ: operator.eq, exp.NEQ: operator.ne}
_WORDS_FOR_SIGNS = {exp.BitwiseAnd: "and", exp.BitwiseOr: "or", exp.BitwiseNot: "not"}
_LARGEST_INTEGER = 2**63 - 1
_LIKE_WILDCARDS = {"%": ".*", "_": "."}


def translate(tree: exp.Expr, schema: pl.Schema) -> Value:
    """Check a tree against the table's columns. The tree is changed to spell out band ratios."""
    for sign, word in _WORDS_FOR_SIGNS.items():
        if tree.find(sign):
            raise InputError(f"&, | and ~ do not join conditions here: write `{word}`")
    tree = with_band_ratios(tree)
    refuse_bare_wavelengths(tree)
    try:
        return _Translator(schema).value(tree)
    except RecursionError:
        raise InputError("the expression is nested too deeply") from None


class _Translator:
    def __init__(self, schema: pl.Schema) -> None:
        self._schema = schema
        self._rules: dict[type, Callable[[Any], Value]] = {
            exp.Paren: lambda node: self.value(node.this),
            exp.Column: self._column,
            exp.Literal: _literal,
            exp.Boolean: lambda node: Value(pl.lit(node.this), Kind.CONDITION, node.sql()),
            exp.Null: lambda _: Value(pl.lit(None), Kind.NULL, "null"),
            exp.And: self._junction,
            exp.Or: self._junction,
            exp.Between: self._between,
            exp.In: self._membership,
            exp.Is: self._is,
            exp.Like: self._like,
            exp.ILike: self._like,
            exp.Case: self._case,
            exp.If: self._case,
            exp.Cast: self._cast,
            exp.TryCast: self._cast,
            exp.Log: self._logarithm,
            exp.DPipe: self._concatenation,
            exp.Concat: self._concatenation,
            **dict.fromkeys(_COMPARISONS, self._comparison),
            **dict.fromkeys(FUNCTIONS, self._function),
            **dict.fromkeys(CHOICES, self._choice),
        }

    def value(self, node: exp.Expr) -> Value:
        if type(node) not in self._rules:
            raise _unsupported(node)
        return self._rules[type(node)](node)

    def _column(self, node: exp.Column) -> Value:
        if Window.named(node.name):
            return Value(pl.col(node.name), Kind.NUMBER, node.name)
        name = node.name if node.name in self._schema else node.name.lower()
        if node.table or name not in self._schema:
            raise InputError(f"there is no column {node.sql()}{self._hint(node)}")
        dtype = self._schema[name]
        is_users = name.startswith(USER_PREFIX)
        is_computed_with = not isinstance(node.parent, exp.Predicate | None)
        # The table's 32-bit integers would overflow without a word.
        column = (
            pl.col(name).cast(pl.Int64) if dtype.is_integer() and is_computed_with else pl.col(name)
        )
        return Value(
            column,
            Kind.of(dtype),
            name,
            may_be_number=is_users and dtype == pl.String,
            may_be_nan=is_users and dtype.is_float(),
        )

    def _hint(self, node: exp.Column) -> str:
        if USER_PREFIX + node.name.lower() in self._schema:
            return f" (did you mean {USER_PREFIX}{node.name.lower()}?)"
        if node.name.lower() in MOLECULE_COLUMNS and not node.table:
            return " in this older database: `pahscreen merge OLD --out NEW` adds it"
        is_compared_with = isinstance(node.parent, exp.Predicate) and node.arg_key != "this"
        quotes = f" (text needs single quotes: '{node.name}')" if is_compared_with else ""
        return suggestion(node.name, self._schema) or quotes

    def _junction(self, node: exp.And | exp.Or) -> Value:
        terms = [self.value(term).as_condition() for term in node.flatten(unnest=False)]
        join = pl.all_horizontal if isinstance(node, exp.And) else pl.any_horizontal
        return _condition(join(terms))

    def _comparison(self, node: exp.Binary) -> Value:
        """`a < b < c` means `a < b and b < c`, as in mathematics."""
        left = node.this
        right = node.expression
        compare = _COMPARISONS[type(node)]
        is_ordering = type(node) in _ORDERINGS
        continues = type(left) in _COMPARISONS and (type(left) in _ORDERINGS) == is_ordering
        if isinstance(right, exp.Predicate) or (isinstance(left, exp.Predicate) and not continues):
            raise InputError(f"{shown(node.sql())} is ambiguous: use `and`, or brackets")
        if not continues:
            return _condition(self._compared(compare, left, right))
        return _condition(
            self.value(left).expression & self._compared(compare, left.expression, right)
        )

    def _compared(self, compare: Any, left: exp.Expr, right: exp.Expr) -> pl.Expr:
        if not (left.find(exp.Column) or right.find(exp.Column)):
            refuse_bare_wavelengths(left)
            refuse_bare_wavelengths(right)
        if isinstance(left, exp.Null) or isinstance(right, exp.Null):
            raise InputError("nothing equals null: write `is null` or `is not null`")
        first = self.value(left)
        second = self.value(right)
        if first.kind == Kind.OTHER and isinstance(left, exp.Column) and right.is_string:
            # Such as a date from a user's Parquet file.
            dtype = self._schema[first.description]
            return compare(first.expression, second.expression.str.strptime(dtype))  # type: ignore[arg-type]
        as_given = compare(*of_one_kind([first, second])[0])
        are_texts = first.kind == second.kind == Kind.TEXT
        has_users_text = first.may_be_number or second.may_be_number
        if are_texts and has_users_text and compare in _ORDERINGS.values():
            as_numbers = compare(first.parsed_number(False), second.parsed_number(False))
            return pl.coalesce(as_numbers, as_given)
        return as_given

    def _between(self, node: exp.Between) -> Value:
        if node.args.get("symmetric"):
            raise _unsupported(node)
        above = self._compared(operator.ge, node.this, node.args["low"])
        return _condition(above & self._compared(operator.le, node.this, node.args["high"]))

    def _membership(self, node: exp.In) -> Value:
        items = [_constant(item) for item in node.expressions]
        are_texts = {isinstance(item, str) for item in items}
        if len(are_texts) != 1 or None in items:
            raise InputError("`in` takes a list of numbers, or of texts, such as (1, 2)")
        value = self.value(node.this)
        if are_texts.pop():
            return _condition(value.as_text().is_in(items))
        if all(isinstance(item, int) for item in items) and not value.may_be_number:
            return _condition(value.as_number().cast(pl.Float64).is_in(list(map(float, items))))  # type: ignore[arg-type]
        # Each number must be rounded to the column's precision, which only == does.
        return _condition(pl.any_horizontal(value.as_number() == item for item in items))

    def _is(self, node: exp.Is) -> Value:
        value = self.value(node.this)
        if isinstance(node.expression, exp.Null):
            result = value.without_nan().is_null()
        elif isinstance(node.expression, exp.Boolean):
            result = value.as_condition().eq_missing(node.expression.this)
        else:
            raise InputError("`is` goes with null, true or false: for a value, write =")
        return _condition(~result if node.args.get("negate") else result)

    def _like(self, node: exp.Like | exp.ILike) -> Value:
        if not node.expression.is_string:
            raise InputError("`like` takes a pattern in single quotes, such as 'C24%'")
        parts = (
            _LIKE_WILDCARDS.get(each) or pl.escape_regex(each) for each in node.expression.this
        )
        flags = "(?si)" if isinstance(node, exp.ILike) else "(?s)"
        result = self.value(node.this).as_text().str.contains(f"{flags}^{''.join(parts)}$")
        return _condition(~result if node.args.get("negate") else result)

    def _case(self, node: exp.Case | exp.If) -> Value:
        is_case = isinstance(node, exp.Case)
        branches = node.args["ifs"] if is_case else [node]
        otherwise = node.args.get("default" if is_case else "false") or exp.Null()
        outcomes = [*(branch.args["true"] for branch in branches), otherwise]
        (*chosen, result), kind = of_one_kind(list(map(self.value, outcomes)))
        for branch, outcome in zip(reversed(branches), reversed(chosen), strict=True):
            if is_case and node.this:
                condition = self._compared(operator.eq, node.this, branch.this)
            else:
                condition = self.value(branch.this).as_condition()
            result = pl.when(condition).then(outcome).otherwise(result)
        return Value(result, kind, "the case")

    def _cast(self, node: exp.Cast) -> Value:
        value = self.value(node.this)
        strict = not isinstance(node, exp.TryCast)
        if node.is_type(*exp.DataType.TEXT_TYPES):
            return Value(value.without_nan().cast(pl.String), Kind.TEXT, "the cast")
        if not node.is_type(*exp.DataType.NUMERIC_TYPES):
            raise InputError("a cast is to integer, real or text")
        number = value.parsed_number(strict) if value.kind == Kind.TEXT else value.as_number()
        dtype = pl.Int64 if node.is_type(*exp.DataType.INTEGER_TYPES) else pl.Float64
        return Value(number.cast(dtype, strict=strict), Kind.NUMBER, "the cast")

    def _logarithm(self, node: exp.Log) -> Value:
        """log10(x) and log2(x) arrive with the base first, and log(x, 10) with it last."""
        arguments = [each for each in (node.this, node.expression) if each is not None]
        bases = [each for each in arguments if each.is_number]
        if len(arguments) != 2 or not bases:
            raise InputError("write ln, log10 or log2: programs disagree on what log means")
        (number,) = (each for each in arguments if each is not bases[0])
        result = self.value(number).as_number().log(float(bases[0].to_py()))
        return Value(result, Kind.NUMBER, "the logarithm", may_be_nan=True)

    def _concatenation(self, node: exp.DPipe | exp.Concat) -> Value:
        values = [self.value(each) for each in node.iter_expressions()]
        if any(value.kind == Kind.CONDITION for value in values):
            raise InputError("|| joins texts: for conditions, write `or`")
        return Value(
            pl.concat_str(value.expression for value in values), Kind.TEXT, "the joined text"
        )

    def _function(self, node: exp.Expr) -> Value:
        function = FUNCTIONS[type(node)]
        arguments = _arguments(node)
        n_missing = len(function.takes) - len(arguments)
        if not 0 <= n_missing <= function.n_optional or node.args.get("position"):
            raise InputError(f"{shown(node.sql())} has the wrong number of arguments")
        if isinstance(node, exp.Round) and n_missing == 0 and not arguments[1].sql().isdecimal():
            raise InputError("round takes a whole number of digits, such as round(perron_root, 2)")
        if isinstance(node, exp.Pow) and isinstance(node.this, exp.Neg):
            raise InputError("-a ^ b is ambiguous: use brackets")
        read = {
            Kind.NUMBER: Value.as_number,
            Kind.TEXT: Value.as_text,
            Kind.CONDITION: Value.as_condition,
        }
        values = [
            read[kind](self.value(argument))
            for kind, argument in zip(function.takes, arguments, strict=False)
        ]
        may_be_nan = function.gives == Kind.NUMBER and not node.is_number
        description = "the arithmetic" if isinstance(node, exp.Binary) else shown(node.sql())
        return Value(function.apply(*values), function.gives, description, may_be_nan=may_be_nan)

    def _choice(self, node: exp.Expr) -> Value:
        values, kind = of_one_kind([self.value(each) for each in _arguments(node)])
        return Value(CHOICES[type(node)](values), kind, shown(node.sql()))


def _condition(expression: pl.Expr) -> Value:
    return Value(expression, Kind.CONDITION, "the comparison")


def _arguments(node: exp.Expr) -> list[exp.Expr]:
    """In the order in which they are written."""
    found: list[Any] = []
    for name in node.arg_types:
        argument = node.args.get(name)
        found += argument if isinstance(argument, list) else [argument]
    return [argument for argument in found if isinstance(argument, exp.Expr)]


def _constant(node: exp.Expr) -> str | int | float | None:
    """None for anything but a number or a text."""
    node = node.this if isinstance(node, exp.Pos) else node.unnest()
    if node.is_string:
        return node.this
    if not node.is_number:
        return None
    number = node.to_py()
    return number if isinstance(number, int) and abs(number) <= _LARGEST_INTEGER else float(number)


def _literal(node: exp.Literal) -> Value:
    return Value(pl.lit(_constant(node)), Kind.TEXT if node.is_string else Kind.NUMBER, node.sql())


def _unsupported(node: exp.Expr) -> InputError:
    if isinstance(node, exp.AggFunc | exp.Window):
        return InputError(
            f"{shown(node.sql())} spans rows, and an expression works within one: "
            "use Polars or DuckDB on the table"
        )
    return InputError(f"{shown(node.sql())} is not among the operators and functions of a query")
