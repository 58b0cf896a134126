"""SMILES lists, CSV and TSV. The separator and the header are found from where the SMILES are."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, starmap, takewhile
from pathlib import Path

import polars as pl

from schemas.errors import InputError
from screen.files.rows import (
    CHARGE_COLUMNS,
    NOT_UTF8,
    ROWS_PER_BLOCK,
    Rows,
    distinct_names,
    open_text,
    plain_name,
    text_frame,
)
from screen.files.smiles_column import choose_column, looks_like_smiles, names_smiles

_SAMPLE_LINES = 200
_LONGEST_NAME_WORDS = 3
# On blanks, a line is split once after its first word, once before its last, or at every one.
_FIRST_WORD, _LAST_WORD, _WORDS = "first word", "last word", "words"
_SEPARATORS = ("\t", ";", ",", "|", _FIRST_WORD, _LAST_WORD, _WORDS)
_HEADER_WORDS = {
    "name",
    "id",
    "title",
    "structure",
    "molecule",
    "compound",
    "formula",
    *CHARGE_COLUMNS,
}

Line = tuple[int, str]
# A line's number, its cells, and why it cannot be split.
Record = tuple[int, list[str], str | None]


@dataclass(frozen=True)
class _Layout:
    separator: str
    header_line: int
    names: list[str]
    smiles_index: int


def read_delimited(path: Path, smiles_column: str | None) -> Iterator[Rows]:
    with open_text(path) as file:
        lines = enumerate(file, 1)
        sample = _first_lines(lines)
        layout = _find_layout(path, sample, smiles_column)
        below_header = (line for line in chain(sample, lines) if line[0] > layout.header_line)
        records = _records(below_header, layout.separator, len(layout.names))
        while block := list(islice(records, ROWS_PER_BLOCK)):
            yield Rows(_frame(block, layout))


def _first_lines(lines: Iterator[Line]) -> list[Line]:
    sample, n_filled = [], 0
    for line in lines:
        sample.append(line)
        n_filled += bool(line[1].strip())
        if n_filled == _SAMPLE_LINES:
            break
    return sample


def _records(lines: Iterable[Line], separator: str, width: int = 0) -> Iterator[Record]:
    """Split lines into cells, and skip those that have nothing in any."""
    if separator == _LAST_WORD:
        split: Iterator[Record] = ((n, ["", *text.rsplit(None, 1)][-2:], None) for n, text in lines)
    elif separator in (_FIRST_WORD, _WORDS):
        n_splits = 1 if separator == _FIRST_WORD else width - 1
        split = ((number, text.split(None, n_splits), None) for number, text in lines)
    else:
        split = _quoted_records(iter(lines), separator)
    return (record for record in split if "".join(record[1]).strip())


def _quoted_records(lines: Iterator[Line], separator: str) -> Iterator[Record]:
    """A quoted cell may span lines. One that never closes costs its own line and no other."""
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(lines, None)):
            taken.append(line)
            yield line[1]

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                if len(taken) > 1 and _holds_a_row(taken[1:], cells, separator):
                    raise csv.Error("a quotation mark is not closed")
                yield taken[0][0], cells, None
                taken.clear()
            return
        except csv.Error as error:
            yield taken[0][0], [taken[0][1].strip()], f"cannot split the line into cells: {error}"
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _holds_a_row(later_lines: list[Line], cells: list[str], separator: str) -> bool:
    """Whether two stray quotation marks have made one cell of other molecules' rows."""
    n_in_lines = sum(looks_like_smiles(c) for _, text in later_lines for c in text.split(separator))
    return n_in_lines > 0 and any(
        looks_like_smiles(part)
        for cell in cells
        if "\n" in cell
        for part in cell.replace("\n", separator).split(separator)
    )


def _count_smiles(records: list[Record]) -> Counter[int]:
    return Counter(
        i for _, cells, _ in records for i, cell in enumerate(cells) if looks_like_smiles(cell)
    )


def _find_layout(path: Path, sample: list[Line], wanted: str | None) -> _Layout:
    if not any(text.strip() for _, text in sample):
        raise InputError(f"{path} has no usable row: it is empty")
    if "\x00" in sample[0][1]:
        raise InputError(f"{path} is {NOT_UTF8}")
    split = {separator: list(_records(sample, separator)) for separator in _SEPARATORS}
    separator = max(_SEPARATORS, key=lambda name: _fitness(split[name]))
    if separator in (_FIRST_WORD, _LAST_WORD):
        words = _header(split[_WORDS], wanted)
        separator = _WORDS if words and len(words[1]) > 2 else separator
    records = split[separator]
    header = _header(
        records, wanted, path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    )
    data = [record for record in records if not header or record[0] > header[0]]
    n_smiles = _count_smiles(data)
    if header:
        names = distinct_names([cell.lstrip("# ") for cell in header[1]])
    else:
        # Only rows with a SMILES say how wide the table is.
        widths = [len(cells) for _, cells, _ in data if any(map(looks_like_smiles, cells))]
        width = 2 if separator in (_FIRST_WORD, _LAST_WORD) else max(widths, default=1)
        names = distinct_names([""] * width)
    index = choose_column(path, names, [n_smiles[i] for i in range(len(names))], wanted)
    if not header and len(names) > 1:
        names[index == 0] = "name"
    return _Layout(separator, header[0] if header else 0, names, index)


def _fitness(records: list[Record]) -> tuple[int, bool]:
    """Most SMILES in one column wins. Where there are none, a header that splits does."""
    return (
        max(_count_smiles(records).values(), default=0),
        any(len(cells) > 1 and any(map(names_smiles, cells)) for _, cells, _ in records),
    )


def _header(records: list[Record], wanted: str | None, is_table: bool = False) -> Record | None:
    """The line above the first SMILES that names their column. Titles above it are skipped.

    In a CSV or TSV file, which usually has a header, it may also be a line with no known name.
    """
    above = list(takewhile(lambda record: not any(map(looks_like_smiles, record[1])), records))
    first_row = records[len(above)][1] if len(above) < len(records) else []
    columns = _count_smiles(records)

    def names_structures(index: int, cell: str) -> bool:
        is_named = names_smiles(cell) and len(cell.split()) <= _LONGEST_NAME_WORDS
        is_wanted = wanted is not None and plain_name(cell) == plain_name(wanted)
        return is_wanted or (is_named and (index in columns or not columns))

    for record in reversed(above):
        if any(starmap(names_structures, enumerate(record[1]))):
            return record
    for record in reversed(above):
        if len(record[1]) == len(first_row):
            is_words = all(
                re.search(r"[^\W\dBCFHINOPSbcnops]", record[1][i])
                for i in columns
                if i < len(first_row)
            )
            if _HEADER_WORDS & set(map(plain_name, record[1])) or (
                is_table and is_words and len(first_row) > 1
            ):
                return record
    return None


def _frame(block: list[Record], layout: _Layout) -> pl.DataFrame:
    width, index = len(layout.names), layout.smiles_index
    lines, rows, reasons = [], [], []
    for number, cells, reason in block:
        if cells[0].startswith("#") and not (
            index < len(cells) and looks_like_smiles(cells[index])
        ):
            continue
        if reason is None and "".join(cells[width:]).strip():
            reason = (
                f"{len(cells)} cells where the table has {width}: put quotes "
                "around a cell that holds the separator"
            )
        if reason is not None:
            cells = [""] * index + [layout.separator.join(cells)]
        lines.append(number)
        rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        reasons.append(reason)
    table = pl.DataFrame(rows, dict.fromkeys(layout.names, pl.String), orient="row")
    smiles = table.to_series(index)
    return text_frame(lines, smiles.str.strip_chars(), reasons, table.drop(smiles.name))
