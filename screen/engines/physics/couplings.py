"""Which pairs of coordinates may couple, and the type under which each pair is learned."""

from typing import Any, NamedTuple

import numpy as np

from screen.engines.physics.force_field import Family
from screen.engines.physics.slots import Slots
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

_N_FAMILIES = len(Family)
_N_SEPARATIONS = 5
_N_ALIGNMENTS = 5
PAIR_TYPES_SHAPE = (_N_FAMILIES, _N_FAMILIES, _N_SEPARATIONS, _N_ALIGNMENTS)
_BOND = int(Family.BOND)
_IS_TWIST = np.isin(np.arange(_N_FAMILIES), [Family.TWIST, Family.PAIR_TWIST, Family.ROTOR])
# The most bonds between two coordinates that couple. The π response reaches further.
_REACH = np.full((_N_FAMILIES, _N_FAMILIES), 1)
_REACH[Family.BOND, Family.BOND] = 2
_REACH[Family.HYDROGEN_BOND, Family.HYDROGEN_BOND] = 3
_REACH[Family.WAG : Family.TWIST, Family.WAG : Family.TWIST] = 3
# Among aromatic atoms, the rises' own couplings already span what these would add.
_REACH[Family.WAG : Family.TWIST, Family.TWIST] = -1
_REACH = np.minimum(_REACH, _REACH.T)
# Across three bonds, coordinates further apart than this are trans, and a type of their own.
_TRANS_ANGSTROM = 3.3
_MAX_PAIRS_PER_COORDINATE = 32


class Pairs(NamedTuple):
    """`first` and `second` index the flat list of coordinates. A mirror across the plane turns a
    twist round and leaves a rise, so a pair of those has a sign: its `handedness`.
    """

    first: Array
    second: Array
    types: Array
    handedness: Array


def find_pairs(
    coordinates: Slots,
    families: Array,
    anchors: Array,
    centres: Array,
    directions: Array,
    distances: Array,
) -> Pairs:
    """`anchors` are each coordinate's two heavy atoms, as sites of `distances`."""
    indices = np.arange(len(families))
    tables: Any = map(coordinates.padded, (indices, families, anchors, centres, directions))
    found = np.empty((3, _MAX_PAIRS_PER_COORDINATE * len(families)), np.int64)
    handedness = np.empty(found.shape[1], np.float32)
    n_pairs = _find_pairs(coordinates.counts, distances, found, handedness, *tables)
    first, second, types = found[:, :n_pairs]
    return Pairs(first, second, types, handedness[:n_pairs])


@kernel
def _find_pairs(
    counts: Array,
    distances: Array,
    found: Array,
    handedness: Array,
    indices: Array,
    all_families: Array,
    all_anchors: Array,
    centres: Array,
    directions: Array,
) -> int:
    """Pairs are chosen by bonds, never by distance, which a flat cove or fjord would fool.

    A pair's type is its families, the bonds between them, and how their directions align, which
    tells cis from trans.
    """
    n_pairs = 0
    for molecule in range(len(counts)):
        families = all_families[molecule]
        anchors = all_anchors[molecule]
        for i in range(counts[molecule]):
            bonds_to = np.minimum(
                distances[molecule, anchors[i, 0]], distances[molecule, anchors[i, 1]]
            )
            for j in range(i):
                separation = np.int64(min(bonds_to[anchors[j, 0]], bonds_to[anchors[j, 1]]))
                if separation > _REACH[families[i], families[j]]:
                    continue
                low, high = (i, j) if families[i] <= families[j] else (j, i)
                apart = centres[molecule, low] - centres[molecule, high]
                low_direction = directions[molecule, low]
                high_direction = directions[molecule, high]
                alignment = (low_direction * high_direction.conjugate()).real
                # A bond between heavy atoms, and a twist, have no direction of their own.
                if families[high] == _BOND or _IS_TWIST[families[low]] or _IS_TWIST[families[high]]:
                    alignment = abs(alignment)
                elif families[low] == _BOND and (low_direction * apart.conjugate()).real < 0:
                    alignment = -alignment
                handedness[n_pairs] = 1
                if _IS_TWIST[families[low]] != _IS_TWIST[families[high]]:
                    handedness[n_pairs] = (
                        _handedness(low_direction, high_direction - apart)
                        if _IS_TWIST[families[low]]
                        else _handedness(high_direction, low_direction + apart)
                    )
                separation += separation == 3 and abs(apart) > _TRANS_ANGSTROM
                pair_type = (
                    families[low] * _N_FAMILIES + families[high]
                ) * _N_SEPARATIONS + separation
                found[0, n_pairs] = indices[molecule, low]
                found[1, n_pairs] = indices[molecule, high]
                found[2, n_pairs] = pair_type * _N_ALIGNMENTS + round(2 * alignment) + 2
                n_pairs += 1
    return n_pairs


@step
def _handedness(axis: complex, to_rise: complex) -> float:
    """sin 2φ, which a mirror turns round, and which is the same from either end of the axis."""
    seen = to_rise * axis.conjugate()
    return (seen * seen).imag / (abs(seen) ** 2 + 0.01)
