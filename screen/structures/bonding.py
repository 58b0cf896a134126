"""A Kekulé structure for each skeleton, from Edmonds' maximum matching."""

from typing import NamedTuple

import numpy as np

from screen.structures.skeletons import (
    CARBON,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    NITROGEN,
    OXYGEN,
    Skeletons,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

VALENCE = np.zeros(256, np.int64)
VALENCE[[CARBON, NITROGEN, OXYGEN]] = 4, 3, 2
# Rows of the search's working array.
_REACHED_FROM, _BASE, _QUEUE, _QUEUED, _MARK = range(5)
_NO_PART = -2


class Bonding(NamedTuple):
    """`partners[0]` is each atom's partner in a π bond, `partners[1]` in an in-plane one.

    Both are negative where there is none. `radicals` counts each atom's electrons left over.
    """

    partners: Array
    radicals: Array


def find_bonding(skeletons: Skeletons) -> Bonding:
    """Pair as many electrons as possible. The two systems do not mix, as in real radicals."""
    n_atoms = len(skeletons.atoms)
    bonding = Bonding(np.empty((2, n_atoms), np.int16), np.empty(n_atoms, np.uint8))
    work = np.empty((5, skeletons.max_size), np.int16)
    _find_bonding(skeletons.starts, skeletons.atoms, *bonding, work)
    return bonding


def unpaired_electrons(neutral: Array, charges: Array) -> Array:
    """Unpaired electrons of ions, given the neutral's.

    Each unit of charge, of either sign, empties or fills one singly occupied orbital. Past
    those, the ion takes the lowest spin that its electron count allows.
    """
    left = neutral.astype(np.int16) - np.abs(charges)
    return np.where(left >= 0, left, left % 2)


@step
def free_valence(atoms: Array, atom: int) -> int:
    """Valence electrons that no single bond uses."""
    used = np.int64(atoms[atom, DEGREE]) + np.int64(atoms[atom, HYDROGENS])
    return max(0, VALENCE[atoms[atom, ELEMENT]] - used)


@kernel
def _find_bonding(
    starts: Array, graphs: Array, partners: Array, radicals: Array, work: Array
) -> None:
    for molecule in range(len(starts) - 1):
        first = starts[molecule]
        end = starts[molecule + 1]
        atoms = graphs[first:end]
        for system in range(2):
            partner = partners[system, first:end]
            for atom in range(len(atoms)):
                partner[atom] = -1 if free_valence(atoms, atom) > system else _NO_PART
            _match(atoms, partner, work)
        for atom in range(first, end):
            n_paired = (partners[0, atom] >= 0) + (partners[1, atom] >= 0)
            radicals[atom] = free_valence(graphs, atom) - n_paired


@step
def _match(atoms: Array, partner: Array, work: Array) -> None:
    # Ends of side chains go first, so that a nitrile keeps its triple bond in a radical.
    for max_degree in (1, 4):
        for atom in range(len(atoms)):
            if partner[atom] == -1 and atoms[atom, DEGREE] <= max_degree:
                for slot in range(atoms[atom, DEGREE]):
                    if partner[atoms[atom, slot]] == -1:
                        partner[atom] = atoms[atom, slot]
                        partner[atoms[atom, slot]] = atom
                        break
    for root in range(len(atoms)):
        if partner[root] == -1:
            end = _find_augmenting_path(atoms, partner, root, work)
            while end >= 0:
                previous = work[_REACHED_FROM, end]
                onward = partner[previous]
                partner[end] = previous
                partner[previous] = end
                end = onward


@step
def _find_augmenting_path(atoms: Array, partner: Array, root: int, work: Array) -> int:
    """Search alternating paths from an unpaired atom. Return another one, or -1."""
    for atom in range(len(atoms)):
        work[_REACHED_FROM, atom] = -1
        work[_BASE, atom] = atom
        work[_QUEUED, atom] = 0
    work[_QUEUE, 0] = root
    work[_QUEUED, root] = 1
    head = 0
    tail = 1
    while head < tail:
        atom = work[_QUEUE, head]
        head += 1
        for slot in range(atoms[atom, DEGREE]):
            other = np.int16(atoms[atom, slot])
            if partner[other] == _NO_PART or partner[other] == atom:
                continue
            if work[_BASE, atom] == work[_BASE, other]:
                continue
            if work[_QUEUED, other]:
                tail = _contract_blossom(partner, atom, other, work, tail)  # type: ignore[arg-type]
            elif work[_REACHED_FROM, other] < 0:
                work[_REACHED_FROM, other] = atom
                if partner[other] < 0:
                    return other  # type: ignore[return-value]
                work[_QUEUE, tail] = partner[other]
                work[_QUEUED, partner[other]] = 1
                tail += 1
    return -1


@step
def _contract_blossom(partner: Array, first: int, second: int, work: Array, tail: int) -> int:
    """Treat the odd ring that this bond closes as one atom. Return the queue's new length."""
    base = _common_base(partner, first, second, work)
    for atom in range(len(partner)):
        work[_MARK, atom] = 0
    for atom, onward in ((first, second), (second, first)):
        while work[_BASE, atom] != base:
            work[_MARK, work[_BASE, atom]] = work[_MARK, work[_BASE, partner[atom]]] = 1
            work[_REACHED_FROM, atom] = onward
            onward = partner[atom]
            atom = work[_REACHED_FROM, onward]
    for atom in range(len(partner)):
        if work[_MARK, work[_BASE, atom]]:
            work[_BASE, atom] = base
            if not work[_QUEUED, atom]:
                work[_QUEUE, tail] = atom
                work[_QUEUED, atom] = 1
                tail += 1
    return tail


@step
def _common_base(partner: Array, first: int, second: int, work: Array) -> int:
    for atom in range(len(partner)):
        work[_MARK, atom] = 0
    base = work[_BASE, first]
    work[_MARK, base] = 1
    while partner[base] >= 0:
        base = work[_BASE, work[_REACHED_FROM, partner[base]]]
        work[_MARK, base] = 1
    base = work[_BASE, second]
    while not work[_MARK, base]:
        base = work[_BASE, work[_REACHED_FROM, partner[base]]]
    return base
