"""What to calculate: molecules, charges and multiplicities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screen.structures.checks import require_smiles, warn_of_charge_conflict


@dataclass(frozen=True)
class Task:
    structure_key: str
    smiles: str
    charge: int
    multiplicity: int
    dipoles_only: bool


def make_tasks(
    smiles: Sequence[str], charges: Sequence[Sequence[int] | None], dipoles_only: bool = False
) -> list[Task]:
    """Distinct tasks, cheapest first. A molecule without charges gets its formal charge."""
    accepted = require_smiles(smiles, only_pahs=False)
    molecules, costs = accepted.molecules, {}
    for index, formal in enumerate(accepted.formal_charges.tolist()):
        own = charges[index] or [formal]
        if formal and formal not in own:
            warn_of_charge_conflict(smiles[index], formal, own[0])
        unpaired = molecules.n_unpaired(np.full(len(own), index), np.array(own))
        key, text = molecules.structure_key[index].decode(), molecules.smiles[index].decode()
        for charge, n_unpaired in zip(own, unpaired.tolist(), strict=True):
            task = Task(key, text, charge, n_unpaired + 1, dipoles_only)
            costs[task] = (molecules.skeletons.sizes[index], n_unpaired > 0)
    return sorted(costs, key=costs.__getitem__)
