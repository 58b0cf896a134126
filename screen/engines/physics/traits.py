"""The network's inputs that do not depend on the charge. New ones go last, for older models."""

from typing import NamedTuple

import numpy as np

from screen.engines.physics.chemistry import (
    ATOM_KINDS,
    EDGE_NITROGEN,
    INNER_NITROGEN,
    RING_NH,
)
from screen.engines.physics.framework import Framework
from screen.structures.skeletons import DEGREE
from screen.support.arrays import Array

# Almost no training spectrum has a fjord, so it counts as the next most crowded edge: a cove.
_COVE = 3
_LONGEST_RUN = 4
N_ATOM_TRAITS = 15
# The kinds that plain flakes lack: as the node itself, and as the carrier of a hydrogen.
_ADDED_KINDS = np.arange(RING_NH, len(ATOM_KINDS))
N_GROUP_TRAITS = 2 * len(_ADDED_KINDS) + 2
# A bond lies in no ring, in one, or in two.
N_BOND_TRAITS = 3
N_ANGLE_TRAITS = 8


class Traits(NamedTuple):
    atoms: Array  # nodes × N_ATOM_TRAITS
    groups: Array  # nodes × N_GROUP_TRAITS
    bonds: Array  # bonds × N_BOND_TRAITS
    angles: Array  # angles × N_ANGLE_TRAITS


def traits_of(frame: Framework) -> Traits:
    parts = (_atom_traits, _group_traits, _bond_traits, _angle_traits)
    return Traits(*(part(frame).astype(np.float32) for part in parts))


def _atom_traits(frame: Framework) -> Array:
    outline = frame.outline
    ring_size = frame.angle_ring_size

    def n_angles(chosen: Array) -> Array:
        return np.bincount(frame.angles[:, 0], chosen, frame.n_heavy)

    heavy_traits = {
        "on the edge": outline.ring_degree == 2,
        "ring junction": outline.ring_degree == 3,
        "edge nitrogen": frame.kinds == EDGE_NITROGEN,
        "inner nitrogen": frame.kinds == INNER_NITROGEN,
        "five-membered rings": n_angles(ring_size == 5),
        "seven-membered rings": n_angles(ring_size == 7),
        "in three rings": n_angles(ring_size > 0) == 3,
    }
    for length in range(1, _LONGEST_RUN + 1):
        heavy_traits[f"in a run of {length} CH"] = np.minimum(outline.run, _LONGEST_RUN) == length
    for junctions in range(1, _COVE + 1):
        heavy_traits[f"beside {junctions} junctions or more"] = outline.crowding >= junctions
    traits = np.zeros((len(frame.masses), N_ATOM_TRAITS), np.float32)
    # The first trait marks a hydrogen, which has no other.
    traits[frame.n_heavy :, 0] = 1
    traits[: frame.n_heavy, 1:] = np.column_stack(list(heavy_traits.values()))
    return traits


def _group_traits(frame: Framework) -> Array:
    own = frame.kinds[:, None] == _ADDED_KINDS
    is_substituted = (frame.outline.ring_degree == 2) & (frame.skeletons.atoms[:, DEGREE] == 3)
    heavy = np.column_stack([own, is_substituted])
    light = np.column_stack([own[frame.carriers], frame.is_pair[frame.n_heavy :]])
    return np.block([[heavy, np.zeros_like(heavy)], [np.zeros_like(light), light]])


def _bond_traits(frame: Framework) -> Array:
    # Each ring through a bond gives it an angle at both ends.
    in_rings = frame.angle_arms[frame.angle_ring_size > 0].ravel()
    n_rings = np.bincount(in_rings, minlength=frame.bonds.size)[::2]
    return n_rings.clip(max=2)[:, None] == np.arange(N_BOND_TRAITS)


def _angle_traits(frame: Framework) -> Array:
    centre, first, second = frame.angles.T
    to_hydrogen = np.maximum(first, second) >= frame.n_heavy
    return np.column_stack(
        [
            *(frame.angle_ring_size == size for size in (5, 6, 7)),
            to_hydrogen,
            (frame.angle_ring_size == 0) & ~to_hydrogen,
            frame.is_pair[second],
            first == second,
            frame.is_straight[centre],
        ]
    )
