"""SMILES lists, CSV and TSV, and finding the column of structures in any table."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl
from rdkit import rdBase

from schemas.errors import InputError
from screen.formats.molecules.charges import CHARGE_COLUMNS
from screen.formats.molecules.rows import ROWS_PER_BLOCK, Rows, distinct_names, text_frame
from screen.formats.tables import (
    BLANK_SEPARATORS,
    BLANKS,
    FIRST_BLANK,
    Content,
    Layout,
    Record,
    find_column,
    plain_name,
    read_table,
)
from screen.formats.text import open_text, suffix_of
from screen.structures.reading import parse_smiles

SAMPLE_ROWS = 200
_SMILES_NAMES = ("smiles", "smi")
_LONGEST_NAME_WORDS = 3
# One of these in a line above the first molecule makes it the header. Any other line is a row,
# so that a mistyped molecule is reported, and never passes for a title.
_HEADER_NAME = re.compile(
    "name|id|uid|title|label|cas|formula|species|compound|molecule|mol|structure|inchi|pah|"
    "parent|product"
)


def read_molecule_table(path: Path, smiles_column: str | None) -> Iterator[Rows]:
    separators: tuple[str, ...] = ("\t", ";", ",", "|", *BLANK_SEPARATORS)
    if suffix_of(path) in (".smi", ".smiles"):
        # Such a list needs no ring to show that its first word is the molecule.
        separators = ("\t", FIRST_BLANK, *separators[1:])
    as_header = partial(_as_header, wanted=smiles_column)
    with open_text(path) as file:
        layout, records = read_table(
            path, file, Content(separators, _find_smiles, as_header, SAMPLE_ROWS)
        )
        names, index = _columns(path, layout, smiles_column)
        rows = (record for record in records if not _is_comment(record, layout, index))
        while block := list(islice(rows, ROWS_PER_BLOCK)):
            yield Rows(_frame(block, layout.separator, names, index), names)


def looks_like_smiles(cell: object) -> bool:
    """Whether this is a SMILES with a ring. Names and numbers such as CO or C1 are not."""
    if not isinstance(cell, str) or len(cell.split()) != 1:
        return False
    try:
        with rdBase.BlockLogs():
            molecule = parse_smiles(cell.strip())
    except InputError:
        return False
    return molecule.GetNumBonds() >= molecule.GetNumAtoms()


def choose_column(
    path: Path, names: Sequence[str], n_smiles: Sequence[int], wanted: str | None
) -> int:
    """The wanted column, the one named SMILES, or the only one whose first rows hold any."""
    if wanted is not None:
        return find_column(path, names, wanted)
    for choices in (
        [index for index, name in enumerate(names) if name in _SMILES_NAMES],
        [index for index, count in enumerate(n_smiles) if count > max(n_smiles) / 2],
        [index for index, name in enumerate(names) if _names_smiles(name)],
    ):
        if len(choices) > 1:
            listed = ", ".join(names[index] for index in choices)
            raise InputError(f"{path} has SMILES in {listed}: choose one with --smiles-column")
        if choices:
            return choices[0]
    if len(names) == 1:
        return 0
    raise InputError(
        f"{path} has no usable row: found no column of SMILES (name it with --smiles-column)"
    )


def _find_smiles(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if looks_like_smiles(cell)]


def _names_smiles(header: str) -> bool:
    name = plain_name(header)
    is_short = len(header.split()) <= _LONGEST_NAME_WORDS
    return name in _SMILES_NAMES or ("smiles" in name and is_short)


def _as_header(record: Record, width: int, wanted: str | None) -> list[str] | None:
    names = [plain_name(cell) for cell in record.cells]
    has_wanted = wanted is not None and not wanted.isdecimal() and plain_name(wanted) in names
    has_known = any(_HEADER_NAME.fullmatch(name) or name in CHARGE_COLUMNS for name in names)
    has_name = has_wanted or has_known or any(map(_names_smiles, record.cells))
    cells = record.cells[1:] if record.cells[0] == "#" else record.cells
    is_wide_enough = len(cells) >= width or any(plain_name(cell) in _SMILES_NAMES for cell in cells)
    return cells if has_name and is_wide_enough else None


def _columns(path: Path, layout: Layout, wanted: str | None) -> tuple[list[str], int]:
    """The columns' names, and the position of the structures."""
    width = 2 if layout.separator == FIRST_BLANK else layout.width or 1
    names = distinct_names(layout.header or [""] * width)
    if layout.separator == FIRST_BLANK and not (layout.header or layout.n_data):
        wanted = wanted or "1"
    index = choose_column(path, names, [layout.n_data[i] for i in range(len(names))], wanted)
    if not layout.header and len(names) > 1:
        names[index == 0] = "name"
    return names, index


def _is_comment(record: Record, layout: Layout, index: int) -> bool:
    """A row may begin with # too, as in `#12,c1ccccc1`."""
    first = record.cells[0]
    cells = record.cells
    if not first.startswith("#"):
        return False
    if not 0 < index < len(cells):
        return True
    is_identifier = first[1:2].isalnum() and (len(cells) == layout.width or first[1].isdecimal())
    return not (is_identifier or looks_like_smiles(cells[index]))


def _frame(block: list[Record], separator: str, names: list[str], index: int) -> pl.DataFrame:
    width = len(names)
    rows = []
    reasons = []
    for _, cells, text, reason in block:
        if separator == BLANKS:
            cells = text.split(None, width - 1)
        if reason is None and "".join(cells[width:]).strip():
            reason = (
                f"{len(cells)} cells where the table has {width}: put quotes "
                "around a cell that holds the separator"
            )
        if reason is not None:
            cells = [""] * index + [text]
        rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        reasons.append(reason)
    table = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    smiles = table.to_series(index)
    lines = [record.line for record in block]
    return text_frame(lines, smiles.str.strip_chars(), reasons, table.drop(smiles.name))
