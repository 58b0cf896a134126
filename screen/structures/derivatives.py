"""Substituted, nitrogen-bearing and protonated forms of a parent molecule."""

from math import comb
from typing import NamedTuple

import numpy as np

from schemas.derivatives import CHANGE_NAMES
from screen.structures.canonical import canonicalise
from screen.structures.skeletons import (
    ATOM_WIDTH,
    CARBON,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    MAX_DEGREE,
    NITROGEN,
    OXYGEN,
    RING_SYSTEM,
    Skeletons,
    starts_of,
)
from screen.structures.symmetry import symmetries
from screen.support.arrays import Array


class Change(NamedTuple):
    """What happens to a ring atom. `chain` is the element and hydrogens of each added atom."""

    site: str
    chain: tuple[tuple[int, int], ...] = ()
    hydrogens: int = -1
    element: int | None = None
    charge: int = 0


CHANGES = {
    "cyano": Change("CH", ((CARBON, 0), (NITROGEN, 0))),
    "ethynyl": Change("CH", ((CARBON, 0), (CARBON, 1))),
    "methyl": Change("CH", ((CARBON, 3),)),
    "hydroxyl": Change("CH", ((OXYGEN, 1),)),
    "edge-nitrogen": Change("CH", element=NITROGEN),
    "inner-nitrogen": Change("junction", hydrogens=0, element=NITROGEN),
    "protonation": Change("CH or N", hydrogens=1, charge=1),
    "hydrogenation": Change("CH or N", hydrogens=1),
}
_IN_ORDER = [CHANGES[name] for name in CHANGE_NAMES]
_ADDS_HYDROGEN = np.array([change.hydrogens > 0 for change in _IN_ORDER])
_EDGE_NITROGEN = CHANGE_NAMES.index("edge-nitrogen")
_LONGEST_CHAIN = max(len(change.chain) for change in _IN_ORDER)


class Derivatives(NamedTuple):
    """`kinds` is molecules × changes, as ascending places in CHANGE_NAMES."""

    skeletons: Skeletons
    kinds: Array
    added_charges: Array


def options_of(parent: Skeletons, names: list[str]) -> tuple[Array, Array]:
    """The kind and the atom of each single change that can be made, in order of kind."""
    atoms = parent.atoms
    is_bond = np.arange(MAX_DEGREE) < atoms[:, DEGREE, None]
    is_ring_bond = atoms[atoms[:, :MAX_DEGREE], RING_SYSTEM] == atoms[:, RING_SYSTEM, None]
    n_ring_bonds = (is_bond & is_ring_bond).sum(axis=1)

    def has(element: int, degree: int, hydrogens: int) -> Array:
        is_like = (atoms[:, [ELEMENT, DEGREE, HYDROGENS]] == (element, degree, hydrogens)).all(1)
        return is_like & (n_ring_bonds == degree)

    sites = {"CH": has(CARBON, 2, 1), "junction": has(CARBON, 3, 0)}
    sites["CH or N"] = sites["CH"] | has(NITROGEN, 2, 0)
    is_possible: Array = np.array(
        [sites[CHANGES[name].site] & (name in names) for name in CHANGE_NAMES]
    )
    kinds, places = is_possible.nonzero()
    return kinds, places


def derive(parent: Skeletons, names: list[str], n_changes: int, numbers: Array) -> Derivatives:
    """These, by number, of the sets of `n_changes` options.

    A set is left out if it changes one atom twice, or is a symmetric image of an earlier set.
    """
    kinds, places = options_of(parent, names)
    chosen = _combinations(len(kinds), n_changes, numbers)
    chosen = chosen[_are_compatible(kinds[chosen], places[chosen])]
    option_at = np.zeros((len(CHANGE_NAMES), parent.max_size), np.int64)
    option_at[kinds, places] = np.arange(len(kinds))
    for image in symmetries(parent):
        moved = np.sort(option_at[kinds, image[places]][chosen], axis=1)
        chosen = chosen[_numbers_of(chosen, len(kinds)) <= _numbers_of(moved, len(kinds))]
    charges = np.array([change.charge for change in _IN_ORDER])[kinds[chosen]].sum(axis=1)
    return Derivatives(
        _changed(parent.atoms, kinds[chosen], places[chosen]), kinds[chosen], charges
    )


def _binomials(n_options: int, size: int) -> Array:
    return np.array([comb(option, size) for option in range(n_options)], np.int64)


def _combinations(n_options: int, size: int, numbers: Array) -> Array:
    """Numbers × size of ascending options, in the combinatorial number system."""
    chosen = np.empty((len(numbers), size), np.int64)
    for place in reversed(range(size)):
        binomials = _binomials(n_options, place + 1)
        chosen[:, place] = np.searchsorted(binomials, numbers, "right") - 1
        numbers = numbers - binomials[chosen[:, place]]
    return chosen


def _numbers_of(chosen: Array, n_options: int) -> Array:
    """The inverse of `_combinations`."""
    terms = [_binomials(n_options, place + 1)[own] for place, own in enumerate(chosen.T)]
    return np.sum(terms, axis=0)


def _are_compatible(kinds: Array, places: Array) -> Array:
    """An atom takes one change, but a new nitrogen may also take a hydrogen."""
    first, second = np.triu_indices(kinds.shape[1], 1)
    may_share = (kinds[:, first] == _EDGE_NITROGEN) & _ADDS_HYDROGEN[kinds[:, second]]
    return np.asarray(((places[:, first] != places[:, second]) | may_share).all(axis=1))


def _changed(parent: Array, kinds: Array, places: Array) -> Skeletons:
    n_molecules, n_changes = kinds.shape
    room = len(parent) + _LONGEST_CHAIN * n_changes
    graphs = np.zeros((n_molecules, room, ATOM_WIDTH), np.uint16)
    graphs[:, : len(parent)] = parent
    sizes = np.full(n_molecules, len(parent))
    for column, kind in np.ndindex(n_changes, len(_IN_ORDER)):
        change = _IN_ORDER[kind]
        rows = np.flatnonzero(kinds[:, column] == kind)
        end = places[rows, column]
        graphs[rows, end, HYDROGENS] = graphs[rows, end, HYDROGENS].astype(int) + change.hydrogens
        if change.element:
            graphs[rows, end, ELEMENT] = change.element
        for element, hydrogens in change.chain:
            new = sizes[rows]
            graphs[rows, new, ELEMENT] = element
            graphs[rows, new, HYDROGENS] = hydrogens
            for atom, other in ((end, new), (new, end)):
                graphs[rows, atom, graphs[rows, atom, DEGREE]] = other
                graphs[rows, atom, DEGREE] += 1
            sizes[rows] += 1
            end = new
    return canonicalise(starts_of(sizes), graphs[np.arange(room) < sizes[:, None]])
