"""Which molecules a model may be asked about, in which charges."""

import numpy as np

from schemas.limits import CHARGE_NAMES, CHARGES
from schemas.model_card import Domain
from screen.structures.groups import group_mask, group_names
from screen.support.arrays import Array


def known_charges(domain: dict[int, Domain], groups: Array) -> Array:
    """Molecules × CHARGES: whether training had all of the molecule's groups in that charge."""
    allowed = [group_mask(domain[charge].groups) if charge in domain else 0 for charge in CHARGES]
    return groups[:, None] & ~np.array(allowed) == 0


def outside_domain(domain: dict[int, Domain], groups: int, charge: int) -> str:
    """Why a molecule with these groups gets no spectrum in this charge."""
    if charge not in domain:
        return f"the model has not learned charge {charge}"
    unseen = group_names(groups & ~group_mask(domain[charge].groups))
    return f"the model has seen no {CHARGE_NAMES[charge]} with: {', '.join(unseen)}"


def domain_problems(domain: dict[int, Domain], groups: Array, charges: Array) -> dict[int, str]:
    """The rows that the model cannot know, with the reason."""
    wanted = charges[:, None] == np.array(CHARGES)
    unknown = np.flatnonzero(~(known_charges(domain, groups) & wanted).any(axis=1))
    return {int(row): outside_domain(domain, groups[row], charges[row]) for row in unknown}
