"""Each stage's rate and time left, on standard error: bars on a terminal, otherwise lines."""

import contextlib
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from jobs.commands.output import note
from screen.support.progress import Report

_SECONDS_BETWEEN_LINES = 5.0


@contextlib.contextmanager
def progress() -> Iterator[Report]:
    stages: dict[str, _Stage] = {}
    bars: Any = None

    def report(name: str, done: int, total: int | None) -> None:
        nonlocal bars
        if bars is None and sys.stderr.isatty():
            bars = stack.enter_context(_bars())
        if name not in stages:
            stages[name] = _Stage(bars and bars.add_task(name, status=""), done)
        stage = stages[name]
        if bars:
            bars.update(stage.bar, completed=done, total=total, status=stage.status(done, total))
        elif stage.is_time_for_line(done == total):
            note(f"{name}: {stage.status(done, total)}")

    with contextlib.ExitStack() as stack:
        yield report


def _bars() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[status]}"))
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False)


class _Stage:
    def __init__(self, bar: Any, done_at_start: int) -> None:
        self.bar = bar
        self._done_at_start = done_at_start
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
            self._last_line = time.monotonic()
            self._ended = ends
        return due
