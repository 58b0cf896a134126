"""A block of a user's rows, whatever the file's format."""

import gzip
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import polars as pl

from schemas.columns import USER_PREFIX
from schemas.errors import InputError
from schemas.limits import CHARGE_NAMES

ROWS_PER_BLOCK = 8192
NOT_UTF8 = "not UTF-8 text: save the file as UTF-8"
CHARGE_COLUMNS = ("charge", "formal_charge", "net_charge", "total_charge", "charge_state")


@dataclass(frozen=True)
class Rows:
    """`frame` has `input_line`, `input`, `reason`, and the user's columns with their prefix.

    `input` is a SMILES, or a record that `to_smiles` turns into one.
    """

    frame: pl.DataFrame
    to_smiles: Callable[[str], str] | None = None

    def as_smiles(self) -> pl.DataFrame:
        """The frame with a SMILES in `input`, and the file's charge in `stated_charge`."""
        frame = self.frame if self.to_smiles is None else _converted(self.frame, self.to_smiles)
        garbled = pl.any_horizontal(pl.col(pl.String).str.contains("\ufffd", literal=True))
        frame = frame.with_columns(
            reason=pl.when(garbled).then(pl.lit(NOT_UTF8)).otherwise("reason")
        )
        names = [
            USER_PREFIX + name for name in CHARGE_COLUMNS if USER_PREFIX + name in frame.columns
        ]
        text = pl.coalesce(
            *(pl.col(name).cast(pl.String) for name in names), pl.lit(None, pl.String)
        )
        charge = _charge(text)
        unreadable = pl.when(charge.is_null()).then(pl.format("cannot read the charge '{}'", text))
        return frame.with_columns(stated_charge=charge, reason=pl.coalesce("reason", unreadable))


def _charge(text: pl.Expr) -> pl.Expr:
    """Read 1, +1, 1+, 1.0, −1, "cation" and the like."""
    number = (
        text.str.strip_chars()
        .str.to_lowercase()
        .replace({name: str(charge) for charge, name in CHARGE_NAMES.items()})
        .str.replace("[−–]", "-")
        .str.replace(r"^(\d)([+-])$", "$2$1")
        .str.replace(r"[.,]0{1,2}$", "")
    )
    return number.cast(pl.Int8, strict=False).cast(pl.Int64)


def _converted(frame: pl.DataFrame, to_smiles: Callable[[str], str]) -> pl.DataFrame:
    smiles, reasons = [], []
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


def open_text(path: Path) -> TextIO:
    """Bytes that are not UTF-8 become U+FFFD, which rejects their row and spares the others."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace")


def plain_name(header: str) -> str:
    """A header as a name that SQL takes without quotes: "Mol. Weight" becomes mol_weight."""
    return re.sub(r"\W+", "_", header.lower()).strip("_")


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
