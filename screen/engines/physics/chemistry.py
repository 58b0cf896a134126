"""The groups that the physics engine covers, with their shapes and Hückel parameters.

All keep the molecule's mirror plane. The two hydrogens that a CH₂ or a methyl has above and
below that plane are a pair, which is drawn as one point between them.
"""

from typing import NamedTuple

import numpy as np

from screen.structures.flat_layout import BOND_LENGTH, HYDROGEN_BOND_LENGTH
from screen.structures.groups import group_mask
from screen.support.arrays import Array

HYDROGEN_MASS = 1.00783
# A pair's midpoint is this far from its carbon, and each hydrogen this far from the plane, in Å.
PAIR_REACH = 0.655
PAIR_HEIGHT = 0.88


class AtomKind(NamedTuple):
    """One kind of heavy atom. These are round textbook values, and are not fitted.

    The network corrects what they give, so changing any of them needs a retrained model.
    """

    mass: float = 12.0
    pi_electrons: int = 1
    # Against aromatic carbon's, in |β|.
    site_energy: float = 0.0
    # A factor for the resonance integral of each of its bonds.
    overlap: float = 1.0
    # Outside a ring: its bond toward the ring, in Å.
    bond_length: float = BOND_LENGTH
    hydrogen_length: float = HYDROGEN_BOND_LENGTH
    # In degrees from straight outward: its first hydrogen, and its second or its pair.
    first_turn: float = 0.0
    second_turn: float = 0.0


_NITROGEN = AtomKind(mass=14.003)
_LONE_PAIR = _NITROGEN._replace(pi_electrons=2, site_energy=-1.4, hydrogen_length=1.01)
# Hyperconjugation: a pair's two bonds act on the ring as a weak lone pair would.
_SATURATED = AtomKind(pi_electrons=2, site_energy=-2.0, overlap=0.7)
ATOM_KINDS = {
    "aromatic carbon": AtomKind(),
    "edge nitrogen": _NITROGEN._replace(site_energy=-0.45),
    "inner nitrogen": _LONE_PAIR,
    "ring NH": _LONE_PAIR,
    "saturated ring carbon": _SATURATED,
    "methyl group": _SATURATED._replace(bond_length=1.51, first_turn=69, second_turn=-53),
    "hydroxyl group": AtomKind(15.995, 2, -2.0, 0.9, 1.37, 0.97, first_turn=71),
    "amino group": _LONE_PAIR._replace(bond_length=1.39, first_turn=60, second_turn=-60),
    "triple-bonded carbon": AtomKind(site_energy=-0.1, overlap=0.95, bond_length=1.43),
    "ethynyl group": AtomKind(overlap=1.15, bond_length=1.21, hydrogen_length=1.067),
    "nitrile group": _NITROGEN._replace(site_energy=-0.7, overlap=1.15, bond_length=1.16),
}
(
    AROMATIC,
    EDGE_NITROGEN,
    INNER_NITROGEN,
    RING_NH,
    RING_CH2,
    METHYL,
    HYDROXYL,
    AMINO,
    TRIPLE_CARBON,
    ETHYNYL,
    NITRILE,
) = range(len(ATOM_KINDS))
COVERED_GROUPS = group_mask(
    [*ATOM_KINDS, "five-membered ring", "seven-membered ring", "row of saturated ring carbons"]
)


def property_of(name: str, kinds: Array) -> Array:
    """One field of `AtomKind`, for each of these indices into ATOM_KINDS."""
    return np.array([getattr(kind, name) for kind in ATOM_KINDS.values()])[kinds]
