"""Filtering and sorting the table with SQL expressions. It imports nothing heavier than Polars."""

import re
from collections.abc import Sequence

import polars as pl

from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.errors import InputError
from schemas.validation import suggestion

ROW = "spectrum_row"
_DEFAULT_COLUMNS = ("molecule_id", "formula", "charge", "n_rings", "perron_root", "expected_error")
# A comma that is outside brackets and quotes.
_ITEM = re.compile(r"""(?:'[^']*'|"[^"]*"|[^,()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))+|[()]""")
_DIRECTION = re.compile(r"(.*?)(?:[\s:]+(asc|desc))?", re.IGNORECASE | re.DOTALL)
_FORMULA = re.compile(r"([CHNO])(\d*)", re.IGNORECASE)

Expressions = str | Sequence[str]


def expression(text: str, schema: pl.Schema) -> pl.Expr:
    """Parse one SQL expression. Column names may be in any letter case."""
    try:
        parsed = pl.sql_expr(text)
        for name in set(parsed.meta.root_names()) - set(schema):
            if name.lower() not in schema:
                raise InputError(f"there is no column {name}{suggestion(name, schema)}")
            lowered = re.sub(
                rf"('[^']*')|\b{re.escape(name)}\b", lambda m: m[1] or m[0].lower(), text
            )
            return expression(lowered, schema)
        # Polars' SQL divides integers as integers, and a ratio such as H/C would silently be 0.
        return pl.sql_expr(
            re.sub(r"('[^']*'|\"[^\"]*\")|/", lambda m: m[1] or " * CAST(1 AS REAL) / ", text)
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read {text!r} as SQL: {_first_line(error)}") from None


def ratio(text: str) -> str:
    """The SQL for a ratio of emitted bands, written as in 11.2/3.3. Other text stays as it is."""
    bands = [part.strip() for part in text.split("/")]
    if len(bands) != 2 or not set(bands) <= set(BAND_WINDOWS_UM):
        return text
    return " / ".join(band_column("emission", band) for band in bands)


def named_expression(text: str, schema: pl.Schema) -> pl.Expr:
    """An expression that is named after its text, unless that gives a name with AS."""
    parsed = expression(ratio(text), schema)
    keeps_name = parsed.meta.is_column() or re.search(r"\sas\s+[\w\"]+$", text, re.IGNORECASE)
    return parsed if keeps_name else parsed.alias(text)


def split_list(items: Expressions | None) -> list[str]:
    texts = [items] if isinstance(items, str) else items or []
    return [part.strip() for text in texts for part in _ITEM.findall(text) if part.strip()]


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


def ranked_rows(table: pl.LazyFrame, sort: Expressions | None, limit: int | None) -> pl.Series:
    """The `spectrum_row` of the first rows in this order. Only the keys' columns are read."""
    keys, descending = sort_keys(sort, table.collect_schema())
    names = [f"key_{index}" for index in range(len(keys))]
    rows = table.select(ROW, *map(pl.Expr.alias, keys, names))
    if keys:
        # The 0/0 of a ratio is not the largest value, and ties keep the table's order.
        rows = rows.fill_nan(None).sort(
            *names, ROW, descending=[*descending, False], nulls_last=True
        )
    return collect(rows.head(limit) if limit is not None else rows)[ROW]


def _first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
