"""Opening users' text files, and naming the formats that are not text tables."""

import gzip
from pathlib import Path
from typing import TextIO

from schemas.errors import InputError

NOT_UTF8 = "not UTF-8 text: save the file as UTF-8"
_AS_CSV = "save the table as CSV"
_AS_SDF = "save it as SDF, XYZ or SMILES"
# By suffix, or by how the first line begins.
_OTHER_FORMATS = {
    (
        ".xlsx",
        ".xlsm",
        ".xls",
        ".ods",
        ".zip",
        "PK\x03\x04",
    ): f"a workbook or an archive: {_AS_CSV}",
    (".jdx", ".dx", "##TITLE=", "##JCAMP"): f"JCAMP-DX: {_AS_CSV}",
    (".vot", ".xml", "<?xml"): f"XML: {_AS_CSV}",
    (".json", ".h5", ".hdf5", ".asdf", ".npy", ".npz", ".pdf"): f"not a text table: {_AS_CSV}",
    (".mol2", "@<TRIPOS>"): f"Tripos MOL2: {_AS_SDF}",
    (".pdb", ".cif", ".cml", ".cdx", ".cdxml", ".gjf"): f"another program's structure: {_AS_SDF}",
}


def suffix_of(path: Path) -> str:
    """In lower case, and without .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path) -> TextIO:
    """Bytes that are not UTF-8 become U+FFFD, which spoils their row and spares the others."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace")


def require_text_table(path: Path, first_line: str) -> None:
    for marks, what in _OTHER_FORMATS.items():
        if suffix_of(path) in marks or first_line.startswith(marks):
            raise InputError(f"{path} is {what}")
    if "\x00" in first_line:
        raise InputError(f"{path} is {NOT_UTF8}")
