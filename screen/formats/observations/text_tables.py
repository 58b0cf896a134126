"""Spectra as plain columns of numbers, under any titles and an optional header with units."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from schemas.errors import InputError
from screen.formats.observations.columns import Column, Role, role_of
from screen.formats.observations.units import parse_unit
from screen.formats.tables import BLANKS, Content, Layout, Record, plain_name, read_table
from screen.support.arrays import Array

# A comma separates only if nothing else does, since it may be a decimal mark.
_SEPARATORS = (";", "\t", "|", BLANKS, ",")
# Archives put hundreds of lines above their data.
_SAMPLE_LINES = 1000
_NUMBER = re.compile(r"[-+−]?(\d+([.,' ]\d+)*\.?|[.,]\d+)([eEdD][-+−]?\d+)?")
_WORDS_FOR_NUMBERS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    ("", "nan", "inf", "-inf", "null", "none", "na", "n/a", "#n/a", "-", "--"), np.nan
)
# 1,234 is a thousand or is one, depending on the country.
_COULD_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
# Ways to cut a header whose names have blanks in them: at wide gaps, after each word with its
# bracketed unit, and after each bracket.
_NAME_PATTERNS = (
    re.compile(r"\S+(?: \S+| +[(\[][^)\]]*[)\]])*"),
    re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*(?:\(.*?\)+|\[.*?\]))?'),
    re.compile(r"[^\s(\[][^(\[]*(?:\(.*?\)+|\[.*?\])?"),
)
_UNIT_AFTER_NAME = (
    re.compile(r"(.*?)\s*[(\[](.+)[)\]]"),
    re.compile(r"(.*?)(?: in |[_ /]+)(.+)"),
    re.compile(r"(.*)[_ ](.+)"),
)


def read_plain_columns(path: Path, lines: Iterable[str], wanted: Sequence[str]) -> list[Column]:
    """`wanted` are the names that the user has given to columns, which a header may have."""
    content = Content(_SEPARATORS, _find_numbers, partial(_as_header, wanted=wanted), _SAMPLE_LINES)
    layout, stream = read_table(path, lines, content)
    if not layout.n_data:
        raise InputError(f"{path} has no rows of numbers")
    records = list(stream)
    rows = _data_rows(path, layout, records)
    labels = _labels(layout, records[0] if records[0] is not rows[0] else None)
    cells = [
        [row.cells[i].strip() if i < len(row.cells) else "" for row in rows]
        for i in range(len(labels))
    ]
    marks = [_decimal_marks(own) for own in cells]
    columns = []
    for (name, unit), own, own_marks in zip(labels, cells, marks, strict=True):
        if not _holds_numbers(own):
            columns.append(Column(name, None))
            continue
        values = _numbers(path, rows, own, own_marks or set().union(*marks))
        columns.append(Column(name, values, unit))
    _require_sure_header(path, layout, columns, wanted)
    return columns


def _find_numbers(cells: list[str]) -> list[int]:
    if cells[0].lstrip().startswith("#"):
        return []
    found = [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip())]
    return found if len(found) > 1 else []


def _as_header(record: Record, width: int, wanted: Sequence[str]) -> list[str] | None:
    """A header has a name for each column, and one of them is the wavelength's."""
    if not width:
        return None
    text = record.text.strip().lstrip("#%!/ ")
    own_cells = [record.cells[0].lstrip("#%! "), *record.cells[1:]]
    is_split_at_blanks = record.cells == record.text.split()
    ways = [] if is_split_at_blanks else [own_cells]
    ways += [pattern.findall(text) for pattern in _NAME_PATTERNS]
    for cells in ways:
        labels = [_name_and_unit(cell) for cell in cells]
        is_units_line = all(parse_unit(cell.strip("()[] ")) for cell in cells if cell.strip())
        has_wavelength = any(role_of(name, unit) == Role.WAVELENGTH for name, unit in labels)
        has_wanted = any(plain_name(name) in map(plain_name, wanted) for name, _ in labels if name)
        is_as_wide = len(cells) == width or (cells is own_cells and len(cells) > max(width, 1))
        if is_as_wide and (has_wavelength or has_wanted) and not is_units_line:
            return cells
    return None


def _name_and_unit(cell: str) -> tuple[str, str | None]:
    """From such as `flux (Jy)`, `flux/Jy` or `flux_jy`."""
    text = cell.strip().strip('"')
    for pattern in _UNIT_AFTER_NAME:
        match = pattern.fullmatch(text)
        # A letter such as the A of flux_A is more likely a label than ångströms.
        is_label = match and len(match[2]) == 1 and pattern is not _UNIT_AFTER_NAME[0]
        if match and not is_label and parse_unit(match[2]) is not None:
            return (match[1] if pattern is _UNIT_AFTER_NAME[0] else text), match[2]
    return text, None


def _labels(layout: Layout, below_header: Record | None) -> list[tuple[str, str | None]]:
    """Each column's name and unit. Units follow the names, or have the next line to themselves."""
    labels = [_name_and_unit(cell) for cell in layout.header or [""] * layout.width]
    if below_header is None or not layout.header:
        return labels
    units = [cell.strip("#()[] ") for cell in below_header.cells if cell.strip() != "#"]
    if layout.separator == BLANKS and len(units) > len(labels):
        return labels
    units += [""] * len(labels)
    return [
        (name, unit or (under if parse_unit(under) is not None else None))
        for (name, unit), under in zip(labels, units, strict=False)
    ]


def _data_rows(path: Path, layout: Layout, records: list[Record]) -> list[Record]:
    """Everything from the first row of numbers to the last. Notes may stand above and below."""
    main = max(sorted(layout.n_data), key=layout.n_data.__getitem__)
    records = [record for record in records if not record.cells[0].lstrip().startswith("#")]
    with_number = [
        index
        for index, record in enumerate(records)
        if main < len(record.cells) and _NUMBER.fullmatch(record.cells[main].strip())
    ]
    first = next(
        index for index in with_number if layout.header or _find_numbers(records[index].cells)
    )
    rows = records[first : with_number[-1] + 1]
    width = max(layout.width, len(layout.header or ()))
    for row in rows:
        # Between blanks, nothing shows which of a short row's cells is missing.
        is_short = layout.separator == BLANKS and len(row.cells) < layout.width
        if is_short or "".join(row.cells[width:]).strip() or row.problem:
            cause = row.problem or f"{len(row.cells)} cells, where the table has {layout.width}"
            raise InputError(f"{path}, line {row.line}: {cause}")
    return rows


def _holds_numbers(cells: list[str]) -> bool:
    """Missing values do not count, however many there are."""
    sample = [cell for cell in cells[:_SAMPLE_LINES] if cell.lower() not in _WORDS_FOR_NUMBERS]
    n_numbers = sum(1 for cell in sample if _NUMBER.fullmatch(cell))
    return any(cells) and 2 * n_numbers >= len(sample)


def _decimal_marks(cells: list[str]) -> set[str]:
    """The marks that are certainly decimal ones in this column."""
    marks = set()
    for cell in cells:
        last = max(".,", key=cell.rfind)
        if (
            cell.count(last) == 1
            and _NUMBER.fullmatch(cell)
            and not _COULD_BE_THOUSANDS.fullmatch(cell)
        ):
            marks.add(last)
    return marks


def _numbers(path: Path, rows: list[Record], cells: list[str], marks: set[str]) -> Array:
    """`marks` are the decimal marks in use. The other one groups thousands."""
    decimal = "," if marks == {","} else "."
    grouping = re.compile(r"[.,' ](?=\d{3}(\D|$))".replace(decimal, "", 1))
    values = np.empty(len(cells))
    for index, (row, cell) in enumerate(zip(rows, cells, strict=True)):
        if "," in cell and len(marks) != 1:
            raise InputError(
                f"{path}, line {row.line}: the comma in {cell[:40]!r} could be a decimal mark or "
                "could group thousands: write the numbers with decimal points"
            )
        text = grouping.sub("", cell.lower()).replace("−", "-").replace(decimal, ".")
        if text in _WORDS_FOR_NUMBERS:
            values[index] = _WORDS_FOR_NUMBERS[text]
            continue
        try:
            values[index] = float(text.replace("d", "e"))
        except ValueError:
            raise InputError(f"{path}, line {row.line}: {cell[:40]!r} is not a number") from None
    return values


def _require_sure_header(
    path: Path, layout: Layout, columns: list[Column], wanted: Sequence[str]
) -> None:
    """Between blanks, a title such as "wavelength and flux" can have a word for each column."""
    if layout.separator != BLANKS or not layout.header or wanted:
        return
    roles = [role_of(column.name, column.unit) for column in columns]
    needed = [index for index, role in enumerate(roles) if role in (Role.WAVELENGTH, Role.FLUX)]
    for column, role in zip(columns[: max(needed, default=0)], roles, strict=False):
        if role == Role.UNKNOWN and column.unit is None and column.values is not None:
            raise InputError(
                f"{path}, line {layout.header_line} could be a title or a header: give "
                "--wavelength-column and --flux-column by number"
            )
