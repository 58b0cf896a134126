"""Counts of atoms, rings, edge hydrogens, bays, coves and fjords."""

from typing import NamedTuple

import numpy as np

from screen.structures.bonding import Bonding, find_bonding, free_valence
from screen.structures.groups import ATOM_GROUP_BIT, GROUP_BIT
from screen.structures.skeletons import (
    CARBON,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    MAX_DEGREE,
    NITROGEN,
    OXYGEN,
    RING_SYSTEM,
    Skeletons,
    parent_of,
    ring_degree,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

# The kernels fill an array of counts. Each constant below is a column of it, named here.
_COLUMNS: list[str] = []


def _column(name: str) -> int:
    _COLUMNS.append(name)
    return len(_COLUMNS) - 1


_N_HYDROGEN = _column("n_hydrogen")
_N_RINGS = _column("n_rings")
_N_INNER = _column("n_inner_atoms")
_N_SATURATED = _column("n_saturated")
_N_FRAGMENTS = _column("n_fragments")
_N_MISSING = _column("n_missing_hydrogens")
_N_CORE_RINGS = _column("n_core_rings")
_N_RADICALS = _column("n_radicals")
_GROUPS = _column("groups")
_N_CARBON = _column("n_carbon")
_N_NITROGEN = _column("n_nitrogen")
_N_OXYGEN = _column("n_oxygen")
_N_BAYS = _column("n_bays")
_N_COVES = _column("n_coves")
_N_FJORDS = _column("n_fjords")
# For runs of one to five aromatic CH.
_N_IN_RUN = np.array([_column(f"n_{run}") for run in ("solo", "duo", "trio", "quartet", "quintet")])
_MAX_RING = 7
_RING_GROUP_BIT = np.array(
    [GROUP_BIT["three- or four-membered ring"]] * 5
    + [GROUP_BIT["five-membered ring"], 0, GROUP_BIT["seven-membered ring"]]
)
_LARGE_RING_BIT = GROUP_BIT["ring of eight or more atoms"]
_BOWL_BIT = GROUP_BIT["bowl or saddle"]
_CAGE_BIT = GROUP_BIT["closed cage"]
_BRIDGE_BIT = GROUP_BIT["bridged rings"]
_LINK_BIT = GROUP_BIT["bond between ring systems"]
_BRANCHED_BIT = GROUP_BIT["branched saturated ring carbon"]
_SATURATED_ROW_BIT = GROUP_BIT["row of saturated ring carbons"]
_UNUSUAL_CHAIN_BIT = GROUP_BIT["unusual side chain"]
# Each corner that an odd ring has at an inner atom strains the sheet. Benzo[ghi]fluoranthene
# has three and is flat. Corannulene has five, and sumanene six.
_MAX_FLAT_CORNERS = 4
# Columns of the working array, after the number of rings through each of the atom's bonds.
# The first atom of a ring system keeps the system's two entries.
_RING_DEGREE, _ON_PATH, _SYSTEM_RINGS, _SYSTEM_IS_AROMATIC, _RUN, _CROWDING = range(
    MAX_DEGREE, MAX_DEGREE + 6
)


class Outline(NamedTuple):
    """The rings of a batch of molecules, and three numbers for each atom.

    `rings` has a row for each atom, and a molecule's rings take the first of its rows. Each is
    the ring's atoms in order, numbered within the molecule, with their count in the last column.
    `run` is how many aromatic CH are in a row with the atom. `crowding` is the most ring
    junctions in a row beside it on the rim: 2 in a bay, 3 in a cove, 4 or more in a fjord.
    """

    rings: Array
    ring_degree: Array
    run: Array
    crowding: Array


def count_topology(skeletons: Skeletons, bonding: Bonding) -> dict[str, Array]:
    """Integer columns, one entry a molecule. docs/format.md defines those that are stored.

    Of the others, `n_saturated` counts ring atoms with four bonds, `n_core_rings` is the most
    rings in a fused system that has an unsaturated one, `n_radicals` the neutral's unpaired
    electrons, and `groups` a mask of GROUP_BIT.
    """
    counts = _analyse(skeletons, bonding, keep_each=False)[0]
    return dict(zip(_COLUMNS, counts.T, strict=True))


def trace_outline(skeletons: Skeletons) -> Outline:
    _, work, rings = _analyse(skeletons, find_bonding(skeletons), keep_each=True)
    by_atom = (work[:, column] for column in (_RING_DEGREE, _RUN, _CROWDING))
    return Outline(*(values.astype(np.int64) for values in (rings, *by_atom)))


def _analyse(skeletons: Skeletons, bonding: Bonding, keep_each: bool) -> tuple[Array, Array, Array]:
    """Return all counts, the working array and the rings.

    Without `keep_each`, every molecule works in the same few rows, which is faster.
    """
    counts = np.zeros((len(skeletons), len(_COLUMNS)), np.int32)
    n_rows = len(skeletons.atoms) if keep_each else skeletons.max_size
    work = np.empty((n_rows, _CROWDING + 1), np.uint16)
    rings = np.zeros((n_rows, _MAX_RING + 1), np.uint16)
    path, next_slot = np.empty((2, _MAX_RING), np.uint16)
    _count_all(
        skeletons.starts, skeletons.atoms, *bonding, keep_each, work, path, next_slot, rings, counts
    )
    return counts, work, rings


@kernel
def _count_all(
    starts: Array,
    graphs: Array,
    partners: Array,
    radicals: Array,
    keep_each: bool,
    all_work: Array,
    path: Array,
    next_slot: Array,
    all_rings: Array,
    all_counts: Array,
) -> None:
    for molecule in range(len(all_counts)):
        first = starts[molecule]
        end = starts[molecule + 1]
        atoms = graphs[first:end]
        counts = all_counts[molecule]
        first_row = first * keep_each
        work = all_work[first_row : first_row + len(atoms)]
        rings = all_rings[first_row : first_row + len(atoms)]
        _count_atoms(atoms, partners[1, first:end], radicals[first:end], work, counts)
        n_found = _find_rings(atoms, work, path, next_slot, rings, counts)
        if _n_strained_corners(work, rings[:n_found]) > _MAX_FLAT_CORNERS:
            counts[_GROUPS] |= _BOWL_BIT
        if n_found < counts[_N_RINGS]:
            counts[_GROUPS] |= _LARGE_RING_BIT
        # A fullerene, like triptycene, has one ring more than it has independent ones.
        if n_found > counts[_N_RINGS]:
            counts[_GROUPS] |= _CAGE_BIT if counts[_GROUPS] & _BOWL_BIT else _BRIDGE_BIT
        _count_edge_hydrogens(atoms, work, counts)
        _count_concave_edges(atoms, work, counts)


@step
def _count_atoms(
    atoms: Array, in_plane_partner: Array, radicals: Array, work: Array, counts: Array
) -> None:
    n_bond_ends = 0
    for atom in range(len(atoms)):
        element = atoms[atom, ELEMENT]
        degree = atoms[atom, DEGREE]
        for column in range(work.shape[1]):
            work[atom, column] = 0
        work[atom, _RING_DEGREE] = ring_degree(atoms, atom)
        in_ring = min(work[atom, _RING_DEGREE], 1)
        counts[_N_CARBON] += element == CARBON
        counts[_N_NITROGEN] += element == NITROGEN
        counts[_N_OXYGEN] += element == OXYGEN
        counts[_N_HYDROGEN] += atoms[atom, HYDROGENS]
        counts[_N_RADICALS] += radicals[atom]
        if in_ring and _is_saturated(atoms, atom):
            counts[_N_SATURATED] += 1
            counts[_GROUPS] |= _BRANCHED_BIT * (degree > 2)
            for other in atoms[atom, :degree]:
                counts[_GROUPS] |= _SATURATED_ROW_BIT * _is_saturated(atoms, other)
        if not in_ring and not _is_in_simple_substituent(atoms, atom):
            counts[_GROUPS] |= _UNUSUAL_CHAIN_BIT
        counts[_N_FRAGMENTS] += parent_of(atoms, atom) < 0
        # A side chain's triple bond is complete; one in a ring (an aryne) has lost hydrogens.
        if in_ring or in_plane_partner[atom] < 0:
            counts[_N_MISSING] += max(0, free_valence(atoms, atom) - 1)
        kind = min(element, OXYGEN + 1)
        counts[_GROUPS] |= ATOM_GROUP_BIT[kind, degree, atoms[atom, HYDROGENS], in_ring]
        if in_ring and work[atom, _RING_DEGREE] < degree:
            for other in atoms[atom, :degree]:
                if atoms[other, RING_SYSTEM] != atoms[atom, RING_SYSTEM] and ring_degree(
                    atoms, other
                ):
                    counts[_GROUPS] |= _LINK_BIT
        n_bond_ends += degree
    counts[_N_RINGS] = n_bond_ends // 2 - len(atoms) + counts[_N_FRAGMENTS]


@step
def _is_saturated(atoms: Array, atom: int) -> bool:
    return atoms[atom, DEGREE] + atoms[atom, HYDROGENS] > 3


@step
def _is_in_simple_substituent(atoms: Array, atom: int) -> bool:
    """For an atom outside rings: CH₃, NH₂, OH, C≡N or C≡CH, on a ring's carbon."""
    degree = atoms[atom, DEGREE]
    inner = atoms[atom, 0]
    if degree == 2:
        outer = atoms[atom, 1]
        if atoms[inner, DEGREE] == 1:
            inner, outer = outer, inner
        is_triple = free_valence(atoms, atom) == 2 and free_valence(atoms, outer) == 2
        return is_triple and atoms[outer, DEGREE] == 1 and _is_ring_carbon(atoms, inner)
    if degree != 1:
        return False
    if not ring_degree(atoms, inner):
        # The chain's next atom answers for this one.
        return atoms[inner, DEGREE] > 1
    return free_valence(atoms, atom) == 0 and _is_ring_carbon(atoms, inner)


@step
def _is_ring_carbon(atoms: Array, atom: int) -> bool:
    return atoms[atom, ELEMENT] == CARBON and ring_degree(atoms, atom) > 0


@step
def _n_strained_corners(work: Array, rings: Array) -> int:
    """How often a ring that is no hexagon has an atom all of whose bonds are in two rings."""
    n_corners = 0
    for ring in range(len(rings)):
        size = rings[ring, _MAX_RING]
        if size != 6:
            for atom in rings[ring, :size]:
                n_corners += min(work[atom, 0], work[atom, 1], work[atom, 2]) >= 2
    return n_corners


@step
def _find_rings(
    atoms: Array, work: Array, path: Array, next_slot: Array, rings: Array, counts: Array
) -> int:
    """Walk every ring of up to seven atoms once, from its highest atom, and return their number."""
    n_found = 0
    for top in range(len(atoms)):
        # The highest atom of a ring has two lower neighbours. The walk ends on the lower of them.
        for first_slot in range(1, atoms[top, DEGREE]):
            second = atoms[top, first_slot]
            if second > top:
                break
            path[0] = top
            next_slot[0] = first_slot + 1
            path[1] = second
            next_slot[1] = 0
            work[second, _ON_PATH] = 1
            depth = 1
            while depth > 0:
                atom = path[depth]
                if next_slot[depth] == atoms[atom, DEGREE]:
                    work[atom, _ON_PATH] = 0
                    depth -= 1
                    continue
                onward = atoms[atom, next_slot[depth]]
                next_slot[depth] += 1
                if onward == top and atom < second:
                    _record_ring(atoms, path, next_slot, depth + 1, work, counts)
                    row = min(n_found, len(rings) - 1)
                    for position in range(_MAX_RING):
                        rings[row, position] = path[position]
                    rings[row, _MAX_RING] = depth + 1
                    n_found += 1
                elif onward < top and depth < _MAX_RING - 1 and not work[onward, _ON_PATH]:
                    depth += 1
                    path[depth] = onward
                    next_slot[depth] = 0
                    work[onward, _ON_PATH] = 1
    return n_found


@step
def _record_ring(
    atoms: Array, path: Array, next_slot: Array, size: int, work: Array, counts: Array
) -> None:
    unsaturated = size >= 5
    previous = path[size - 1]
    for position in range(size):
        atom = path[position]
        work[atom, next_slot[position] - 1] += 1
        for slot in range(atoms[atom, DEGREE]):
            work[atom, slot] += atoms[atom, slot] == previous
        unsaturated &= not _is_saturated(atoms, atom)
        previous = atom
    system = atoms[previous, RING_SYSTEM]
    work[system, _SYSTEM_RINGS] += 1
    work[system, _SYSTEM_IS_AROMATIC] |= unsaturated
    if work[system, _SYSTEM_IS_AROMATIC]:
        counts[_N_CORE_RINGS] = max(counts[_N_CORE_RINGS], work[system, _SYSTEM_RINGS])
    counts[_GROUPS] |= _RING_GROUP_BIT[size]


@step
def _is_aromatic_ch(atoms: Array, work: Array, atom: int) -> bool:
    return (
        (atoms[atom, HYDROGENS] == 1)
        & (atoms[atom, ELEMENT] == CARBON)
        & (atoms[atom, DEGREE] == 2)
        & (work[atom, _RING_DEGREE] == 2)
    )


@step
def _count_edge_hydrogens(atoms: Array, work: Array, counts: Array) -> None:
    """As in PAHdb, a count is of hydrogens, not of groups: coronene has 12 duo hydrogens."""
    for atom in range(len(atoms)):
        if not _is_aromatic_ch(atoms, work, atom):
            continue
        run = 1
        for side in range(2):
            previous = np.uint16(atom)
            onward = atoms[atom, side]
            while run <= 5 and _is_aromatic_ch(atoms, work, onward):
                run += 1
                previous, onward = onward, atoms[onward, 0] ^ atoms[onward, 1] ^ previous
        work[atom, _RUN] = run
        if run <= 5:
            counts[_N_IN_RUN[run - 1]] += 1


@step
def _count_concave_edges(atoms: Array, work: Array, counts: Array) -> None:
    """Along the rim, two ring junctions in a row make a bay, three a cove, more a fjord."""
    for start in range(len(atoms)):
        n_inner_bonds = 0
        for slot in range(atoms[start, DEGREE]):
            n_inner_bonds += work[start, slot] >= 2
            if work[start, _RING_DEGREE] != 2 or work[start, slot] != 1:
                continue
            previous = np.uint16(start)
            atom = atoms[start, slot]
            n_junctions = 0
            while work[atom, _RING_DEGREE] > 2 and n_junctions < len(atoms):
                n_junctions += 1
                onward = atom
                for exit_slot in range(atoms[atom, DEGREE]):
                    if work[atom, exit_slot] == 1 and atoms[atom, exit_slot] != previous:
                        onward = atoms[atom, exit_slot]
                previous = atom
                atom = onward
            # The first and last junctions feel the crowding too.
            work[start, _CROWDING] = max(work[start, _CROWDING], n_junctions)
            if n_junctions:
                work[previous, _CROWDING] = n_junctions
            # Each stretch is walked from both ends, and counted from the lower one.
            if start < atom and work[atom, _RING_DEGREE] == 2:
                counts[_N_BAYS] += n_junctions == 2
                counts[_N_COVES] += n_junctions == 3
                counts[_N_FJORDS] += n_junctions >= 4
        counts[_N_INNER] += n_inner_bonds >= 3
