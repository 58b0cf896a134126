"""Kekulé SMILES of skeletons of C, H, N and O, with radicals in brackets."""

import numpy as np

from screen.structures.bonding import VALENCE, Bonding
from screen.structures.skeletons import (
    CARBON,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    MAX_DEGREE,
    NITROGEN,
    OXYGEN,
    Skeletons,
    parent_of,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

_SYMBOL = np.full(256, ord("*"), np.uint8)
_SYMBOL[[CARBON, NITROGEN, OXYGEN]] = list(b"CNO")
# A bracket atom with its bond and branch, and three ring closures such as "=%(100)".
_MAX_CHARACTERS_PER_ATOM = 8 + 3 * 7
# Columns of the working array, after the ring-closure label of each of the atom's bonds.
_PARENT = MAX_DEGREE
_LAST_CHILD = MAX_DEGREE + 1


def write_smiles(skeletons: Skeletons, bonding: Bonding) -> Array:
    """One canonical SMILES for each connected skeleton, as a bytes array."""
    size = skeletons.max_size
    text = np.empty(len(skeletons.atoms) * _MAX_CHARACTERS_PER_ATOM, np.uint8)
    ends = np.zeros(len(skeletons) + 1, np.int64)
    work = np.empty((size, MAX_DEGREE + 2), np.int64)
    _write_all(
        skeletons.starts, skeletons.atoms, *bonding, work, np.zeros(2 * size, bool), text, ends
    )
    lengths = np.diff(ends)
    width = int(lengths.max(initial=1))
    padded = np.zeros((len(skeletons), width), np.uint8)
    padded[np.arange(width) < lengths[:, None]] = text[: ends[-1]]
    return padded.view(f"S{width}")[:, 0]


@kernel
def _write_all(
    starts: Array,
    graphs: Array,
    partners: Array,
    radicals: Array,
    work: Array,
    label_open: Array,
    text: Array,
    ends: Array,
) -> None:
    at = 0
    for molecule in range(len(starts) - 1):
        first = starts[molecule]
        atoms = graphs[first : starts[molecule + 1]]
        for atom in range(len(atoms)):
            parent = work[atom, _PARENT] = parent_of(atoms, atom)
            work[atom, _LAST_CHILD] = -1
            if parent >= 0:
                work[parent, _LAST_CHILD] = atom
        for atom in range(len(atoms)):
            parent = work[atom, _PARENT]
            # The atoms are in depth-first order, so a step back always ends exactly one branch.
            if parent != atom - 1:
                at = _put(text, at, ord(")"))
            if parent >= 0:
                if work[parent, _LAST_CHILD] != atom:
                    at = _put(text, at, ord("("))
                at = _put_bond(text, at, partners, first + atom, parent)
            at = _put_atom(text, at, atoms, atom, radicals[first + atom])
            at = _put_ring_closures(text, at, atoms, atom, partners, first, work, label_open)
        ends[molecule + 1] = at


@step
def _put(text: Array, at: int, character: int) -> int:
    text[at] = character
    return at + 1


@step
def _put_bond(text: Array, at: int, partners: Array, row: int, other: int) -> int:
    extra = (partners[0, row] == other) + (partners[1, row] == other)
    text[at] = ord("#") if extra == 2 else ord("=")
    return at + (extra > 0)


@step
def _put_atom(text: Array, at: int, atoms: Array, atom: int, n_radicals: int) -> int:
    symbol = _SYMBOL[atoms[atom, ELEMENT]]
    hydrogens = atoms[atom, HYDROGENS]
    if n_radicals == 0 and atoms[atom, DEGREE] + hydrogens <= VALENCE[atoms[atom, ELEMENT]]:
        return _put(text, at, symbol)
    at = _put(text, _put(text, at, ord("[")), symbol)
    if hydrogens > 0:
        at = _put(text, at, ord("H"))
    if hydrogens > 1:
        at = _put(text, at, ord("0") + hydrogens)
    if n_radicals == 0:
        # A pyrylium or ammonium centre: RDKit allows the extra bond only with its charge.
        at = _put(text, at, ord("+"))
    return _put(text, at, ord("]"))


@step
def _put_ring_closures(
    text: Array,
    at: int,
    atoms: Array,
    atom: int,
    partners: Array,
    first: int,
    work: Array,
    label_open: Array,
) -> int:
    # Openings come first, so that no label closes and opens again on one atom.
    for slot in range(atoms[atom, DEGREE] - 1, -1, -1):
        other = atoms[atom, slot]
        if other == work[atom, _PARENT] or work[other, _PARENT] == atom:
            continue
        label = 1
        if other > atom:
            while label_open[label]:
                label += 1
            work[atom, slot] = label
            at = _put_bond(text, at, partners, first + atom, other)
        else:
            for back in range(atoms[other, DEGREE]):
                if atoms[other, back] == atom:
                    label = work[other, back]
        label_open[label] = other > atom
        at = _put_label(text, at, label)
    return at


@step
def _put_label(text: Array, at: int, label: int) -> int:
    if label > 9:
        at = _put(text, at, ord("%"))
    if label > 99:
        at = _put(text, _put(text, at, ord("(")), ord("0") + label // 100)
    if label > 9:
        at = _put(text, at, ord("0") + label // 10 % 10)
    at = _put(text, at, ord("0") + label % 10)
    return _put(text, at, ord(")")) if label > 99 else at
