"""How long work reports its progress, without knowing who listens."""

from collections.abc import Callable

# Called with the stage's name, the work done in it, and its total where that is known.
Report = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """Report to nobody."""


def renamed(report: Report, stage: str) -> Report:
    """Report under another name, for a stage that runs more than once."""
    return lambda _, done, total: report(stage, done, total)
