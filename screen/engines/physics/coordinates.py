"""Internal coordinates of flat molecules, and Wilson's B matrices that define them.

Both hydrogens of a pair move as mirror images in the block of the plane, and against each other
in the other block. So beside its midpoint's motion, a pair has a spread in the first, and a
shear along x and along y in the second.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from screen.engines.physics import chemistry
from screen.engines.physics.couplings import Pairs, find_pairs
from screen.engines.physics.force_field import FAMILY_OF_KIND, KIND
from screen.engines.physics.framework import Framework
from screen.engines.physics.slots import Slots
from screen.support.arrays import Array

# Entries of a B matrix: coordinates, displacements and values, which broadcast together.
_Entries = tuple[Array, Array, Array]
_HYDROGEN_BOND_KINDS = {
    chemistry.ETHYNYL: "≡C–H",
    chemistry.RING_NH: "N–H",
    chemistry.AMINO: "N–H",
    chemistry.HYDROXYL: "O–H",
    chemistry.METHYL: "methyl C–H",
}
# The first that either end has decides.
_HEAVY_BOND_KINDS = {
    chemistry.ETHYNYL: "C≡C",
    chemistry.NITRILE: "C≡N",
    chemistry.METHYL: "bond to a saturated carbon",
    chemistry.RING_CH2: "bond to a saturated carbon",
}
_TWIST_KINDS = {
    chemistry.METHYL: "methyl's turn",
    chemistry.HYDROXYL: "soft twist",
    chemistry.AMINO: "soft twist",
    chemistry.RING_CH2: "soft twist",
}


@dataclass(frozen=True)
class Shape:
    """Where the nodes are, as complex numbers, and each pair's height above the plane, in Å."""

    positions: Array
    pair_heights: Array

    @classmethod
    def drawn(cls, frame: Framework, mirrored: Array | bool = False) -> Shape:
        return cls(frame.draw(mirrored), np.full(len(frame.pairs), chemistry.PAIR_HEIGHT))

    def along(self, ends: Array) -> Array:
        """From the first to the second of each two nodes."""
        return self.positions[ends[..., 1]] - self.positions[ends[..., 0]]


@dataclass(frozen=True)
class Block:
    """The motions in the plane, or those out of it. Displacements are mass-weighted.

    `wilson` has a row for each place of `displacements`, and a column for each of `coordinates`.
    `rigid` is molecules × displacements × 3: the translations and rotations, orthonormal.
    `sources` says which of the network's descriptions belongs to each coordinate.
    """

    coordinates: Slots
    displacements: Slots
    root_masses: Array
    kinds: Array
    sources: Array
    wilson: csr_array
    rigid: Array
    pairs: Pairs


def in_plane_block(frame: Framework, shape: Shape) -> Block:
    """Bonds, then angles. Displacements are all nodes' x, all y, then the pairs' spreads."""
    bonds = frame.bonds
    angles = frame.angles
    n_nodes = len(frame.masses)
    n_pairs = len(frame.pairs)
    axes = np.sign(shape.along(bonds))
    pair_bonds, reaches, heights, lengths = _pair_geometry(frame, shape)
    spreads = 2 * n_nodes + np.arange(n_pairs)
    pulls = axes.copy()
    pulls[pair_bonds] *= reaches / lengths

    arms = shape.positions[angles[:, 1:]] - shape.positions[angles[:, :1]]
    turn = np.where(
        frame.is_straight[angles[:, 0]], 1, np.sign((arms[:, 0].conj() * arms[:, 1]).imag)
    )
    openings = 1j * turn[:, None] * [-1, 1] / arms.conj()
    angle_rows = len(bonds) + np.arange(len(angles))
    scissors = slice(len(angles) - n_pairs, None)
    # Each of a scissor's two ends is the pair, and takes half of the whole.
    openings[scissors] = (-heights / lengths**2 * axes[pair_bonds])[:, None]
    entries = [
        *_in_x_and_y(np.arange(len(bonds))[:, None], bonds, pulls[:, None] * [-1, 1], n_nodes),
        *_in_x_and_y(angle_rows[:, None], angles[:, 1:], openings, n_nodes),
        *_in_x_and_y(angle_rows, angles[:, 0], -openings.sum(axis=1), n_nodes),
        (pair_bonds, spreads, heights / lengths),
        (angle_rows[scissors], spreads, 2 * reaches / lengths**2),
    ]

    moves = np.column_stack([np.ones(n_nodes), np.full(n_nodes, 1j), 1j * shape.positions])
    kinds = np.append(_bond_kinds(frame), _angle_kinds(frame))
    return _block(
        frame,
        shape,
        entries,
        kinds,
        sources=np.arange(len(kinds)),
        anchors=np.vstack([_heavy_ends(frame), angles[:, [0, 0]]]),
        directions=np.append(axes, bisectors(frame, shape)),
        moved_nodes=np.concatenate([np.arange(n_nodes), np.arange(n_nodes), frame.pairs]),
        rigid=np.vstack([moves.real, moves.imag, np.zeros((n_pairs, 3))]),
    )


def bisectors(frame: Framework, shape: Shape) -> Array:
    """The unit vector into each angle."""
    arms = np.sign(shape.positions[frame.angles[:, 1:]] - shape.positions[frame.angles[:, :1]])
    return np.where(
        frame.is_straight[frame.angles[:, 0]], 1j * arms[:, 0], np.sign(arms.sum(axis=1))
    )


def out_of_plane_block(frame: Framework, shape: Shape) -> Block:
    """Coordinates of nodes, then twists of bonds; `sources` indexes all nodes, then all bonds.

    Displacements are all nodes' heights, all pairs' shears along x, then those along y.
    """
    positions = shape.positions
    n_nodes = len(frame.masses)
    n_pairs = len(frame.pairs)
    planes = _LocalPlanes(frame, shape)
    pair_bonds, reaches, heights, lengths = _pair_geometry(frame, shape)
    axes = np.sign(shape.along(frame.bonds))
    outward = axes[pair_bonds]
    carbons = frame.bonds[pair_bonds, 0]
    pair_ends = frame.bonds[pair_bonds]
    shears = n_nodes + np.arange(n_pairs)

    rising = np.flatnonzero((frame.neighbours[:, 2] >= 0) & ~frame.has_pair)
    straight = np.flatnonzero(frame.is_straight)
    line_ends = frame.neighbours[straight, :2]
    spans = np.abs(positions[line_ends] - positions[straight, None])
    heavy_bonds = frame.bonds[: frame.n_heavy_bonds]
    twisting = np.flatnonzero(planes.exists[heavy_bonds].all(axis=1))
    entries = [
        (rising, rising, np.ones(1)),
        (rising[:, None], planes.corners[rising], -planes.height[rising]),
        (straight, straight, np.ones(1)),
        (straight[:, None], line_ends, -spans[:, ::-1] / spans.sum(axis=1, keepdims=True)),
        # A rock turns the pair toward the normal, against its carbon's plane.
        (carbons[:, None], pair_ends, (reaches / lengths**2)[:, None] * [-1, 1]),
        *_in_x_and_y(carbons, shears, -heights / lengths**2 * outward, n_pairs),
        planes.slope(carbons, carbons, -outward),
        # The antisymmetric stretch.
        (frame.pairs[:, None], pair_ends, (heights / lengths)[:, None] * [-1, 1]),
        *_in_x_and_y(frame.pairs, shears, reaches / lengths * outward, n_pairs),
        planes.slope(n_nodes + twisting, heavy_bonds[twisting, 0], -1j * axes[twisting]),
        planes.slope(n_nodes + twisting, heavy_bonds[twisting, 1], 1j * axes[twisting]),
        planes.slope(n_nodes + pair_bonds, carbons, -1j * outward),
        *_in_x_and_y(n_nodes + pair_bonds, shears, -1j * outward / heights, n_pairs),
    ]

    kinds = np.full(n_nodes + len(frame.bonds), -1)
    has_hydrogen = frame.neighbours[rising, 2] >= frame.n_heavy
    kinds[rising] = np.where(has_hydrogen, KIND["wag"], KIND["rise"])
    kinds[np.flatnonzero(frame.kinds == chemistry.AMINO)] = KIND["amino wag"]
    kinds[straight] = KIND["straight rise"]
    kinds[carbons] = KIND["rock"]
    kinds[frame.pairs] = KIND["antisymmetric stretch"]
    kinds[n_nodes + twisting] = _kinds_by_atom(
        frame.kinds[heavy_bonds[twisting]], _TWIST_KINDS, "twist"
    )
    kinds[n_nodes + pair_bonds] = KIND["pair's twist"]
    sources = np.flatnonzero(kinds >= 0)
    row_of_source = (kinds >= 0).cumsum() - 1

    owners = np.append(np.arange(frame.n_heavy), frame.carriers)
    light_axes = axes[frame.n_heavy_bonds :]
    toward_hydrogens = np.zeros(frame.n_heavy, complex)
    np.add.at(toward_hydrogens, frame.carriers, light_axes)
    sheared = np.column_stack([np.zeros(n_pairs), -heights, -1j * heights])
    tilts = np.column_stack([np.ones(n_nodes), positions.real, positions.imag])
    return _block(
        frame,
        shape,
        [(row_of_source[rows], moved, values) for rows, moved, values in entries],
        kinds[sources],
        sources=sources,
        anchors=np.vstack([np.column_stack([owners, owners]), _heavy_ends(frame)])[sources],
        directions=np.concatenate([np.sign(toward_hydrogens), light_axes, axes])[sources],
        moved_nodes=np.concatenate([np.arange(n_nodes), frame.pairs, frame.pairs]),
        rigid=np.vstack([tilts, sheared.real, sheared.imag]),
    )


class _LocalPlanes:
    """Each heavy atom's plane goes through its three neighbours, or through two and itself.

    `height` is what each corner's rise adds to the plane's height at the atom.
    """

    def __init__(self, frame: Framework, shape: Shape) -> None:
        own = np.arange(frame.n_heavy)[:, None]
        self.exists = (frame.neighbours[:, 1] >= 0) & ~frame.is_straight
        is_corner = (frame.neighbours >= 0) & ~frame.is_pair[frame.neighbours]
        self.corners = np.where(is_corner, frame.neighbours, own)
        points = shape.positions[self.corners] - shape.positions[own]
        after = np.roll(points, -1, axis=1)
        before = np.roll(points, 1, axis=1)
        # Barycentric weights: each corner's is the area of the triangle across from it.
        areas = (after.conj() * before).imag
        whole = np.where(self.exists[:, None], areas.sum(axis=1, keepdims=True), 1)
        self.height = areas / whole
        self._gradients = 1j * (before - after) / whole

    def slope(self, rows: Array, atoms: Array, directions: Array) -> _Entries:
        along = (self._gradients[atoms] * directions.conj()[:, None]).real
        return rows[:, None], self.corners[atoms], along


def _pair_geometry(frame: Framework, shape: Shape) -> tuple[Array, Array, Array, Array]:
    """Each pair's bond, its reach in the plane, its height, and the length of each C–H."""
    bonds = frame.n_heavy_bonds + frame.pairs - frame.n_heavy
    reaches = np.abs(shape.along(frame.bonds[bonds]))
    return bonds, reaches, shape.pair_heights, np.hypot(reaches, shape.pair_heights)


def _in_x_and_y(rows: Array, in_x: Array, values: Array, x_to_y: int) -> list[_Entries]:
    return [(rows, in_x, values.real), (rows, in_x + x_to_y, values.imag)]


def _heavy_ends(frame: Framework) -> Array:
    return np.where(frame.bonds < frame.n_heavy, frame.bonds, frame.bonds[:, :1])


def _kinds_by_atom(atom_kinds: Array, special: dict[int, str], usual: str) -> Array:
    conditions = [(atom_kinds == kind).any(axis=1) for kind in special]
    return np.select(conditions, [KIND[name] for name in special.values()], KIND[usual])


def _bond_kinds(frame: Framework) -> Array:
    heavy = _kinds_by_atom(
        frame.kinds[frame.bonds[: frame.n_heavy_bonds]], _HEAVY_BOND_KINDS, "bond"
    )
    light = _kinds_by_atom(frame.kinds[frame.carriers, None], _HYDROGEN_BOND_KINDS, "C–H")
    light[frame.is_pair[frame.n_heavy :]] = KIND["pair's stretch"]
    return np.append(heavy, light)


def _angle_kinds(frame: Framework) -> Array:
    centre, first, second = frame.angles.T
    # The first that holds decides.
    conditions = {
        "scissor": first == second,
        "pair's angle": frame.is_pair[second],
        "straight angle": frame.is_straight[centre],
        "ring angle": frame.angle_ring_size > 0,
        "hydrogen angle": second >= frame.n_heavy,
    }
    return np.select(
        list(conditions.values()), [KIND[name] for name in conditions], KIND["outer angle"]
    )


def _block(
    frame: Framework,
    shape: Shape,
    entries: list[_Entries],
    kinds: Array,
    *,
    sources: Array,
    anchors: Array,
    directions: Array,
    moved_nodes: Array,
    rigid: Array,
) -> Block:
    coordinates = Slots(frame.sites.molecule[anchors[:, 0]], frame.n_molecules)
    displacements = Slots(frame.nodes.molecule[moved_nodes], frame.n_molecules)
    root_masses = np.sqrt(frame.masses[moved_nodes])
    spelt_out = (np.broadcast_arrays(*entry) for entry in entries)
    rows, moved, values = (
        np.concatenate(parts, axis=None) for parts in zip(*spelt_out, strict=True)
    )
    wilson = csr_array(
        (values / root_masses[moved], (displacements.place[moved], coordinates.place[rows])),
        shape=(displacements.is_filled.size, coordinates.is_filled.size),
        dtype=np.float32,
    )
    orthonormal = np.linalg.qr(displacements.padded(rigid * root_masses[:, None]))[0]
    centres = shape.positions[anchors].mean(axis=1)
    sites = frame.sites.slot[anchors]
    pairs = find_pairs(
        coordinates, FAMILY_OF_KIND[kinds], sites, centres, directions, frame.distances
    )
    return Block(
        coordinates, displacements, root_masses, kinds, sources, wilson, orthonormal, pairs
    )
