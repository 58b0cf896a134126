"""Chemical groups: the terms in which a model card states what the model has seen."""

import numpy as np

from screen.structures.skeletons import CARBON, MAX_DEGREE, NITROGEN, OXYGEN
from screen.support.arrays import Array

# These come on top of an atom's own group. Models of format 1 did not tell them apart.
REFINEMENTS = (
    "branched saturated ring carbon",
    "row of saturated ring carbons",
    "unusual side chain",
)
GROUPS = (
    "aromatic carbon",
    "dehydrogenated ring carbon",
    "saturated ring carbon",
    "methyl group",
    "saturated side chain",
    "unsaturated side chain",
    "triple-bonded carbon",
    "ethynyl group",
    "edge nitrogen",
    "inner nitrogen",
    "ring NH",
    "amino group",
    "nitrile group",
    "nitrogen in another group",
    "hydroxyl group",
    "ring oxygen",
    "oxygen in another group",
    "element other than C, H, N and O",
    "three- or four-membered ring",
    "five-membered ring",
    "seven-membered ring",
    "ring of eight or more atoms",
    "bowl or saddle",
    "closed cage",
    "bridged rings",
    "bond between ring systems",
    *REFINEMENTS,
)
GROUP_BIT = {name: 1 << index for index, name in enumerate(GROUPS)}
MAX_HYDROGENS = 7


def group_names(mask: int) -> list[str]:
    return [name for name, bit in GROUP_BIT.items() if mask & bit]


def group_mask(names: list[str]) -> int:
    return sum(GROUP_BIT[name] for name in set(names))


def _carbon_group(degree: int, hydrogens: int, in_ring: bool) -> str:
    n_bonds = degree + hydrogens
    if in_ring:
        by_bonds = {2: "dehydrogenated ring carbon", 3: "aromatic carbon"}
        return by_bonds.get(n_bonds, "saturated ring carbon")
    if n_bonds >= 4:
        return "methyl group" if hydrogens == 3 else "saturated side chain"
    if n_bonds == 3:
        return "unsaturated side chain"
    return "ethynyl group" if degree == 1 else "triple-bonded carbon"


def _atom_group(element: int, degree: int, hydrogens: int, in_ring: bool) -> str:
    if element == CARBON:
        return _carbon_group(degree, hydrogens, in_ring)
    if element == NITROGEN:
        return {
            (2, 0, True): "edge nitrogen",
            (3, 0, True): "inner nitrogen",
            (2, 1, True): "ring NH",
            (1, 2, False): "amino group",
            (1, 0, False): "nitrile group",
        }.get((degree, hydrogens, in_ring), "nitrogen in another group")
    if element == OXYGEN:
        return {(1, 1, False): "hydroxyl group", (2, 0, True): "ring oxygen"}.get(
            (degree, hydrogens, in_ring), "oxygen in another group"
        )
    return "element other than C, H, N and O"


def _tabulate() -> Array:
    shape = (OXYGEN + 2, MAX_DEGREE + 1, MAX_HYDROGENS + 1, 2)
    bits = [GROUP_BIT[_atom_group(z, d, h, bool(r))] for z, d, h, r in np.ndindex(shape)]
    return np.array(bits).reshape(shape)


# By element (all past oxygen share the last entry), degree, hydrogens and ring membership.
ATOM_GROUP_BIT = _tabulate()
