"""SDF and XYZ files, in which a molecule takes many lines."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from rdkit import Chem, rdBase

from schemas.errors import InputError
from screen.formats.molecules.charges import MAY_BE_CHARGE, MULTIPLICITY_COLUMNS
from screen.formats.molecules.rows import ROWS_PER_BLOCK, Rows, text_frame
from screen.formats.tables import plain_name
from screen.formats.text import open_text
from screen.structures.connectivity import smiles_from_geometry

_SDF_FIELD = re.compile(r"^>[^<\n]*<([^>\n]*)>[^\n]*\n(.*?)(?=^\s*$|\Z)", re.MULTILINE | re.DOTALL)
# In a comment: `charge=1`, `total_charge: "+1"`, or `charge 1`.
_XYZ_FIELD = re.compile(
    r"(?<![^\s,;(])([a-z_]+)(?:\s*[=:]\s*\"?|\s+(?=[-+]?\d))([^\s\",;)]+)", re.IGNORECASE
)
# A nitrogen with two aromatic bonds, and one of those in a ring of five.
_AROMATIC_NITROGEN = Chem.MolFromSmarts("[#7;D2;H0;+0](:*):*")
_AZOLE_NITROGEN = Chem.MolFromSmarts("[#7;D2;H0;+0]1:*~*~*~*:1")
# Records are some fifty times longer than SMILES.
_RECORDS_PER_BLOCK = ROWS_PER_BLOCK // 4


class _Record(NamedTuple):
    line: int
    text: str
    fields: dict[str, str]
    reason: str | None = None


def read_sdf(path: Path) -> Iterator[Rows]:
    return _blocks(_sdf_records(path), _molblock_to_smiles)


def read_xyz(path: Path) -> Iterator[Rows]:
    return _blocks(_xyz_records(path), _xyz_to_smiles)


def _blocks(records: Iterator[_Record], to_smiles: Callable[[str], str]) -> Iterator[Rows]:
    while block := list(islice(records, _RECORDS_PER_BLOCK)):
        lines, texts, fields, reasons = zip(*block, strict=True)
        user = pl.DataFrame(list(fields), infer_schema_length=None)
        yield Rows(text_frame(lines, texts, reasons, user), user.columns, to_smiles)


def _sdf_records(path: Path) -> Iterator[_Record]:
    """Only text is handled here, so that the workers share the parsing."""
    with open_text(path) as file:
        first_line = 1
        lines = []
        for number, line in enumerate(file, 1):
            if not line.startswith("$$$$"):
                lines.append(line)
                continue
            yield from _sdf_record(first_line, "".join(lines))
            first_line = number + 1
            lines = []
        yield from _sdf_record(first_line, "".join(lines))


def _sdf_record(line: int, text: str) -> Iterator[_Record]:
    if text.strip():
        molblock, end, data = text.partition("M  END")
        fields = {plain_name(name) or "field": value for name, value in _SDF_FIELD.findall(data)}
        title = molblock.partition("\n")[0]
        yield _Record(
            line, molblock + end, {"title" if "name" in fields else "name": title} | fields
        )


def _molblock_to_smiles(molblock: str) -> str:
    with rdBase.BlockLogs():
        molecule = Chem.MolFromMolBlock(molblock + "\n", sanitize=False, removeHs=False)
        if molecule is None:
            raise InputError("not a valid molecule record")
        molecule.UpdatePropertyCache(strict=False)
        if _may_lack_hydrogen(molecule):
            raise InputError(
                "aromatic bonds do not say which nitrogens have a hydrogen: "
                "save it with single and double bonds, or with all its hydrogens"
            )
        Chem.RemoveStereochemistry(molecule)
        return Chem.MolToSmiles(molecule, canonical=False, allHsExplicit=True)


def _may_lack_hydrogen(molecule: Chem.Mol) -> bool:
    """Written with aromatic bonds and no hydrogens, carbazole's NH looks like pyridine's N."""
    has_hydrogens = molecule.GetNumAtoms() > molecule.GetNumHeavyAtoms()
    if has_hydrogens or not molecule.HasSubstructMatch(_AROMATIC_NITROGEN):
        return False
    failed_step = Chem.SanitizeMol(Chem.Mol(molecule), catchErrors=True)
    return bool(failed_step) or molecule.HasSubstructMatch(_AZOLE_NITROGEN)


def _xyz_records(path: Path) -> Iterator[_Record]:
    """A line that holds only a number starts a record, so a wrong count spoils only its own."""
    with open_text(path) as file:
        first_line = 1
        lines = list[str]()
        for number, line in enumerate(file, 1):
            is_comment = len(lines) == 1 and lines[0].strip().isdecimal()
            if line.strip().isdecimal() and not is_comment:
                yield from _xyz_record(first_line, lines)
                first_line = number
                lines = []
            lines.append(line)
        yield from _xyz_record(first_line, lines)


def _xyz_record(line: int, lines: list[str]) -> Iterator[_Record]:
    if not "".join(lines).strip():
        return
    count, comment, *atoms = [*lines, ""]
    atoms = [atom for atom in atoms if atom.strip()]
    stated = {name.lower(): value for name, value in _XYZ_FIELD.findall(comment)}
    fields = {"name": comment} | {
        name: value
        for name, value in stated.items()
        if MAY_BE_CHARGE.search(name) or name in MULTIPLICITY_COLUMNS
    }
    reason = None
    if count.strip() != str(len(atoms)):
        reason = f"the record starts with {count.strip()[:20]!r}, but lists {len(atoms)} atoms"
    yield _Record(line, "".join(atoms), fields, reason)


def _xyz_to_smiles(atoms: str) -> str:
    table = Chem.GetPeriodicTable()
    try:
        rows = [line.split()[:4] for line in atoms.splitlines()]
        with rdBase.BlockLogs():
            numbers = [
                int(r[0]) if r[0].isdecimal() else table.GetAtomicNumber(r[0].title()) for r in rows
            ]
        coordinates = np.array([row[1:] for row in rows], float).reshape(len(rows), 3)
    except ValueError, RuntimeError:
        raise InputError("an atom's line is not an element and three coordinates") from None
    return smiles_from_geometry(np.array(numbers), coordinates)
