"""The kinds of internal coordinate, with the force constants at which training starts.

New kinds and families go last, since model files index them.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Family(IntEnum):
    """Coordinates of one family share what is learned about their couplings."""

    BOND = 0
    HYDROGEN_BOND = 1
    RING_ANGLE = 2
    OUTER_ANGLE = 3
    HYDROGEN_ANGLE = 4
    WAG = 5
    RISE = 6
    TWIST = 7
    ALIPHATIC_BOND = 8
    SCISSOR = 9
    PAIR_ANGLE = 10
    STRAIGHT_ANGLE = 11
    STRAIGHT_RISE = 12
    ROCK = 13
    ANTISYMMETRIC_STRETCH = 14
    PAIR_TWIST = 15
    ROTOR = 16


class Constants(NamedTuple):
    family: Family
    # In mdyn/Å, or in mdyn Å for angles.
    start: float
    # How far one unit of correction moves the constant's logarithm. Hydrogen stretches must be
    # right to one part in a thousand, so they move little.
    step: float = 0.1
    coupling_factor: float = 1.0


# A rise is an atom's height above the plane of its neighbours, and a wag is the rise of one that
# has a hydrogen. A twist turns the planes at a bond's two ends against each other.
FORCE_FIELD = {
    "bond": Constants(Family.BOND, 6.9, 0.04),
    "C–H": Constants(Family.HYDROGEN_BOND, 5.08, 0.004, 0.1),
    "ring angle": Constants(Family.RING_ANGLE, 0.75),
    "outer angle": Constants(Family.OUTER_ANGLE, 0.75),
    "hydrogen angle": Constants(Family.HYDROGEN_ANGLE, 0.5, 0.04),
    "wag": Constants(Family.WAG, 1.55, 0.05),
    "rise": Constants(Family.RISE, 1.55),
    "twist": Constants(Family.TWIST, 0.22),
    "C≡C": Constants(Family.BOND, 14.2, 0.02, 0.7),
    "C≡N": Constants(Family.BOND, 16.2, 0.02, 0.7),
    "bond to a saturated carbon": Constants(Family.BOND, 5.9, 0.04),
    "≡C–H": Constants(Family.HYDROGEN_BOND, 5.95, 0.004, 0.1),
    "N–H": Constants(Family.HYDROGEN_BOND, 6.75, 0.01, 0.1),
    "O–H": Constants(Family.HYDROGEN_BOND, 7.2, 0.01, 0.1),
    "methyl C–H": Constants(Family.ALIPHATIC_BOND, 4.85, 0.01, 0.25),
    "pair's stretch": Constants(Family.ALIPHATIC_BOND, 9.3, 0.015, 0.25),
    "scissor": Constants(Family.SCISSOR, 0.58, 0.04),
    "pair's angle": Constants(Family.PAIR_ANGLE, 0.33, 0.06),
    "straight angle": Constants(Family.STRAIGHT_ANGLE, 0.15),
    "straight rise": Constants(Family.STRAIGHT_RISE, 0.75),
    "amino wag": Constants(Family.WAG, 0.4),
    "rock": Constants(Family.ROCK, 0.7),
    "antisymmetric stretch": Constants(Family.ANTISYMMETRIC_STRETCH, 9.0, 0.015, 0.25),
    "pair's twist": Constants(Family.PAIR_TWIST, 1.0, 0.06),
    "soft twist": Constants(Family.TWIST, 0.07),
    "methyl's turn": Constants(Family.ROTOR, 0.015),
}
KIND = {name: index for index, name in enumerate(FORCE_FIELD)}
FAMILY_OF_KIND = np.array([constants.family for constants in FORCE_FIELD.values()])
