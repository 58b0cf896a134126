"""What to calculate: molecules, charges, spin states and the level of theory."""

from collections.abc import Sequence
from dataclasses import dataclass

from schemas.convention import DEFAULT_LEVEL, PAHDB_SCALE_FACTORS
from schemas.errors import InputError
from screen.dft.spin import count_electrons, likely_multiplicities
from screen.spectra.levels import spelt_level
from screen.structures.checks import require_smiles, warn_of_charge_conflict
from screen.structures.molecules import Molecules

# A calculation's cost grows about as the cube of its basis. An open shell costs as much more as
# a molecule that is a fifth larger.
_OPEN_SHELL_SIZE = 1.2


@dataclass(frozen=True)
class Request:
    """One molecule. Without `charges` it has its formal charge."""

    smiles: str
    charges: Sequence[int] | None = None
    level: str = DEFAULT_LEVEL
    multiplicity: int | None = None


@dataclass(frozen=True)
class Task:
    """Of several `multiplicities`, each is relaxed and the lowest in energy is kept."""

    structure_key: str
    smiles: str
    charge: int
    multiplicities: tuple[int, ...]
    level: str
    dipoles_only: bool


def make_tasks(
    requests: Sequence[Request], multiplicity: int | None = None, dipoles_only: bool = False
) -> list[Task]:
    """Distinct tasks, cheapest first. `multiplicity` must agree with any that a request has."""
    accepted = require_smiles([request.smiles for request in requests], only_pahs=False)
    costs = {}
    for index, (request, formal) in enumerate(zip(requests, accepted.formal_charges, strict=True)):
        molecule = accepted.molecules.between(index, index + 1)
        charges = request.charges or [int(formal)]
        if formal and formal not in charges:
            warn_of_charge_conflict(request.smiles, formal, charges[0])
        if multiplicity and request.multiplicity not in (None, multiplicity):
            raise InputError(
                f"the file gives {request.smiles} a multiplicity of {request.multiplicity}, "
                f"which conflicts with --multiplicity {multiplicity}"
            )
        for charge in charges:
            task = Task(
                structure_key=molecule["structure_key"][0].decode(),
                smiles=molecule["smiles"][0].decode(),
                charge=charge,
                multiplicities=_multiplicities(
                    molecule, charge, multiplicity or request.multiplicity
                ),
                level=_known_level(request.level),
                dipoles_only=dipoles_only,
            )
            is_open_shell = task.multiplicities != (1,)
            costs[task] = molecule.skeletons.sizes[0] * (_OPEN_SHELL_SIZE if is_open_shell else 1)
    return sorted(costs, key=costs.__getitem__)


def _known_level(text: str) -> str:
    level = spelt_level(text)
    if level not in PAHDB_SCALE_FACTORS:
        raise InputError(f"dft computes at {' or '.join(PAHDB_SCALE_FACTORS)}, not {text}")
    return level


def _multiplicities(molecule: Molecules, charge: int, given: int | None) -> tuple[int, ...]:
    if given is None:
        return likely_multiplicities(molecule, charge)
    n_electrons = count_electrons(molecule, charge)
    if not 1 <= given < n_electrons or (n_electrons + given) % 2 == 0:
        possible = "2, 4 or 6" if n_electrons % 2 else "1, 3 or 5"
        raise InputError(
            f"{molecule['formula'][0].decode()} in charge {charge} has {n_electrons} electrons, so "
            f"its multiplicity is one such as {possible}, and not {given}"
        )
    return (given,)
