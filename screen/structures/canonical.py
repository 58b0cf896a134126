"""Canonical atom order and `structure_key`. docs/format.md states the algorithm.

Stored databases depend on every constant here: a change needs a new KEY_VERSION.
"""

import numpy as np

from screen.structures.skeletons import (
    DEGREE,
    ELEMENT,
    HYDROGENS,
    RING_SYSTEM,
    Skeletons,
    parent_of,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, mix, step, table_size

_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def canonicalise(starts: Array, atoms: Array) -> Skeletons:
    """Renumber raw graphs, so that one skeleton has the same arrays however it was written."""
    skeletons = Skeletons(starts, np.zeros_like(atoms))
    colours, trial, best, scratch = np.empty((4, skeletons.max_size), np.uint64)
    table = np.zeros(table_size(skeletons.max_size), np.uint64)
    numbers = np.empty((3, skeletons.max_size), np.int64)
    _canonicalise(starts, atoms, skeletons.atoms, colours, trial, best, scratch, table, *numbers)
    return skeletons


def key_words(skeletons: Skeletons) -> Array:
    """Each molecule's 128-bit key, as two uint64."""
    words = np.zeros((len(skeletons), 2), np.uint64)
    _hash_graphs(skeletons.starts, skeletons.atoms, words)
    return words


def structure_keys(skeletons: Skeletons) -> Array:
    """Each molecule's key, as 32 hexadecimal digits in a bytes array."""
    octets = key_words(skeletons).astype(">u8").view(np.uint8)
    digits = _HEX_DIGITS[np.stack([octets >> 4, octets & 15], axis=-1)]
    return digits.reshape(-1, 32).view("S32")[:, 0]


@kernel
def _canonicalise(
    starts: Array,
    graphs: Array,
    out: Array,
    colours: Array,
    trial: Array,
    best: Array,
    scratch: Array,
    table: Array,
    number_of: Array,
    order: Array,
    stack: Array,
) -> None:
    for molecule in range(len(starts) - 1):
        atoms = graphs[starts[molecule] : starts[molecule + 1]]
        n_classes = colour_atoms(atoms, colours, scratch, table)
        while n_classes < len(atoms):
            n_classes = _break_tie(atoms, colours, trial, best, scratch, table)
        _walk_depth_first(atoms, colours, number_of, order, stack)
        renumbered = out[starts[molecule] : starts[molecule + 1]]
        _renumber(atoms, number_of, order, renumbered)
        _label_ring_systems(renumbered, stack)


@step
def atom_word(atoms: Array, atom: int) -> int:
    return atoms[atom, ELEMENT] + 256 * atoms[atom, HYDROGENS] + 4096 * atoms[atom, DEGREE]


@step
def colour_atoms(atoms: Array, colours: Array, scratch: Array, table: Array) -> int:
    """Give symmetric atoms one colour, and most others their own. Return the number of colours."""
    for atom in range(len(atoms)):
        colours[atom] = mix(atom_word(atoms, atom))
    return _refine(atoms, colours, scratch, table)


@step
def _refine(atoms: Array, colours: Array, scratch: Array, table: Array) -> int:
    """Mix neighbours' colours in until that splits no class, and return the number of classes."""
    n_classes = 0
    while True:
        # Counting costs more than mixing, so it follows every second round.
        _mix_neighbours(atoms, colours, scratch)
        _mix_neighbours(atoms, scratch, colours)
        previous = n_classes
        n_classes = _count_classes(colours, len(atoms), table)
        if n_classes == len(atoms) or n_classes <= previous:
            return n_classes


@step
def _mix_neighbours(atoms: Array, colours: Array, mixed: Array) -> None:
    for atom in range(len(atoms)):
        total = colours[atom] * np.uint64(0xD1342543DE82EF95)
        for slot in range(4):
            total += colours[atoms[atom, slot]] * np.uint64(slot < atoms[atom, DEGREE])
        mixed[atom] = mix(total)


@step
def _count_classes(colours: Array, n_atoms: int, table: Array) -> int:
    mask = np.uint64(len(table) - 1)
    for position in range(len(table)):
        table[position] = 0
    n_classes = 0
    for atom in range(n_atoms):
        slot = colours[atom] & mask
        while table[slot] != 0 and table[slot] != colours[atom]:
            slot = (slot + np.uint64(1)) & mask
        n_classes += table[slot] == 0
        table[slot] = colours[atom]
    return n_classes


@step
def _break_tie(
    atoms: Array, colours: Array, trial: Array, best: Array, scratch: Array, table: Array
) -> int:
    """Single out one atom of the lowest shared colour.

    Equal colours need not mean symmetric atoms, so each is tried, and the lowest score wins.
    """
    n_atoms = len(atoms)
    shared = best_score = np.uint64(0xFFFFFFFFFFFFFFFF)
    for atom in range(n_atoms):
        if colours[atom] < shared:
            for other in range(atom):
                if colours[other] == colours[atom]:
                    shared = colours[atom]
    best_classes = 0
    for chosen in range(n_atoms):
        if colours[chosen] != shared:
            continue
        _copy(colours, trial, n_atoms)
        trial[chosen] = mix(shared)
        n_classes = _refine(atoms, trial, scratch, table)
        score = np.uint64(0)
        for atom in range(n_atoms):
            score += trial[atom]
        if score <= best_score:
            best_score = score
            best_classes = n_classes
            _copy(trial, best, n_atoms)
    _copy(best, colours, n_atoms)
    return best_classes


@step
def _copy(source: Array, target: Array, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@step
def _walk_depth_first(
    atoms: Array, colours: Array, number_of: Array, order: Array, stack: Array
) -> None:
    """Number the atoms, always going on to the unnumbered neighbour of lowest colour."""
    for atom in range(len(atoms)):
        number_of[atom] = -1
    depth = n_numbered = 0
    while n_numbered < len(atoms):
        chosen = -1
        for choice in range(atoms[stack[depth - 1], DEGREE] if depth else len(atoms)):
            atom = np.int64(atoms[stack[depth - 1], choice]) if depth else choice  # type: ignore[assignment]
            if number_of[atom] < 0 and (chosen < 0 or colours[atom] < colours[chosen]):
                chosen = atom
        if chosen < 0:
            depth -= 1
            continue
        number_of[chosen] = n_numbered
        order[n_numbered] = chosen
        stack[depth] = chosen
        n_numbered += 1
        depth += 1


@step
def _renumber(atoms: Array, number_of: Array, order: Array, out: Array) -> None:
    for new in range(len(atoms)):
        old = order[new]
        out[new, ELEMENT] = atoms[old, ELEMENT]
        out[new, HYDROGENS] = atoms[old, HYDROGENS]
        # Each atom appends itself to its neighbours' lists, which leaves those ascending.
        for slot in range(atoms[old, DEGREE]):
            neighbour = number_of[atoms[old, slot]]
            out[neighbour, out[neighbour, DEGREE]] = new
            out[neighbour, DEGREE] += 1


@step
def _label_ring_systems(atoms: Array, earliest: Array) -> None:
    """A bond to a parent is in a ring if the subtree below it bonds to the parent or above."""
    for atom in range(len(atoms) - 1, -1, -1):
        parent = parent_of(atoms, atom)
        earliest[atom] = atom
        for slot in range(atoms[atom, DEGREE]):
            neighbour = atoms[atom, slot]
            if neighbour != parent:
                reach = earliest[neighbour] if neighbour > atom else neighbour
                earliest[atom] = min(earliest[atom], reach)
        atoms[atom, RING_SYSTEM] = parent if earliest[atom] <= parent else atom
    for atom in range(len(atoms)):
        atoms[atom, RING_SYSTEM] = atoms[atoms[atom, RING_SYSTEM], RING_SYSTEM]


@kernel
def _hash_graphs(starts: Array, atoms: Array, words: Array) -> None:
    for molecule in range(len(starts) - 1):
        first = np.uint64(1)
        second = np.uint64(2)
        for atom in range(starts[molecule], starts[molecule + 1]):
            word = np.uint64(atom_word(atoms, atom))
            for slot in range(4):
                word |= np.uint64(atoms[atom, slot]) << np.uint64(16 + 12 * slot)
            first = mix(first ^ word)
            second = mix(second + word)
        words[molecule, 0] = first
        words[molecule, 1] = second
