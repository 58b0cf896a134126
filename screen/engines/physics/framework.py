"""A batch of molecules as one graph: atoms, bonds and angles. None of it depends on the charge."""

from functools import cached_property

import numpy as np

from screen.engines.physics.chemistry import (
    ATOM_KINDS,
    ETHYNYL,
    HYDROGEN_MASS,
    METHYL,
    PAIR_REACH,
    RING_CH2,
    TRIPLE_CARBON,
    property_of,
)
from screen.engines.physics.slots import Slots
from screen.structures.flat_layout import draw_rings
from screen.structures.groups import ATOM_GROUP_BIT, GROUP_BIT
from screen.structures.perron import distance_matrix
from screen.structures.skeletons import DEGREE, ELEMENT, HYDROGENS, Skeletons
from screen.structures.topology import trace_outline
from screen.support.arrays import Array

_BIT_OF_KIND = np.array([GROUP_BIT[name] for name in ATOM_KINDS])


class Framework:
    """All of the molecules' groups must be in COVERED_GROUPS.

    A node is a heavy atom, a hydrogen, or a pair of hydrogens. The heavy atoms of all molecules
    come first, and so do the bonds between them. Each other node has one bond, in the same order.
    An angle is its centre and two ends. An arm is a bond seen from one end: arm 2i + e starts
    at `bonds[i, e]`.

    A straight centre has an angle on each side, so that a mirror only swaps them. A pair's
    H–C–H angle has the pair at both ends.
    """

    def __init__(self, skeletons: Skeletons) -> None:
        self.skeletons = skeletons
        self.n_molecules = len(skeletons)
        self.outline = trace_outline(skeletons)
        atoms = skeletons.atoms.astype(np.int64)
        self.n_heavy = len(atoms)
        molecule = np.repeat(np.arange(len(skeletons)), skeletons.sizes)
        self.sites = Slots(molecule, self.n_molecules)
        self._first_atom = skeletons.starts[molecule]
        degrees = atoms[:, DEGREE]
        self.in_ring = self.outline.ring_degree > 0
        bits = ATOM_GROUP_BIT[atoms[:, ELEMENT], degrees, atoms[:, HYDROGENS], self.in_ring * 1]
        # Heavy atoms, as indices into ATOM_KINDS.
        self.kinds = (bits[:, None] == _BIT_OF_KIND).argmax(axis=1)
        self.has_pair = (self.kinds == RING_CH2) | (self.kinds == METHYL)
        self.is_straight = (self.kinds == TRIPLE_CARBON) | (self.kinds == ETHYNYL)

        n_light = atoms[:, HYDROGENS] - self.has_pair
        self.carriers = np.repeat(np.arange(self.n_heavy), n_light)
        self._is_second = np.diff(self.carriers, prepend=-1) == 0
        light = self.n_heavy + np.arange(len(self.carriers))
        # Heavy atoms × 3: heavy neighbours, then hydrogens, then a pair, then −1.
        self.neighbours = np.where(
            np.arange(3) < degrees[:, None], atoms[:, :3] + self._first_atom[:, None], -1
        )
        self.neighbours[self.carriers, degrees[self.carriers] + self._is_second] = light
        self.nodes = Slots(np.append(molecule, molecule[self.carriers]), self.n_molecules)
        self.pairs = self.neighbours[self.has_pair, 2]
        self.is_pair = np.isin(np.arange(len(self.nodes.molecule)), self.pairs)
        light_masses = HYDROGEN_MASS * (1 + self.is_pair[light])
        self.masses = np.append(property_of("mass", self.kinds), light_masses)

        own = np.arange(self.n_heavy)[:, None]
        lower, column = np.nonzero((self.neighbours > own) & (self.neighbours < self.n_heavy))
        self.n_heavy_bonds = len(lower)
        self.bonds = np.column_stack(
            [np.append(lower, self.carriers), np.append(self.neighbours[lower, column], light)]
        )
        self.pi_bonds = Slots(molecule[lower], self.n_molecules)
        self.angles = self._angles()
        self.angle_arms = self._arms(self.angles[:, :1], self.angles[:, 1:])

    @cached_property
    def distances(self) -> Array:
        """Molecules × sites × sites, in bonds."""
        table = np.zeros((self.n_molecules, self.sites.width, self.sites.width), np.uint16)
        for own, atoms in zip(
            table, np.split(self.skeletons.atoms, self.skeletons.starts[1:-1]), strict=True
        ):
            own[: len(atoms), : len(atoms)] = distance_matrix(atoms)
        return table

    @cached_property
    def angle_ring_size(self) -> Array:
        """For each angle, and 0 outside rings."""
        rings = self.outline.rings
        ring, corner = np.nonzero(np.arange(rings.shape[1]) < rings[:, -1:])
        sizes = rings[ring, -1]
        centre, before, after = (
            rings[ring, (corner + step) % sizes] + self._first_atom[ring] for step in (0, -1, 1)
        )
        # The columns of two neighbours add up to 1, 2 or 3, in the order of the atom's angles.
        among_own = self._column(centre, before) + self._column(centre, after) - 1
        n_plain = len(self.angles) - self.is_straight.sum() - len(self.pairs)
        ring_size = np.zeros(len(self.angles), np.int64)
        ring_size[np.searchsorted(self.angles[:n_plain, 0], centre) + among_own] = sizes
        return ring_size

    def draw(self, mirrored: Array | bool = False) -> Array:
        """Each node's place, as a complex number in Å, about its molecule's centre.

        A hydroxyl or a methyl turns to its roomier side, or in `mirrored` molecules to the other.
        """
        positions = np.full(len(self.masses), np.nan, complex)
        heavy = positions[: self.n_heavy]
        heavy[:] = draw_rings(self.skeletons, self.outline)
        on_rim = np.flatnonzero(self.outline.ring_degree == 2)
        along_rim = self._ring_neighbours(on_rim)
        outward = np.zeros(self.n_heavy, complex)
        outward[on_rim] = np.sign(np.sign(heavy[on_rim, None] - heavy[along_rim]).sum(axis=1))
        toward = np.zeros(self.n_heavy, complex)
        toward[on_rim] = heavy[self._roomier(along_rim)] - heavy[on_rim]
        sides = np.sign((outward.conj() * toward).imag)
        sides[np.broadcast_to(mirrored, self.n_molecules)[self.sites.molecule]] *= -1

        ends = self.bonds[: self.n_heavy_bonds]
        arms = np.vstack([ends, ends[:, ::-1]])
        # No side chain is longer than two atoms.
        for _ in range(2):
            inner, outer = arms[np.isfinite(heavy[arms[:, 0]]) & np.isnan(heavy[arms[:, 1]])].T
            outward[outer] = outward[inner]
            sides[outer] = sides[inner]
            heavy[outer] = (
                heavy[inner] + property_of("bond_length", self.kinds[outer]) * outward[inner]
            )

        kinds = self.kinds[self.carriers]
        first_turns, second_turns = (
            property_of(name, kinds) for name in ("first_turn", "second_turn")
        )
        turns = (
            np.radians(np.where(self._is_second, second_turns, first_turns)) * sides[self.carriers]
        )
        lengths = np.where(
            self.is_pair[self.n_heavy :], PAIR_REACH, property_of("hydrogen_length", kinds)
        )
        positions[self.n_heavy :] = heavy[self.carriers] + lengths * outward[
            self.carriers
        ] * np.exp(1j * turns)
        centres = self.nodes.padded(positions).sum(axis=1) / self.nodes.counts
        return positions - centres[self.nodes.molecule]

    def _angles(self) -> Array:
        """Each atom's own, then the second of each straight centre, then the pairs'."""
        centres = np.repeat(np.arange(self.n_heavy), 3)
        ends = self.neighbours[:, [0, 1, 0, 2, 1, 2]].reshape(-1, 2)
        plain = np.column_stack([centres, ends])[ends[:, 1] >= 0]
        other_side = plain[self.is_straight[plain[:, 0]]][:, [0, 2, 1]]
        scissors = np.column_stack([np.flatnonzero(self.has_pair), self.pairs, self.pairs])
        return np.vstack([plain, other_side, scissors])

    def _column(self, atoms: Array, neighbours: Array) -> Array:
        return (self.neighbours[atoms] == neighbours[..., None]).argmax(axis=-1)

    def _arms(self, starts: Array, tips: Array) -> Array:
        near = self.bonds.ravel()
        far = self.bonds[:, ::-1].ravel()
        from_heavy = np.flatnonzero(near < self.n_heavy)
        table = np.empty_like(self.neighbours)
        table[near[from_heavy], self._column(near[from_heavy], far[from_heavy])] = from_heavy
        return table[starts, self._column(starts, tips)]

    def _ring_neighbours(self, on_rim: Array) -> Array:
        around = self.neighbours[on_rim]
        return around[self._ring_degrees[around] > 0].reshape(-1, 2)

    def _roomier(self, along_rim: Array) -> Array:
        """Of each two atoms, the one with no third heavy neighbour, or else the one that is
        beside a junction: its bond is the shorter, and a hydrogen prefers to eclipse that.
        """
        is_blocked = self.skeletons.atoms[along_rim, DEGREE] == 3
        is_beside_junction = (self._ring_degrees[self.neighbours[along_rim]] == 3).any(axis=2)
        choice = (2 * is_blocked - is_beside_junction).argmin(axis=1)
        return along_rim[np.arange(len(along_rim)), choice]

    @cached_property
    def _ring_degrees(self) -> Array:
        """For each node, and one more zero that the index −1 finds."""
        return np.pad(self.outline.ring_degree, (0, len(self.carriers) + 1))
