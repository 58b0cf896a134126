"""The charge that a row of a user's file states."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from schemas.columns import USER_PREFIX
from schemas.limits import CHARGE_NAMES
from screen.formats.tables import find_column

_KINDS = ("", "formal_", "net_", "total_", "molecular_")
# "Charge (e)" is charge_e.
CHARGE_COLUMNS = (
    *(f"{kind}charge{unit}" for kind in _KINDS for unit in ("", "_e")),
    "charge_state",
)
MULTIPLICITY_COLUMNS = ("multiplicity", "spin_multiplicity", "mult")
MAY_BE_CHARGE = re.compile(r"charge|chg|chrg|ioni[sz]ation_(state|stage)|^(q|z|ion)$")


def charge_columns(path: Path, names: Sequence[str], wanted: str | None) -> list[str]:
    """The columns to read charges from. One that might hold them, and is not read, is named."""
    if wanted is not None:
        return [] if wanted.lower() == "none" else [names[find_column(path, names, wanted)]]
    known = [name for name in names if name in CHARGE_COLUMNS]
    for name in () if known else filter(MAY_BE_CHARGE.search, names):
        warnings.warn(
            f"{path.name}: the column {name} is not used as the charge. "
            f"Give --charge-column {name} if it is one, or --charge-column none",
            stacklevel=2,
        )
    return known


def with_stated_charge(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Add `stated_charge`, and a `reason` where it cannot be read or the columns disagree."""
    present = [USER_PREFIX + name for name in columns if USER_PREFIX + name in frame.columns]
    texts = [pl.col(name).cast(pl.String) for name in present] or [pl.lit(None, pl.String)]
    charges = [_charge(text) for text in texts]
    unreadable = [
        pl.when(charge.is_null()).then(pl.format("cannot read the charge '{}'", text))
        for text, charge in zip(texts, charges, strict=True)
    ]
    differ = pl.min_horizontal(charges) != pl.max_horizontal(charges)
    conflict = pl.when(differ).then(pl.lit("its charge columns disagree: see --charge-column"))
    return frame.with_columns(
        stated_charge=pl.coalesce(charges), reason=pl.coalesce("reason", *unreadable, conflict)
    )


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
