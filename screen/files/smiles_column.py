"""Finding the column that holds the SMILES."""

from collections.abc import Sequence
from pathlib import Path

from rdkit import rdBase

from schemas.errors import InputError
from schemas.validation import suggestion
from screen.files.rows import plain_name
from screen.structures.reading import parse_smiles

_SMILES_NAMES = ("smiles", "smi")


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


def names_smiles(header: str) -> bool:
    name = plain_name(header)
    return "smiles" in name or name in _SMILES_NAMES


def choose_column(
    path: Path, names: Sequence[str], n_smiles: Sequence[int], wanted: str | None
) -> int:
    """The wanted column, the one named SMILES, or the only one whose first rows hold any."""
    if wanted is not None:
        name = plain_name(wanted)
        if name in names:
            return names.index(name)
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return int(name) - 1
        raise InputError(
            f"{path} has no column {wanted!r}{suggestion(name, names)}; it has {', '.join(names)}"
        )
    for choices in (
        [index for index, name in enumerate(names) if name in _SMILES_NAMES],
        [index for index, count in enumerate(n_smiles) if count > max(n_smiles) / 2],
        [index for index, name in enumerate(names) if names_smiles(name)],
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
