"""Which molecules a model may be asked about, in which charges, and which engine answers."""

from dataclasses import dataclass

import numpy as np

from schemas.engines import MLP, PHYSICS, EngineName
from schemas.limits import CHARGE_NAMES, CHARGES
from schemas.model_card import Domain
from screen.structures.groups import group_mask, group_names
from screen.support.arrays import Array

# Up to this many heavy atoms, molecules are few and unlike each other. The MLP does them badly,
# and the physics engine does all of their benzenoids in a moment.
SMALL_ATOMS = 26


def known_charges(domain: dict[int, Domain], groups: Array) -> Array:
    """Molecules × CHARGES: whether one engine answers for all of the molecule's groups."""
    allowed = [group_mask(domain[charge].groups) if charge in domain else 0 for charge in CHARGES]
    return groups[:, None] & ~np.array(allowed) == 0


@dataclass(frozen=True)
class Coverage:
    """The domains of the engines that may answer. A row needs only one of them."""

    domains: dict[EngineName, dict[int, Domain]]

    @property
    def charges(self) -> list[int]:
        return sorted(set().union(*self.domains.values()))

    def known_charges(self, groups: Array) -> Array:
        return np.any([known_charges(each, groups) for each in self.domains.values()], axis=0)

    def reason(self, groups: int, charge: int) -> str:
        """Why a molecule with these groups gets no spectrum in this charge."""
        lacking = [
            group_names(groups & ~group_mask(domain[charge].groups))
            for domain in self.domains.values()
            if charge in domain
        ]
        if not lacking:
            return f"the model has not learned charge {charge}"
        fewest = min(lacking, key=len)
        return f"the model is not proven on {CHARGE_NAMES[charge]}s with: {', '.join(fewest)}"

    def problems(self, groups: Array, charges: Array) -> dict[int, str]:
        """The rows that the model cannot know, with the reason."""
        wanted = charges[:, None] == np.array(CHARGES)
        unknown = np.flatnonzero(~(self.known_charges(groups) & wanted).any(axis=1))
        return {int(row): self.reason(groups[row], charges[row]) for row in unknown}

    def needs_physics(self, groups: Array) -> Array:
        """For each molecule: whether the physics engine has a charge of it that the MLP lacks."""
        by_physics, by_mlp = (
            known_charges(self.domains.get(name, {}), groups) for name in (PHYSICS, MLP)
        )
        return np.asarray((by_physics & ~by_mlp).any(axis=1))

    def goes_to_physics(self, groups: Array, sizes: Array, in_bulk: bool) -> Array:
        """Molecules × CHARGES. In bulk, the MLP takes every molecule that it does well."""
        is_wanted = (sizes <= SMALL_ATOMS) | self.needs_physics(groups) | (not in_bulk)
        return known_charges(self.domains.get(PHYSICS, {}), groups) & is_wanted[:, None]
