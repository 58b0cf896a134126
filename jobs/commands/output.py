"""Results to standard output, and notes to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from benchmarks.papers.results import Results


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def note_left_out(lines_and_reasons: Iterable[tuple[int, str]]) -> None:
    """A reason may quote the user's text, whose control characters must not reach the terminal."""
    for line, reason in lines_and_reasons:
        note(f"line {line}: {reason if reason.isprintable() else repr(reason)[:300]}")


def print_json(value: Any) -> None:
    print(json.dumps(value, default=str))


def print_fields(fields: dict[str, Any], as_json: bool) -> None:
    """A flat report. Fields that are None are left out of the text."""
    if as_json:
        return print_json(fields)
    width = max(map(len, fields))
    for name, value in fields.items():
        if value is not None:
            text = f"{value:,}" if type(value) is int else value
            print(f"{name:<{width}}  {text}")


def print_table(frame: "pl.DataFrame", as_json: bool = False, header: bool = True) -> None:
    """Every row and every character, in aligned columns."""
    import polars as pl

    if as_json:
        return print(frame.write_json())
    columns = []
    for column in frame:
        if column.dtype.is_float():
            column = column.round_sig_figs(7 if column.dtype == pl.Float64 else 4)
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            column = pl.Series(column.name, map(str, column.to_list()), pl.String)
        # Control characters in a user's names must not reach the terminal.
        text = column.cast(pl.String).fill_null("-").str.replace_all(r"\p{Cc}", " ")
        cells = pl.concat([pl.Series(column.name, [column.name]), text])
        width = int(cells.str.len_chars().max())  # type: ignore[arg-type]
        columns.append(
            cells.str.pad_start(width) if column.dtype.is_numeric() else cells.str.pad_end(width)
        )
    lines = pl.DataFrame(columns).select(
        pl.concat_str(pl.all(), separator="  ").str.strip_chars_end()
    )
    print("\n".join(lines.to_series()[0 if header else 1 :]))


def print_results(results: "Results", as_json: bool) -> None:
    if as_json:
        tables = {name: table.to_dicts() for name, table in results.tables.items()}
        return print_json(tables | {"notes": results.notes})
    for name, table in results.tables.items():
        print(f"\n{name}")
        print_table(table)
    print("", *results.notes, f"Figures and tables are in {results.folder}", sep="\n")
