"""Molecular formulas, as users type them."""

import re
import unicodedata
from typing import NamedTuple

from schemas.errors import InputError

_TERM = re.compile(r"([CHNO])(\d*)", re.IGNORECASE)


class Formula(NamedTuple):
    """Its fields are named as the table's columns."""

    n_carbon: int
    n_hydrogen: int
    n_nitrogen: int
    n_oxygen: int

    @classmethod
    def parse(cls, formula: str) -> Formula:
        """Elements may come in any order and letter case, and counts as subscripts."""
        text = re.sub(r"\s", "", unicodedata.normalize("NFKC", formula))
        if not text or _TERM.sub("", text) or re.search("[⁰¹²³⁴-⁹]", formula):
            raise InputError(f"{formula!r} is not a formula of C, H, N and O, such as C24H12")
        counts = dict.fromkeys("CHNO", 0)
        for symbol, count in _TERM.findall(text):
            counts[symbol.upper()] += int(count[:9] or 1)
        return cls(*counts.values())

    def __str__(self) -> str:
        terms = zip("CHNO", self, strict=True)
        return "".join(f"{symbol}{count if count > 1 else ''}" for symbol, count in terms if count)

    @property
    def n_hexagons(self) -> int | None:
        """Those of every benzenoid with this formula, or None if no benzenoid has it."""
        n_hexagons, is_odd = divmod(self.n_carbon - self.n_hydrogen + 2, 2)
        fits = fewest_hexagons(self.n_hydrogen) <= n_hexagons <= most_hexagons(self.n_hydrogen)
        is_plain = self.n_hydrogen >= 6 and not (self.n_nitrogen or self.n_oxygen or is_odd)
        return n_hexagons if fits and is_plain else None


def most_hexagons(n_hydrogens: int) -> int:
    """Those of the roundest benzenoid with so many hydrogens (Harary and Harborth, 1976)."""
    return ((n_hydrogens - 3) ** 2 + 3) // 12


def fewest_hexagons(n_hydrogens: int) -> int:
    """Those of a chain, each of whose hexagons adds two hydrogens."""
    return (n_hydrogens - 3) // 2
