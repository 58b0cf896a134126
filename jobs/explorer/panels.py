"""What each panel of the page shows. Everything here comes from the Python API."""

import contextlib
import shlex
import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

import screen
from jobs.explorer.view import MENUS, View
from schemas.columns import ROW
from schemas.errors import InputError
from schemas.formula import Formula
from schemas.limits import CHARGES
from screen.api.database import Database
from screen.database.query import collect, sort_columns
from screen.database.selection import Selection
from screen.database.sql import expressions
from screen.plots.histogram import histogram

if TYPE_CHECKING:
    from screen.spectra.spectra import Spectra

PAGE_SIZE = 12
N_SIMILAR = 5 * PAGE_SIZE
# Work that reads every spectrum or loads a model takes turns, which bounds the memory.
HEAVY_WORK = threading.Lock()
_MAX_SPECTRA = 32
_DENSITY_BINS = 70
_WAVENUMBERS = np.arange(100.0, 3500.0, 2.0)
_SHOWN = (ROW, "molecule_id", "formula", "charge", "smiles", "point_group", "user_name")
_RATIOS = ("11.2/3.3", "11.2/7.7", "6.2/7.7", "6.2/11.2", "12.7/11.2")


class Panels:
    """`name` is the database as the user typed it."""

    def __init__(self, database: Database, name: str) -> None:
        self.database = database
        self.name = name
        self.similar = lru_cache(maxsize=16)(self._similar)

    def start(self) -> dict[str, Any]:
        schema = self.database.schema
        numbers = [name for name, dtype in schema.items() if dtype.is_numeric() and name != ROW]
        lacking = set() if "point_group" in schema else {"symmetry"}
        return {
            "name": self.name,
            "n_spectra": self.database.summary.n_spectra,
            "is_complete": self.database.manifest.complete,
            "quantities": [*_RATIOS, *numbers],
            "menus": {menu: list(each) for menu, each in MENUS.items() if menu not in lacking},
        }

    def molecules(self, view: View) -> dict[str, Any]:
        from screen.plots.drawing import drawing_of

        first = (view.page - 1) * PAGE_SIZE
        listed = self._matching(view, first) if view.like is None else self._nearest(view, first)
        count, rows, arguments = listed
        cards = rows.with_columns(pl.selectors.float().fill_nan(None).cast(pl.String)).to_dicts()
        for card in cards:
            bonds, labels, half_size = drawing_of(card["smiles"])
            card |= {"bonds": bonds.round(2).tolist(), "labels": labels, "half": half_size.tolist()}
        wheres = [word for condition in view.conditions for word in ("--where", condition)]
        may_lack = view.formula and self.database.may_lack_isomers(Formula.parse(view.formula))
        return {
            "count": count,
            "n_pages": -(-count // PAGE_SIZE),
            "cards": cards,
            "command": shlex.join(["pahscreen", arguments[0], self.name, *wheres, *arguments[1:]]),
            "may_lack_isomers": bool(may_lack),
        }

    def _matching(self, view: View, first: int) -> tuple[int, pl.DataFrame, list[str]]:
        database = self.database
        selection = Selection(view.conditions, view.order, first + PAGE_SIZE)
        count = collect(selection.matching(database).select(pl.len())).item()
        keys = [key.alias("value") for key in sort_columns(view.order, database.schema)[:1]]
        shown = [name for name in _SHOWN if name in database.schema]
        rows = database.rows(selection.spectrum_rows(database)[first:], [*shown, *keys])
        return count, rows, ["query", *(["--sort", view.order] if view.order else [])]

    def _nearest(self, view: View, first: int) -> tuple[int, pl.DataFrame, list[str]]:
        assert view.like is not None
        molecule_id, charge = self._stored([view.like], ["molecule_id", "charge"]).row(0)
        found = self.similar(view.like, tuple(view.conditions))
        shown = [name for name in _SHOWN if name in found]
        rows = found.select(*shown, value=pl.col("distance").round(2))
        options = ["--id", molecule_id, "--charge", charge, "--limit", N_SIMILAR]
        return len(found), rows.slice(first, PAGE_SIZE), ["similar", *map(str, options)]

    def _similar(self, row: int, conditions: tuple[str, ...]) -> pl.DataFrame:
        target = self.database.spectra_at(self._stored([row], [ROW])[ROW])
        with HEAVY_WORK:
            return self.database.similar(spectrum=target, where=conditions, limit=N_SIMILAR)

    def _stored(self, rows: list[int], columns: list[str]) -> pl.DataFrame:
        if max(rows, default=0) >= self.database.summary.n_spectra:
            raise InputError(f"this database has no row {max(rows)}")
        return self.database.rows(pl.Series(rows, dtype=pl.Int64), columns)

    def density(self, view: View) -> dict[str, Any]:
        x, y = (expressions.quantity(text, self.database.schema) for text in (view.x, view.y))
        columns = [x.expression.alias("x"), y.expression.alias("y")]
        matching = Selection(view.conditions).matching(self.database, columns)
        values = collect(matching.select(each.cast(pl.Float32) for each in columns))
        if values.is_empty():
            return {"counts": None}
        logarithmic = (x.is_band_ratio, y.is_band_ratio)
        # Few rows would be lost among many cells.
        n_bins = min(_DENSITY_BINS, 10 + round(len(values) ** 0.5))
        found = histogram(values["x"].to_numpy(), values["y"].to_numpy(), logarithmic, n_bins)
        return {name: each.tolist() for name, each in found._asdict().items()} | {
            "logarithmic": logarithmic
        }

    def spectra(self, view: View) -> dict[str, Any]:
        stored = self._stored(view.chosen, [ROW, "molecule_id"])
        if view.all_charges and len(stored):
            stored = self.database.query(ids=stored["molecule_id"], columns=f"{ROW}, molecule_id")
        if len(stored) + len(view.smiles) > _MAX_SPECTRA:
            raise InputError(f"at most {_MAX_SPECTRA} spectra are drawn at once: remove some")
        curves = []
        if len(stored):
            curves = _curves(self.database.spectra_at(stored[ROW]), view)
        for curve, (row, molecule_id) in zip(curves, stored.iter_rows(), strict=True):
            curve |= {"row": row, "molecule_id": molecule_id}
        for smiles in view.smiles:
            for spectra in _predicted(smiles, view.all_charges):
                curves.append(_curves(spectra, view)[0] | {"smiles": smiles})
        return {"wavenumbers": _WAVENUMBERS.tolist(), "curves": curves}


@lru_cache(maxsize=_MAX_SPECTRA)
def _predicted(smiles: str, in_all_charges: bool) -> "list[Spectra]":
    """In its own charge, or in each that the model knows it in."""
    found = []
    with HEAVY_WORK:
        for charge in CHARGES if in_all_charges else ():
            with contextlib.suppress(InputError):
                found.append(screen.predict(smiles, charge))
        return found or [screen.predict(smiles)]


def _curves(spectra: "Spectra", view: View) -> list[dict[str, Any]]:
    field = view.field if view.emission else None
    values = spectra.curves(_WAVENUMBERS, emission=view.emission, field=field)
    described = {
        name: getattr(spectra, name).tolist()
        for name in ("formula", "charge", "source", "level", "absolute", "expected_error")
    }
    rows = pl.DataFrame(described).fill_nan(None).to_dicts()
    return [row | {"values": own.round(9).tolist()} for row, own in zip(rows, values, strict=True)]
