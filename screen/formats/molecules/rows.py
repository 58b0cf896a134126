"""A block of a user's rows, whatever the file's format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from schemas.columns import USER_PREFIX
from schemas.errors import InputError
from screen.formats.molecules.charges import with_stated_charge
from screen.formats.tables import plain_name
from screen.formats.text import NOT_UTF8

ROWS_PER_BLOCK = 8192


@dataclass(frozen=True)
class Rows:
    """`frame` has `input_line`, `input`, `reason`, and the user's columns with their prefix.

    `input` is a SMILES, or a record that `to_smiles` turns into one. `names` are the file's
    columns in its own order, of which `charge_columns` state the charge.
    """

    frame: pl.DataFrame
    names: Sequence[str]
    to_smiles: Callable[[str], str] | None = None
    charge_columns: Sequence[str] = ("charge",)

    def as_smiles(self) -> pl.DataFrame:
        """The frame with a SMILES in `input`, and the file's charge in `stated_charge`."""
        frame = self.frame if self.to_smiles is None else _converted(self.frame, self.to_smiles)
        garbled = pl.any_horizontal(pl.col(pl.String).str.contains("\ufffd", literal=True))
        frame = frame.with_columns(
            reason=pl.when(garbled).then(pl.lit(NOT_UTF8)).otherwise("reason")
        )
        return with_stated_charge(frame, self.charge_columns)


def _converted(frame: pl.DataFrame, to_smiles: Callable[[str], str]) -> pl.DataFrame:
    smiles = []
    reasons = []
    for record, reason in zip(frame["input"], frame["reason"], strict=True):
        try:
            smiles.append(None if reason else to_smiles(record))
            reasons.append(reason)
        except InputError as error:
            smiles.append(None)
            reasons.append(str(error))
    return frame.with_columns(
        input=pl.Series(smiles, dtype=pl.String), reason=pl.Series(reasons, dtype=pl.String)
    )


def distinct_names(headers: Sequence[str]) -> list[str]:
    names: list[str] = []
    for position, header in enumerate(headers, 1):
        name = plain_name(header) or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names.append(name)
    return names


def text_frame(
    lines: Iterable[int], inputs: Iterable[str], reasons: Iterable[str | None], user: pl.DataFrame
) -> pl.DataFrame:
    """The frame of a `Rows`. Blank cells are null."""
    ours = pl.DataFrame(
        {"input_line": list(lines), "input": list(inputs), "reason": list(reasons)},
        {"input_line": pl.Int64, "input": pl.String, "reason": pl.String},
    )
    cleaned = user.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    return ours.with_columns(column.alias(USER_PREFIX + column.name) for column in cleaned)
