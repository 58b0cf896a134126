"""Sets of charges as bit masks: bit `i` stands for `CHARGES[i]`."""

from collections.abc import Iterable

import numpy as np

from schemas.limits import CHARGES
from screen.support.arrays import Array

BITS = np.array([1 << index for index in range(len(CHARGES))], np.uint8)


def mask_of(charges: Iterable[int]) -> int:
    return sum(1 << CHARGES.index(charge) for charge in charges)


def masks_of(members: Array) -> Array:
    """From booleans, as sets × CHARGES."""
    return (members * BITS).sum(axis=1, dtype=np.uint8)


def expand(masks: Array) -> tuple[Array, Array]:
    """Every member of every set, in order: the set's index, and the charge."""
    indices, bits = np.nonzero(masks[:, None] & BITS)
    return indices, np.array(CHARGES)[bits]
