"""Finding wavelength, flux and error among a table's columns, and reading plain text columns."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from schemas.errors import InputError
from screen.observations.units import parse_unit
from screen.spectra import Array

_ERROR = re.compile(r"err|unc|sig|std|noise|^(e_|d_?)f")
_WAVELENGTH = re.compile(r"wave|lambda|^(lam|wl|freq|micron)")
_FLUX = re.compile(r"flux|intens|bright|^(f_?(nu|lam)|s_?nu|i_?nu|sb)")
_STATED_UNIT = re.compile(r"[(\[](.+)[)\]]|[_ ]([^_ ]+)$")
_MISSING = {"", "nan", "null", "none", "na", "n/a", "#n/a", "-", "--"}


@dataclass(frozen=True)
class Column:
    name: str
    values: Array
    unit: str | None = None


def choose_columns(path: Path, columns: list[Column]) -> tuple[Column, Column, Column | None]:
    """By name, or for columns without known names by position: wavelength, flux, error."""
    names = [column.name.lower() for column in columns]
    errors = [i for i, name in enumerate(names) if _ERROR.search(name)]
    waves = [
        i
        for i, name in enumerate(names)
        if _WAVELENGTH.search(name) and not _FLUX.search(name) and i not in errors
    ]
    fluxes = [i for i, name in enumerate(names) if _FLUX.search(name) and i not in errors]
    fluxes = [i for i in fluxes if re.match(r"flux\s*($|[(\[])", names[i])] or fluxes
    others = [i for i in range(len(columns)) if i not in errors + waves + fluxes]
    if not any(names) and len(columns) > 2:
        errors = [2]
    waves = waves or [others.pop(0)] if waves or others else []
    fluxes = fluxes or (others if any(names) else others[:1])
    if len(fluxes) > 1:
        listed = ", ".join(columns[i].name for i in fluxes[:6])
        raise InputError(
            f"{path} has several columns that could be the flux "
            f"({listed}): keep one, or name it flux"
        )
    if not (waves and fluxes):
        raise InputError(f"{path} has no columns of wavelength and flux")
    errors.sort(key=lambda i: "flux" not in names[i])
    return columns[waves[0]], columns[fluxes[0]], columns[errors[0]] if errors else None


def read_plain_columns(path: Path, text: str) -> list[Column]:
    """Rows of numbers, under any titles and an optional header with units."""
    # Full-width digits and no-break spaces become plain ones.
    text = unicodedata.normalize("NFKC", text)
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;|"')]
    separator = _separator([line for _, line in lines if re.match(r"\W*\d", line)][-200:])
    split = [(number, _cells(line, separator)) for number, line in lines]
    is_data = [_is_data(cells) for _, cells in split]
    if not any(is_data):
        raise InputError(f"{path} has no rows of numbers")
    first, end = is_data.index(True), len(split) - is_data[::-1].index(True)
    rows = [(number, cells) for number, cells in split[first:end] if not cells[0].startswith("#")]
    width = max(len(cells) for _, cells in rows)
    columns = []
    for index, (name, unit) in enumerate(_header([cells for _, cells in split[:first]], width)):
        cells = [(number, row[index] if index < len(row) else "") for number, row in rows]
        if sum(_is_number(cell) for _, cell in cells) > len(cells) / 2:
            columns.append(Column(name, _numbers(path, cells), unit))
    return columns


def _separator(lines: list[str]) -> str | None:
    """None stands for blanks.

    A comma is a separator only if nothing else is, since it may be decimal.
    """
    for separator in (";", "\t", "|", None, ","):
        if sum(_is_data(_cells(line, separator)) for line in lines) > len(lines) / 2:
            return separator
    return None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        # A unit in brackets belongs to the name before it.
        return [
            cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?:\s+(?:\(.*?\)|\[.*?\]))?', line)
        ] or [""]
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _is_number(cell: str) -> bool:
    return bool(
        re.fullmatch(r"[-+−]?(\d+([.,' ]\d+)*\.?|[.,]\d+)([eEdD][-+−]?\d+)?", cell)
    ) and not (cell.count(".") > 1 and "," in cell and cell.rindex(".") > cell.index(","))


def _is_data(cells: list[str]) -> bool:
    return not cells[0].startswith("#") and sum(map(_is_number, cells)) >= 2


def _header(above: list[list[str]], width: int) -> list[tuple[str, str | None]]:
    """Each column's name and unit. Units follow the names, or have a line of their own."""
    above = [
        [cell.lstrip("# ") for cell in (cells[1:] if cells[0] == "#" else cells)] for cells in above
    ]
    for position in reversed(range(len(above))):
        names = above[position]
        if len(names) >= 2 and any(
            _FLUX.search(n.lower()) or re.match("wave|lambda", n.lower()) for n in names
        ):
            below = above[position + 1] if position + 1 < len(above) else []
            pairs = zip(names + [""] * width, below + [""] * (len(names) + width), strict=False)
            return [(name, _unit_in(name, under)) for name, under in pairs][:width]
    return [("", None)] * width


def _unit_in(name: str, under: str) -> str | None:
    match = _STATED_UNIT.search(name)
    texts = [text.strip("()[]") for text in (under, *(match.groups("") if match else ()))]
    return next((text for text in texts if parse_unit(text) is not None), None)


def _numbers(path: Path, cells: list[tuple[int, str]]) -> Array:
    """A column uses either decimal points or decimal commas. The other mark groups thousands."""
    marks = [
        max(".,", key=cell.rfind)
        for _, cell in cells
        if _is_number(cell) and re.search("[.,]", cell)
    ]
    decimal = "," if marks.count(",") > marks.count(".") else "."
    grouping = re.compile(r"[.,' ](?=\d{3}(\D|$))".replace(decimal, "", 1))
    values = []
    for number, cell in cells:
        text = (
            grouping.sub("", cell.lower()).replace("−", "-").replace(decimal, ".").replace("d", "e")
        )
        try:
            values.append(np.nan if cell.lower() in _MISSING else float(text))
        except ValueError:
            raise InputError(f"{path}, line {number}: {cell[:40]!r} is not a number") from None
    return np.array(values)
