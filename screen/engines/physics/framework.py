"""Everything about one molecule that does not depend on its charge: atoms, bonds and angles."""

from dataclasses import dataclass

import numpy as np

from screen.structures.flat_layout import draw_flat
from screen.structures.skeletons import DEGREE, ELEMENT, HYDROGENS, NITROGEN, Skeletons
from screen.support.arrays import Array

_MASSES = {"carbon": 12.0, "nitrogen": 14.003, "hydrogen": 1.00783}
# No training spectrum has a fjord, so it counts as the most crowded edge that one has: a cove.
_COVE = 3
_LONGEST_RUN = 4
N_ATOM_TRAITS = 15
# A bond lies in no ring, in one, or in two. Only bonds to hydrogen lie in none.
N_BOND_TRAITS = 3
N_ANGLE_TRAITS = 5


@dataclass(frozen=True)
class Framework:
    """Heavy atoms come before hydrogens, and bonds between heavy atoms before those to hydrogen.

    An angle is its centre and two ends. An arm is a bond seen from one end: arm `i` starts at
    `bonds[i, 0]`, and arm `i + len(bonds)` at `bonds[i, 1]`. Traits are the network's inputs.
    """

    n_heavy: int
    n_heavy_bonds: int
    positions: Array  # atoms, as complex numbers in Å
    masses: Array  # atoms, in amu
    distances: Array  # heavy atoms × heavy atoms, in bonds
    bonds: Array  # bonds × 2 atoms
    angles: Array  # angles × 3 atoms
    angle_arms: Array  # angles × 2 arms
    angle_ring_size: Array  # angles; 0 outside rings
    is_edge_nitrogen: Array  # heavy atoms
    is_inner_nitrogen: Array  # heavy atoms
    atom_traits: Array  # atoms × N_ATOM_TRAITS
    bond_traits: Array  # bonds × N_BOND_TRAITS
    angle_traits: Array  # angles × N_ANGLE_TRAITS

    @property
    def bond_axes(self) -> Array:
        along = self.positions[self.bonds[:, 1]] - self.positions[self.bonds[:, 0]]
        return along / np.abs(along)


def build_framework(skeleton: Skeletons) -> Framework:
    """For a batch of one molecule, all of whose groups are in COVERED_GROUPS."""
    atoms = skeleton.atoms.astype(np.int64)
    n_heavy = len(atoms)
    positions, distances, outline = draw_flat(skeleton)
    carriers = np.flatnonzero(atoms[:, HYDROGENS])
    hydrogens = n_heavy + np.arange(len(carriers))
    bonds = np.vstack(
        [np.argwhere(np.triu(distances == 1)), np.column_stack([carriers, hydrogens])]
    )

    neighbours = np.where(np.arange(3) < atoms[:, DEGREE, None], atoms[:, :3], -1)
    neighbours[carriers, 2] = hydrogens
    centres = np.repeat(np.arange(n_heavy), 3)
    angles = np.column_stack(
        [centres, neighbours[:, [0, 0, 1]].ravel(), neighbours[:, [1, 2, 2]].ravel()]
    )
    angles = angles[angles[:, 2] >= 0]
    arm_between = np.zeros((len(positions),) * 2, np.int64)
    arm_between[bonds.T.ravel(), bonds.T[::-1].ravel()] = np.arange(2 * len(bonds))
    angle_arms = arm_between[angles[:, :1], angles[:, 1:]]

    ring_size = np.zeros_like(arm_between)
    for ring in outline.rings:
        across = ring[2:] + ring[:2]
        ring_size[ring, across] = ring_size[across, ring] = len(ring)
    angle_ring_size = ring_size[angles[:, 1], angles[:, 2]]
    # Each ring through a bond gives it an angle at both ends.
    rings_through = np.bincount(angle_arms[angle_ring_size > 0].ravel(), minlength=2 * len(bonds))

    is_nitrogen = atoms[:, ELEMENT] == NITROGEN
    is_inner = atoms[:, DEGREE] == 3
    centres = angles[:, 0]
    heavy_traits = {
        "on the edge": ~is_inner,
        "ring junction": is_inner,
        "edge nitrogen": is_nitrogen & ~is_inner,
        "inner nitrogen": is_nitrogen & is_inner,
        "five-membered rings": np.bincount(centres, angle_ring_size == 5),
        "seven-membered rings": np.bincount(centres, angle_ring_size == 7),
        "in three rings": np.bincount(centres, angle_ring_size > 0) == 3,
    }
    for length in range(1, _LONGEST_RUN + 1):
        heavy_traits[f"in a run of {length} CH"] = np.minimum(outline.run, _LONGEST_RUN) == length
    for junctions in range(1, _COVE + 1):
        heavy_traits[f"beside {junctions} junctions or more"] = outline.crowding >= junctions
    atom_traits = np.zeros((len(positions), N_ATOM_TRAITS), np.float32)
    # The first trait marks a hydrogen, which has no other.
    atom_traits[n_heavy:, 0] = 1
    atom_traits[:n_heavy, 1:] = np.column_stack(list(heavy_traits.values()))
    to_hydrogen = angles[:, 2] >= n_heavy
    angle_kinds = [
        *(angle_ring_size == size for size in (5, 6, 7)),
        to_hydrogen,
        (angle_ring_size == 0) & ~to_hydrogen,
    ]
    heavy_masses = np.where(is_nitrogen, _MASSES["nitrogen"], _MASSES["carbon"])
    return Framework(
        n_heavy=n_heavy,
        n_heavy_bonds=len(bonds) - len(carriers),
        positions=positions,
        masses=np.append(heavy_masses, np.full(len(carriers), _MASSES["hydrogen"])),
        distances=distances,
        bonds=bonds,
        angles=angles,
        angle_arms=angle_arms,
        angle_ring_size=angle_ring_size,
        is_edge_nitrogen=is_nitrogen & ~is_inner,
        is_inner_nitrogen=is_nitrogen & is_inner,
        atom_traits=atom_traits,
        bond_traits=np.eye(N_BOND_TRAITS, dtype=np.float32)[
            rings_through[: len(bonds)].clip(max=2)
        ],
        angle_traits=np.column_stack(angle_kinds).astype(np.float32),
    )
