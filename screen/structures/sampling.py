"""Random PAHs of a given size and raggedness. Each is a function of the seed and its number."""

from typing import NamedTuple

import numpy as np

from screen.structures.canonical import canonicalise
from screen.structures.lattice import AROUND, CENTRE, N_CELLS, fill_graph
from screen.structures.skeletons import (
    ATOM_WIDTH,
    DEGREE,
    ELEMENT,
    HYDROGENS,
    NITROGEN,
    Skeletons,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel, mix, step

# Steps of the R2 sequence, which covers the square of size and raggedness evenly at any length.
_EVEN_STEPS = (0.7548776662466927, 0.5698402909980532)
_ATTEMPTS = 30
# A step ignores the steering with this chance per carbon: twice a molecule, more or less.
_FREE_STEPS = 6
_FILLED = 64


def _sides_in_one_arc() -> Array:
    """For each set of filled neighbours, its size if they adjoin. Any other set closes a hole."""
    sides = np.zeros(2 * _FILLED, np.int64)
    for length in range(1, 6):
        for first in range(6):
            sides[sum(1 << (first + k) % 6 for k in range(length))] = length
    return sides


_SHARED_SIDES = _sides_in_one_arc()


class Sampler(NamedTuple):
    """The seed, and inclusive ranges for what each molecule has."""

    seed: int
    carbons: tuple[int, int]
    edge_nitrogen: tuple[int, int] = (0, 0)
    inner_nitrogen: tuple[int, int] = (0, 0)
    pentagons: tuple[int, int] = (0, 0)

    def draw(self, numbers: Array) -> tuple[Skeletons, Array]:
        """The skeletons of these draws, and which draws gave one: no PAH has 11 carbons."""
        offsets = np.random.default_rng(self.seed).random(2)
        size_shares, raggedness = ((offsets + np.outer(numbers, _EVEN_STEPS)) % 1).T.copy()
        low = max(self.carbons[0], 6)
        high = self.carbons[1]
        n_carbon = low + (size_shares * (high - low + 1)).astype(np.int64)
        changes = np.array([self.pentagons, self.edge_nitrogen, self.inner_nitrogen])
        starts = np.zeros(len(numbers) + 1, np.int64)
        atoms = np.zeros(((n_carbon + changes[:, 1].sum()).sum(), ATOM_WIDTH), np.uint16)
        _draw_all(
            self.seed, np.array(numbers, np.int64), n_carbon, raggedness, changes, starts, atoms
        )
        return canonicalise(np.unique(starts), atoms[: starts[-1]]), np.diff(starts) > 0


@kernel
def _draw_all(
    seed: int,
    numbers: Array,
    n_carbon: Array,
    raggedness: Array,
    changes: Array,
    starts: Array,
    out: Array,
) -> None:
    # For each lattice cell: a bit for each filled neighbour, and one for itself.
    lattice = np.zeros(N_CELLS, np.uint8)
    atom_at = np.full(2 * N_CELLS, -1, np.int16)
    cells = np.zeros(1024, np.uint16)
    rim = np.zeros(4096, np.uint16)
    candidates = np.zeros(4096, np.int64)
    state = np.zeros(1, np.uint64)
    for draw in range(len(numbers)):
        state[0] = mix(mix(seed) + np.uint64(numbers[draw]))
        n_pentagons = changes[0, 0] + _random(state, changes[0, 1] - changes[0, 0] + 1)
        n_edge = changes[1, 0] + _random(state, changes[1, 1] - changes[1, 0] + 1)
        n_inner = changes[2, 0] + _random(state, changes[2, 1] - changes[2, 0] + 1)
        n_sites = n_carbon[draw] + n_pentagons + n_edge + n_inner
        starts[draw + 1] = starts[draw]
        atoms = out[starts[draw] : starts[draw] + n_sites]
        for _ in range(_ATTEMPTS):
            n_cells = _grow(n_sites, raggedness[draw], state, lattice, cells, rim, candidates)
            if n_cells == 0:
                continue
            fill_graph(cells[:n_cells], atom_at, atoms)
            changed = atoms[: n_sites - n_pentagons]
            if (
                _shrink_rings(atoms, n_pentagons, state, candidates)
                and _place_nitrogen(changed, n_edge, 2, state, candidates)
                and _place_nitrogen(changed, n_inner, 3, state, candidates)
            ):
                starts[draw + 1] += len(changed)
                break
            for atom in range(n_sites):
                _erase(atoms, atom)


@step
def _random(state: Array, n_choices: int) -> int:
    state[0] = mix(state[0])
    return np.int64(state[0] >> np.uint64(32)) * n_choices >> 32  # type: ignore[return-value]


@step
def _grow(
    n_sites: int,
    raggedness: float,
    state: Array,
    lattice: Array,
    cells: Array,
    rim: Array,
    candidates: Array,
) -> int:
    """Add hexagons until there are exactly `n_sites` carbons. Return their number, or zero.

    One that shares k sides adds 5 − k carbons and 3 − k hydrogens. Each step steers towards
    the hydrogen count that lies `raggedness` of the way from a round flake's to a chain's.
    """
    cells[0] = CENTRE
    n_cells = 1
    n_carbon = 6
    n_hydrogen = 6
    n_rim = _fill_cell(CENTRE, lattice, rim, 0)
    while n_carbon < n_sites:
        size = min(n_carbon + 4, n_sites)
        fewest = np.sqrt(6.0 * size)
        room = fewest + raggedness * (size / 2 + 5 - fewest) - n_hydrogen
        wanted = 1 if room >= 2 else 2 if room >= 1 else 5
        # Steering alone never reaches some shapes, such as a compact core with a long tail.
        if _random(state, n_sites) < _FREE_STEPS:
            wanted = 1 + _random(state, 3)
        n_candidates = _closest_sites(lattice, rim[:n_rim], wanted, n_sites - n_carbon, candidates)
        if n_candidates == 0:
            break
        cell = candidates[_random(state, n_candidates)]
        n_carbon += 5 - _SHARED_SIDES[lattice[cell]]
        n_hydrogen += 3 - _SHARED_SIDES[lattice[cell]]
        cells[n_cells] = cell
        n_cells += 1
        n_rim = _fill_cell(cell, lattice, rim, n_rim)
    lattice[CENTRE] = 0
    for position in range(n_rim):
        lattice[rim[position]] = 0
    return n_cells if n_carbon == n_sites else 0


@step
def _fill_cell(cell: int, lattice: Array, rim: Array, n_rim: int) -> int:
    lattice[cell] |= _FILLED
    for side in range(6):
        neighbour = cell + AROUND[side]
        rim[n_rim] = neighbour
        n_rim += lattice[neighbour] == 0
        lattice[neighbour] |= 1 << side
    return n_rim


@step
def _closest_sites(
    lattice: Array, rim: Array, wanted: int, carbons_left: int, candidates: Array
) -> int:
    """List the free cells whose number of shared sides is nearest to `wanted`."""
    on_offer = 0
    for position in range(len(rim)):
        on_offer |= 1 << _SHARED_SIDES[lattice[rim[position]]]
    best = 0
    for sides in range(max(1, 5 - carbons_left), 6):
        if on_offer >> sides & 1 and (best == 0 or abs(sides - wanted) < abs(best - wanted)):
            best = sides
    n_candidates = 0
    for position in range(len(rim) if best else 0):
        candidates[n_candidates] = rim[position]
        n_candidates += _SHARED_SIDES[lattice[rim[position]]] == best
    return n_candidates


@step
def _shrink_rings(atoms: Array, count: int, state: Array, candidates: Array) -> bool:
    """Make pentagons of `count` hexagons, each by taking out a CH and bonding its neighbours."""
    for n_atoms in range(len(atoms), len(atoms) - count, -1):
        n_candidates = 0
        for atom in range(n_atoms):
            candidates[n_candidates] = atom
            n_candidates += atoms[atom, DEGREE] == 2 and not _is_in_pentagon(atoms, atom)
        if n_candidates == 0:
            return False
        gone = candidates[_random(state, n_candidates)]
        last = n_atoms - 1
        _redirect(atoms, atoms[gone, 0], gone, atoms[gone, 1])
        _redirect(atoms, atoms[gone, 1], gone, atoms[gone, 0])
        if gone != last:
            for slot in range(atoms[last, DEGREE]):
                _redirect(atoms, atoms[last, slot], last, gone)
            for column in range(ATOM_WIDTH):
                atoms[gone, column] = atoms[last, column]
        _erase(atoms, last)
    return True


@step
def _is_in_pentagon(atoms: Array, atom: int) -> bool:
    left = atoms[atom, 0]
    right = atoms[atom, 1]
    for near in atoms[left, : atoms[left, DEGREE]]:
        for far in atoms[right, : atoms[right, DEGREE]]:
            for slot in range(atoms[near, DEGREE]):
                if atoms[near, slot] == far:
                    return True
    return False


@step
def _redirect(atoms: Array, atom: int, old: int, new: int) -> None:
    for slot in range(atoms[atom, DEGREE]):
        if atoms[atom, slot] == old:
            atoms[atom, slot] = new


@step
def _erase(atoms: Array, atom: int) -> None:
    for column in range(ATOM_WIDTH):
        atoms[atom, column] = 0


@step
def _place_nitrogen(atoms: Array, count: int, degree: int, state: Array, candidates: Array) -> bool:
    """Put nitrogen for `count` carbons of this degree, never beside another nitrogen."""
    for _ in range(count):
        n_candidates = 0
        for atom in range(len(atoms)):
            free = atoms[atom, DEGREE] == degree and atoms[atom, ELEMENT] != NITROGEN
            for slot in range(atoms[atom, DEGREE]):
                free &= atoms[atoms[atom, slot], ELEMENT] != NITROGEN
            candidates[n_candidates] = atom
            n_candidates += free
        if n_candidates == 0:
            return False
        chosen = candidates[_random(state, n_candidates)]
        atoms[chosen, ELEMENT] = NITROGEN
        atoms[chosen, HYDROGENS] = 0
    return True
