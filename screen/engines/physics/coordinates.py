"""Internal coordinates of a flat molecule: Wilson's B matrices, and which pairs may couple."""

from typing import NamedTuple

import numpy as np

from screen.engines.physics.framework import Framework
from screen.support.arrays import Array
from screen.support.kernels import kernel

# In the plane: bonds, bonds to hydrogen, and angles in a ring, outside one, or to hydrogen.
# Out of it: an atom's rise above its neighbours, with hydrogen or without, and a bond's twist.
BOND, HYDROGEN_BOND, RING_ANGLE, OUTER_ANGLE, HYDROGEN_ANGLE, WAG, RISE, TWIST = range(8)
N_KINDS = 8
# The most bonds between two coordinates that couple. The π response reaches further.
_REACH = np.full((N_KINDS, N_KINDS), 1)
_REACH[BOND, BOND] = 2
_REACH[HYDROGEN_BOND, HYDROGEN_BOND] = _REACH[WAG:TWIST, WAG:TWIST] = 3
# A mirror in the plane's normal turns a twist round and leaves a rise, so the two cannot couple.
_REACH[WAG:TWIST, TWIST] = _REACH[TWIST, WAG:TWIST] = -1
_N_ALIGNMENTS = 5
_N_SEPARATIONS = 5
N_PAIR_TYPES = N_KINDS * N_KINDS * _N_SEPARATIONS * _N_ALIGNMENTS
# Across three bonds, coordinates further apart than this are trans, and a type of their own.
_TRANS_ANGSTROM = 3.3
_MAX_PAIRS_PER_COORDINATE = 32


class Block(NamedTuple):
    """The motions in the plane, or those out of it.

    `wilson` is coordinates × mass-weighted displacements, and the rows of `rigid` are the
    translations and rotations. `pairs` holds two coordinates and their type in each column.
    """

    kinds: Array
    wilson: Array
    rigid: Array
    pairs: Array


def in_plane_block(frame: Framework) -> Block:
    """Bonds, then angles. Displacements are x and y of each atom in turn."""
    positions = frame.positions
    bonds = frame.bonds
    angles = frame.angles
    axes = frame.bond_axes
    wilson = np.zeros((len(bonds) + len(angles), len(positions)), np.complex64)
    rows = np.arange(len(bonds))
    wilson[rows, bonds[:, 0]] = -axes
    wilson[rows, bonds[:, 1]] = axes
    arms = positions[angles[:, 1:]] - positions[angles[:, :1]]
    turn = np.sign((arms[:, 0].conj() * arms[:, 1]).imag)
    openings = 1j * turn[:, None] * [-1, 1] / arms.conj()
    rows = len(bonds) + np.arange(len(angles))
    wilson[rows[:, None], angles[:, 1:]] = openings
    wilson[rows, angles[:, 0]] = -openings.sum(axis=1)

    to_hydrogen = np.arange(len(bonds)) >= frame.n_heavy_bonds
    outer = np.where(angles[:, 2] >= frame.n_heavy, HYDROGEN_ANGLE, OUTER_ANGLE)
    kinds = np.append(
        np.where(to_hydrogen, HYDROGEN_BOND, BOND),
        np.where(frame.angle_ring_size, RING_ANGLE, outer),
    )
    anchors = np.vstack([np.where(bonds < frame.n_heavy, bonds, bonds[:, :1]), angles[:, [0, 0]]])
    directions = np.append(axes, np.sign(np.sign(arms).sum(axis=1)))
    rigid = np.stack([np.ones_like(positions), np.full_like(positions, 1j), 1j * positions])
    return _block(frame, kinds, wilson, rigid.astype(np.complex64), anchors, directions)


def out_of_plane_block(frame: Framework) -> Block:
    """Rises of the atoms in `rising_atoms`, then twists of the bonds between heavy atoms."""
    positions = frame.positions
    n_heavy = frame.n_heavy
    # Each atom's local plane goes through its three neighbours, or through two and itself.
    triangles = np.repeat(np.arange(n_heavy)[:, None], 3, axis=1)
    first_angle = np.searchsorted(frame.angles[:, 0], np.arange(n_heavy))
    triangles[:, :2] = frame.angles[first_angle, 1:]
    rising = rising_atoms(frame)
    triangles[rising, 2] = frame.angles[first_angle[rising] + 1, 2]
    corners = positions[triangles] - positions[:n_heavy, None]
    planes = np.linalg.inv(np.stack([np.ones(corners.shape), corners.real, corners.imag], axis=2))

    bonds = frame.bonds[: frame.n_heavy_bonds]
    axes = frame.bond_axes[: frame.n_heavy_bonds]
    wilson = np.zeros((len(rising) + len(bonds), len(positions)), np.float32)
    rows = np.arange(len(rising))
    wilson[rows[:, None], triangles[rising]] = -planes[rising, 0]
    wilson[rows, rising] = 1
    rows = len(rising) + np.arange(len(bonds))
    for end, sign in zip(bonds.T, (-1, 1), strict=True):
        slope_across = planes[end, 2] * axes.real[:, None] - planes[end, 1] * axes.imag[:, None]
        wilson[rows[:, None], triangles[end]] += sign * slope_across

    has_hydrogen = triangles[rising, 2] >= n_heavy
    kinds = np.append(np.where(has_hydrogen, WAG, RISE), np.full(len(bonds), TWIST))
    anchors = np.vstack([np.column_stack([rising, rising]), bonds])
    directions = np.append(np.sign(corners[rising, 2]) * has_hydrogen, axes)
    rigid = np.stack([np.ones(len(positions)), positions.real, positions.imag]).astype(np.float32)
    return _block(frame, kinds, wilson, rigid, anchors, directions)


def rising_atoms(frame: Framework) -> Array:
    """The atoms with three neighbours."""
    return np.flatnonzero(~frame.is_edge_nitrogen)


def _block(
    frame: Framework, kinds: Array, wilson: Array, rigid: Array, anchors: Array, directions: Array
) -> Block:
    root_mass = np.sqrt(frame.masses, dtype=np.float32)
    orthonormal = np.linalg.qr((rigid * root_mass).view(np.float32).T)[0].T
    pairs = np.empty((_MAX_PAIRS_PER_COORDINATE * len(kinds), 3), np.int64)
    centres = frame.positions[anchors].mean(axis=1)
    n_pairs = _find_pairs(
        kinds, np.ascontiguousarray(anchors), centres, directions, frame.distances, pairs
    )
    return Block(
        kinds, (wilson / root_mass).view(np.float32), orthonormal, pairs[:n_pairs].T.copy()
    )


@kernel
def _find_pairs(
    kinds: Array, anchors: Array, centres: Array, directions: Array, distances: Array, pairs: Array
) -> int:
    """Pairs are chosen by bonds, never by distance, which a flat cove or fjord would fool.

    A pair's type is its kinds, the bonds between them, and how their directions align, which
    tells cis from trans.
    """
    n_pairs = 0
    for i in range(len(kinds)):
        for j in range(i):
            separation = np.int64(
                min(
                    distances[anchors[i, 0], anchors[j, 0]],
                    distances[anchors[i, 0], anchors[j, 1]],
                    distances[anchors[i, 1], anchors[j, 0]],
                    distances[anchors[i, 1], anchors[j, 1]],
                )
            )
            if separation > _REACH[kinds[i], kinds[j]]:
                continue
            low, high = (i, j) if kinds[i] <= kinds[j] else (j, i)
            apart = centres[low] - centres[high]
            alignment = (directions[low] * directions[high].conjugate()).real
            # A bond between heavy atoms has no direction of its own.
            if kinds[high] == BOND or kinds[high] == TWIST:
                alignment = abs(alignment)
            elif kinds[low] == BOND and (directions[low] * apart.conjugate()).real < 0:
                alignment = -alignment
            separation += separation == 3 and abs(apart) > _TRANS_ANGSTROM
            pair_type = (kinds[low] * N_KINDS + kinds[high]) * _N_SEPARATIONS + separation
            pairs[n_pairs, 0] = low
            pairs[n_pairs, 1] = high
            pairs[n_pairs, 2] = pair_type * _N_ALIGNMENTS + round(2 * alignment) + 2
            n_pairs += 1
    return n_pairs
