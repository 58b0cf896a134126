"""ECFP counts (Rogers and Hahn, J. Chem. Inf. Model. 50, 742, 2010) for batches of skeletons.

Identifiers and counts equal those of RDKit's Morgan generator on the single-bond skeleton.
"""

from typing import Any, NamedTuple

import numpy as np

from screen.structures.skeletons import (
    DEGREE,
    ELEMENT,
    HYDROGENS,
    Skeletons,
    ring_degree,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, step, table_size

RADIUS = 11
_SINGLE_BOND = 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Counts(NamedTuple):
    """Sparse rows: molecule `i` has the `features` and `counts` in `starts[i]:starts[i + 1]`."""

    starts: Array
    features: Array
    counts: Array


def ecfp_counts(skeletons: Skeletons, radius: int = RADIUS) -> Counts:
    """Count each molecule's circular fragments. The features are uint32 identifiers."""
    size = skeletons.max_size
    n_layers = radius + 1
    starts = np.zeros(len(skeletons) + 1, np.int64)
    features = np.empty(len(skeletons.atoms) * n_layers, np.uint32)
    counts = np.empty(len(features), np.float32)
    _ecfp_counts(
        skeletons.starts,
        skeletons.atoms,
        n_layers,
        np.empty(n_layers * size, np.uint32),
        np.empty(n_layers * size, np.bool_),
        np.empty((-(-2 * size // 64), n_layers * size), np.uint64),
        np.empty(table_size(n_layers * size), np.int16),
        starts,
        features,
        counts,
    )
    return Counts(starts, features[: starts[-1]], counts[: starts[-1]])


@kernel
def _ecfp_counts(
    atom_starts: Array,
    graphs: Array,
    n_layers: int,
    identifiers: Array,
    live: Array,
    bond_sets: Array,
    table: Array,
    starts: Array,
    features: Array,
    counts: Array,
) -> None:
    """An environment is numbered `layer * n_atoms + atom`. Its bonds are a bit set in words."""
    for molecule in range(len(starts) - 1):
        atoms = graphs[atom_starts[molecule] : atom_starts[molecule + 1]]
        n_atoms = len(atoms)
        words = bond_sets[: _start_environments(atoms, identifiers, live, bond_sets)]
        _clear(table)
        layer = 1
        while layer < n_layers and _any(live[(layer - 1) * n_atoms : layer * n_atoms]):
            _grow_identifiers(atoms, layer, identifiers, live)
            _grow_bond_sets(atoms, layer, live, words)
            _drop_repeats(layer * n_atoms, n_atoms, identifiers, live, words, table)
            layer += 1
        _clear(table)
        first = starts[molecule]
        starts[molecule + 1] = first + _tally(
            identifiers[: layer * n_atoms], live, table, features[first:], counts[first:]
        )


@step
def _combine(seed: Any, value: Any) -> Any:
    """Boost's 32-bit hash_combine, which RDKit uses."""
    old = np.uint32(seed)
    spread = (
        np.uint32(value) + np.uint32(0x9E3779B9) + (old << np.uint32(6)) + (old >> np.uint32(2))
    )
    return np.uint32(old ^ spread)


@step
def _any(flags: Array) -> bool:
    found = False
    for flag in flags:
        found |= flag
    return found


@step
def _clear(table: Array) -> None:
    for slot in range(len(table)):
        table[slot] = -1


@step
def _start_environments(atoms: Array, identifiers: Array, live: Array, bond_sets: Array) -> int:
    """Hash the atoms, give each its own bonds, and return the words that a bond set takes."""
    for word in range(len(bond_sets)):
        for atom in range(len(atoms)):
            bond_sets[word, atom] = 0
    n_bonds = 0
    for atom in range(len(atoms)):
        hydrogens = atoms[atom, HYDROGENS]
        seed = _combine(_combine(0, atoms[atom, ELEMENT]), atoms[atom, DEGREE] + hydrogens)
        # Formal charge and isotope shift are zero in a skeleton.
        seed = _combine(_combine(_combine(seed, hydrogens), 0), 0)
        identifiers[atom] = _combine(seed, 1) if ring_degree(atoms, atom) else seed
        live[atom] = True
        for slot in range(atoms[atom, DEGREE]):
            if atoms[atom, slot] > atom:
                bit = np.uint64(1) << np.uint64(n_bonds % 64)
                bond_sets[n_bonds // 64, atom] |= bit
                bond_sets[n_bonds // 64, atoms[atom, slot]] |= bit
                n_bonds += 1
    return (n_bonds + 63) // 64


@step
def _grow_identifiers(atoms: Array, layer: int, identifiers: Array, live: Array) -> None:
    n_atoms = np.uint64(len(atoms))
    before = np.uint64(layer - 1) * n_atoms
    bond_seed = _combine(0, _SINGLE_BOND)
    absent = np.uint32(0xFFFFFFFF)
    for atom in range(n_atoms):
        degree = atoms[atom, DEGREE]
        a = identifiers[before + atoms[atom, 0]]
        b = identifiers[before + atoms[atom, 1]] if degree > 1 else absent
        c = identifiers[before + atoms[atom, 2]] if degree > 2 else absent
        d = identifiers[before + atoms[atom, 3]] if degree > 3 else absent
        # A sorting network has no branch to mispredict.
        a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
        a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
        b, c = min(b, c), max(b, c)
        seed = _combine(_combine(layer - 1, identifiers[before + atom]), _combine(bond_seed, a))
        seed = _combine(seed, _combine(bond_seed, b)) if degree > 1 else seed
        seed = _combine(seed, _combine(bond_seed, c)) if degree > 2 else seed
        seed = _combine(seed, _combine(bond_seed, d)) if degree > 3 else seed
        grows = live[before + atom] & (degree > 0)
        live[before + n_atoms + atom] = grows
        # RDKit's neighbours see zero where an environment has stopped growing.
        identifiers[before + n_atoms + atom] = seed if grows else np.uint32(0)


@step
def _grow_bond_sets(atoms: Array, layer: int, live: Array, words: Array) -> None:
    n_atoms = np.uint64(len(atoms))
    before = np.uint64(layer - 1) * n_atoms
    for word in range(len(words)):
        for atom in range(n_atoms):
            own = grown = words[word, before + atom]
            for slot in range(4):
                bonds = words[word, before + atoms[atom, slot]]
                grown |= bonds if slot < atoms[atom, DEGREE] else np.uint64(0)
            grows = live[before + atom] & (layer > 1)
            words[word, before + n_atoms + atom] = grown if grows else own


@step
def _drop_repeats(
    first: int, n_atoms: int, identifiers: Array, live: Array, words: Array, table: Array
) -> None:
    """Of environments with the same bonds, keep the earliest layer's lowest identifier."""
    mask = np.uint64(len(table) - 1)
    for own in range(np.uint64(first), np.uint64(first + n_atoms)):
        if not live[own]:
            continue
        digest = np.uint64(0)
        for word in range(len(words)):
            digest = (digest ^ words[word, own]) * _GOLDEN
            digest ^= digest >> np.uint64(32)
        slot = slot_of(digest, mask)
        while table[slot] >= 0:
            same = True
            for word in range(len(words)):
                same &= words[word, own] == words[word, table[slot]]
            if same:
                break
            slot = (slot + np.uint64(1)) & mask
        rival = table[slot]
        if rival < 0:
            table[slot] = own
        elif rival >= first and identifiers[own] < identifiers[rival]:
            live[rival] = False
            table[slot] = own
        else:
            live[own] = False


@step
def slot_of(identifier: Any, mask: Any) -> Any:
    """Where the search for an identifier starts in a hash table."""
    return (np.uint64(identifier) * _GOLDEN >> np.uint64(40)) & mask


@step
def _tally(identifiers: Array, live: Array, table: Array, features: Array, counts: Array) -> int:
    mask = np.uint64(len(table) - 1)
    n_features = 0
    for environment in range(len(identifiers)):
        if not live[environment]:
            continue
        identifier = identifiers[environment]
        slot = slot_of(identifier, mask)
        while table[slot] >= 0 and features[table[slot]] != identifier:
            slot = (slot + np.uint64(1)) & mask
        if table[slot] < 0:
            table[slot] = n_features
            features[n_features] = identifier
            counts[n_features] = 1
            n_features += 1
        else:
            counts[table[slot]] += 1
    return n_features
