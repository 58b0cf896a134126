"""Results to standard output, and progress to standard error."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from screen.progress import Report

if TYPE_CHECKING:
    import polars as pl

_SECONDS_BETWEEN_LINES = 5.0


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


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


@contextlib.contextmanager
def progress() -> Iterator[Report]:
    """Show each stage's rate and time left: as bars on a terminal, otherwise as a few lines."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bars = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[status]}"),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=False,
    )
    stages: dict[str, _Stage] = {}

    def report(name: str, done: int, total: int | None) -> None:
        if name not in stages:
            stages[name] = _Stage(bars.add_task(name, status=""), done)
        stage = stages[name]
        status = stage.status(done, total)
        bars.update(stage.bar, completed=done, total=total, status=status)
        if bars.disable and stage.is_time_for_line(done == total):
            note(f"{name}: {status}")

    with contextlib.nullcontext() if bars.disable else bars:
        yield report


class _Stage:
    def __init__(self, bar: Any, done_at_start: int) -> None:
        self.bar, self._done_at_start = bar, done_at_start
        self._started = self._last_line = time.monotonic()
        self._ended = False

    def status(self, done: int, total: int | None) -> str:
        rate = (done - self._done_at_start) / max(time.monotonic() - self._started, 1e-9)
        parts = [f"{done:,}" + (f" of {total:,}" if total else "")]
        if rate > 0:
            parts.append(f"{rate:,.0f}/s" if rate >= 10 else f"{1 / rate:,.1f} s each")
            if total and done < total:
                parts.append(f"{timedelta(seconds=round((total - done) / rate))} left")
        return ", ".join(parts)

    def is_time_for_line(self, ends: bool) -> bool:
        due = not self._ended and (
            ends or time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES
        )
        if due:
            self._last_line, self._ended = time.monotonic(), ends
        return due
