"""The one reader of tables that people save as text, whether of molecules or of spectra.

It works from what is certain. The data are the lines that hold what the table is for, such as a
SMILES. The separator is the one that splits most of those. The header is a line above them that
has the name of a column that is wanted, and whatever stands above the header is a title.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from schemas.errors import InputError
from schemas.validation import suggestion
from screen.formats.text import require_text_table

# Besides single characters: at every run of blanks, at the first only, or at the last only.
BLANKS = "blanks"
FIRST_BLANK = "first blank"
LAST_BLANK = "last blank"
BLANK_SEPARATORS = (FIRST_BLANK, LAST_BLANK, BLANKS)

Line = tuple[int, str]


class Record(NamedTuple):
    """`problem` says why the line cannot be split into cells."""

    line: int
    cells: list[str]
    text: str
    problem: str | None = None


@dataclass(frozen=True)
class Content:
    """What one kind of table holds.

    `find_data` gives the positions of a record's cells that are certainly data. `as_header`
    gives the names in a record, or None if it is no header for a table of that width.
    """

    separators: Sequence[str]
    find_data: Callable[[list[str]], list[int]]
    as_header: Callable[[Record, int], list[str] | None]
    sample_lines: int


@dataclass(frozen=True)
class Layout:
    """`n_data` counts each column's cells of data in the sample. `header_line` is 0 for none."""

    separator: str
    width: int
    n_data: Counter[int]
    header: list[str] | None
    header_line: int


def read_table(
    path: Path, file: Iterable[str], content: Content
) -> tuple[Layout, Iterator[Record]]:
    """Return the layout, and a stream of the records below the header that are not empty."""
    lines = enumerate(file, 1)
    sample = _first_lines(lines, content.sample_lines)
    filled = [text for _, text in sample if text.strip()]
    if not filled:
        raise InputError(f"{path} has no rows: it is empty")
    require_text_table(path, filled[0])
    layouts = [_layout(sample, separator, content) for separator in content.separators]
    layout = max(layouts, key=_merit)
    if layout.separator in BLANK_SEPARATORS:
        # A header of several words means several columns, and not one name with blanks in it.
        rivals = [each for each in layouts if each.separator in BLANK_SEPARATORS]
        layout = max(rivals, key=lambda each: (_merit(each), len(each.header or ())))
    below = (line for line in chain(sample, lines) if line[0] > layout.header_line)
    return layout, _records(below, layout.separator, content)


def plain_name(header: str) -> str:
    """A header as a name that SQL takes without quotes: "Mol. Weight" becomes mol_weight."""
    return re.sub(r"\W+", "_", header.lower()).strip("_")


def find_column(source: object, names: Sequence[str], wanted: str | int) -> int:
    """The position of the column that a user has named, or numbered from 1."""
    name = plain_name(str(wanted))
    plain = [plain_name(each) for each in names]
    if name and plain.count(name) == 1:
        return plain.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    if name and name in plain:
        raise InputError(f"{source} has several columns named {wanted!r}: give its number")
    listed = ", ".join(filter(None, plain)) or f"{len(names)} columns without names"
    raise InputError(f"{source} has no column {wanted!r}{suggestion(name, plain)}; it has {listed}")


def _first_lines(lines: Iterator[Line], count: int) -> list[Line]:
    sample = []
    n_filled = 0
    for line in lines:
        sample.append(line)
        n_filled += bool(line[1].strip())
        if n_filled == count:
            break
    return sample


def _layout(sample: list[Line], separator: str, content: Content) -> Layout:
    records = list(_records(sample, separator, content))
    found = [content.find_data(record.cells) for record in records]
    n_data = Counter(chain.from_iterable(found))
    main_column = max(sorted(n_data), key=n_data.__getitem__, default=None)
    rows = [index for index, columns in enumerate(found) if main_column in columns]
    widths = Counter(len(records[index].cells) for index in rows)
    width = max(widths, key=widths.__getitem__, default=0)
    for record in reversed(records[: rows[0]] if rows else records):
        if header := content.as_header(record, width):
            return Layout(separator, width, n_data, header, record.line)
    return Layout(separator, width, n_data, None, 0)


def _merit(layout: Layout) -> tuple[int, bool]:
    """Most data in one column wins. Where there are none, a header that splits does."""
    n_rows = max(layout.n_data.values(), default=0)
    return n_rows, not n_rows and len(layout.header or ()) > 1


def _records(lines: Iterable[Line], separator: str, content: Content) -> Iterator[Record]:
    if separator in BLANK_SEPARATORS:
        records: Iterator[Record] = (
            Record(number, _split_at_blanks(text, separator), text) for number, text in lines
        )
    else:
        records = _quoted_records(iter(lines), separator, content)
    return (record for record in records if "".join(record.cells).strip())


def _split_at_blanks(text: str, separator: str) -> list[str]:
    if separator == LAST_BLANK:
        return ["", *text.rsplit(None, 1)][-2:]
    return text.split(None, 1 if separator == FIRST_BLANK else -1)


def _quoted_records(lines: Iterator[Line], separator: str, content: Content) -> Iterator[Record]:
    """A quoted cell may span lines. One that never closes costs its own line and no other."""
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(lines, None)):
            taken.append(line)
            yield line[1]

    def swallows_a_row(cell: str) -> bool:
        """Whether two stray quotation marks have made one cell of other rows."""
        return "\n" in cell and bool(
            content.find_data(cell.replace("\n", separator).split(separator))
        )

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                if len(taken) > 1 and any(map(swallows_a_row, cells)):
                    raise csv.Error("a quotation mark is not closed")
                yield Record(taken[0][0], cells, taken[0][1])
                taken.clear()
            return
        except csv.Error as error:
            number, text = taken[0]
            yield Record(number, [text.strip()], text, f"cannot split the line into cells: {error}")
            again.extendleft(reversed(taken[1:]))
            taken.clear()
