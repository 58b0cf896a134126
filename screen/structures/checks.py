"""Reasons why a skeleton is not a molecule, or not a PAH."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rdkit import Chem

from schemas.errors import InputError
from schemas.limits import MAX_MISSING_HYDROGENS
from screen.structures.groups import GROUP_BIT
from screen.structures.molecules import Molecules
from screen.structures.reading import read_smiles
from screen.structures.skeletons import CARBON, ELEMENT, NITROGEN, OXYGEN
from screen.support.arrays import Array

_SHOWN_CHARACTERS = 80


@dataclass(frozen=True)
class Accepted:
    """`molecules` and `formal_charges` belong to the inputs at `positions`; the rest failed."""

    molecules: Molecules
    formal_charges: Array
    positions: Array
    problems: dict[int, str]


def accept_smiles(smiles: Sequence[str], only_pahs: bool = True) -> Accepted:
    """Read single molecules of C, H, N and O, and give a reason for every other input."""
    read = read_smiles(smiles)
    molecules = Molecules(read.skeletons)
    problems = (pah_problems(molecules) if only_pahs else {}) | _molecule_problems(molecules)
    if not problems:
        return Accepted(molecules, read.formal_charges, read.positions, read.problems)
    kept = np.delete(np.arange(len(molecules)), list(problems))
    by_position = {int(read.positions[index]): reason for index, reason in problems.items()}
    return Accepted(
        molecules.take(kept),
        read.formal_charges[kept],
        read.positions[kept],
        read.problems | by_position,
    )


def require_smiles(smiles: Sequence[str], only_pahs: bool = True) -> Accepted:
    """As `accept_smiles`, but any problem is an error."""
    accepted = accept_smiles(smiles, only_pahs)
    raise_first_problem(smiles, accepted.problems)
    return accepted


def raise_first_problem(smiles: Sequence[str], problems: dict[int, str]) -> None:
    if problems:
        first = min(problems)
        text = smiles[first]
        shown = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
        place = f" (number {first + 1} of {len(smiles)})" if len(smiles) > 1 else ""
        others = f"; {len(problems) - 1} more cannot be used either" if len(problems) > 1 else ""
        raise InputError(f"{shown!r}{place}: {problems[first]}{others}")


def warn_of_charge_conflict(smiles: str, formal: int, given: int) -> None:
    warnings.warn(
        f"{smiles} has a formal charge of {formal:+d}, which conflicts with "
        f"the charge {given:+d} that was given and is used",
        stacklevel=4,
    )


def _where(condition: Array, reason: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(condition).tolist(), reason)


def _molecule_problems(molecules: Molecules) -> dict[int, str]:
    problems = {}
    starts = molecules.skeletons.starts
    atoms = molecules.skeletons.atoms
    for index in np.flatnonzero(
        molecules["groups"] & GROUP_BIT["element other than C, H, N and O"]
    ):
        numbers = set(atoms[starts[index] : starts[index + 1], ELEMENT].tolist())
        others = sorted(numbers - {CARBON, NITROGEN, OXYGEN})
        symbols = ", ".join(map(Chem.GetPeriodicTable().GetElementSymbol, others))
        problems[int(index)] = (
            f"contains {symbols}, and only C, N, O and their hydrogens are modelled"
        )
    return problems | _where(molecules["n_fragments"] > 1, "several fragments")


def pah_problems(molecules: Molecules) -> dict[int, str]:
    is_benzene = (molecules.formula == b"C6H6") & (
        molecules["groups"] == GROUP_BIT["aromatic carbon"]
    )
    return _where(
        molecules["n_missing_hydrogens"] > MAX_MISSING_HYDROGENS,
        f"more than {MAX_MISSING_HYDROGENS} missing hydrogens",
    ) | _where((molecules["n_core_rings"] < 2) & ~is_benzene, "no fused aromatic core")
