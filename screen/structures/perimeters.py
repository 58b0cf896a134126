"""Every benzenoid with a given number of hydrogens, exactly once, by walking round its rim.

A walk that keeps the molecule on its left turns left at each CH and right at each ring junction.
With H hydrogens it makes H left turns and H − 6 right ones. Of the words of turns that describe
one benzenoid, from any start and in either direction, the search keeps the first in dictionary
order. So no patch has to be compared with another, and parts of the search can run anywhere.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import ceil, log
from typing import NamedTuple

import numpy as np

from schemas.formula import most_hexagons
from screen.structures.lattice import AROUND, CENTRE, N_CELLS, ROW
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

_LEFT = 0
_RIGHT = 1
_BENZENOIDS_PER_BLOCK = 20_000
# Rims of one more bond are this many times as many.
_GROWTH_PER_BOND = 1.75
# Subtrees differ much in size, so each block takes about this many.
_SUBTREES_PER_BLOCK = 200
_UNREACHABLE = -10_000


class RimBlock(NamedTuple):
    """Every `n_parts`-th subtree of the search. Without `n_hexagons`, any number will do."""

    n_hydrogens: int
    n_hexagons: int | None
    part: int
    n_parts: int


def rough_count(n_hydrogens: int, n_hexagons: int | None = None) -> float:
    """Seldom fewer than there are. Each bound follows the growth of exact counts."""
    by_rim = 1.5e6 * 3.1 ** (n_hydrogens - 24)
    if n_hexagons is None:
        return by_rim
    by_area = 1e6 * 4.8 ** (n_hexagons - 13)
    by_roundness = 30 * 2.1 ** (most_hexagons(n_hydrogens) - n_hexagons)
    return min(by_rim, by_area, by_roundness)


def rim_blocks(n_hydrogens: int, n_hexagons: int | None = None) -> Iterator[RimBlock]:
    n_parts = ceil(rough_count(n_hydrogens, n_hexagons) / _BENZENOIDS_PER_BLOCK)
    return (RimBlock(n_hydrogens, n_hexagons, part, n_parts) for part in range(n_parts))


def enumerate_rims(block: RimBlock) -> tuple[Array, Array]:
    """The block's benzenoids: where each one's lattice cells start, and the cells."""
    n_turns = 2 * block.n_hydrogens - 6
    least = block.n_hexagons or 1
    most = block.n_hexagons or most_hexagons(block.n_hydrogens)
    split_depth = min(ceil(log(_SUBTREES_PER_BLOCK * block.n_parts, _GROWTH_PER_BOND)), n_turns - 1)
    areas = _closing_areas(block.n_hydrogens)
    capacity = 2 * _BENZENOIDS_PER_BLOCK
    while True:
        starts = np.zeros(capacity + 1, np.int64)
        cells = np.empty((capacity + 1) * most, np.uint16)
        n_found = _search(areas, least, most, split_depth, block.part, block.n_parts, starts, cells)
        if n_found <= capacity:
            return starts[: n_found + 1], cells[: starts[n_found]]
        capacity = n_found


# A bond of the rim is the cell on its left with the side, 0 to 5, across which the outside lies.
# A left turn goes on to that cell's next side. A right turn enters the cell beyond its next side,
# at the side before. So the side is the left turns less the right ones, modulo six.
#
# A row of cells has as many as the column of its last, less that of its first, plus one. Sides 0
# and 3 end and begin rows, which gives the area within a rim.


@lru_cache(maxsize=2)
def _closing_areas(n_hydrogens: int) -> Array:
    """Left turns × right turns × rows × columns: the most area that the rest of a rim can add.

    The walks here may cross themselves, so this is an upper bound. It also tells which walks
    can no longer get back to their start.
    """
    n_right = n_hydrogens - 6
    # A rim enters a new cell at each right turn, and must come back.
    reach = n_right // 2 + 1
    columns = np.arange(-reach, reach + 1)
    areas = np.full((n_hydrogens + 2, n_right + 2, len(columns), len(columns)), _UNREACHABLE)
    areas[n_hydrogens, n_right, reach, reach] = 0
    for lefts, rights in reversed(list(np.ndindex(n_hydrogens + 1, n_right + 1))[:-1]):
        side = (lefts - rights) % 6
        up, across = divmod(AROUND[(side + 1) % 6] + 1, ROW)
        after_right = np.roll(areas[lefts, rights + 1], (-up, 1 - across), (0, 1))
        best = np.maximum(areas[lefts + 1, rights], after_right)
        own = (side == 0) * (columns + 1) - (side == 3) * columns
        areas[lefts, rights] = np.where(best > _UNREACHABLE, best + own, _UNREACHABLE)
        # This ring keeps `roll` from wrapping round.
        areas[lefts, rights, [0, -1], :] = areas[lefts, rights, :, [0, -1]] = _UNREACHABLE
    return areas.astype(np.int16)


@kernel
def _search(
    closing_areas: Array,
    least: int,
    most: int,
    split_depth: int,
    part: int,
    n_parts: int,
    starts: Array,
    found: Array,
) -> int:
    n_turns = closing_areas.shape[0] + closing_areas.shape[1] - 4
    reach = closing_areas.shape[2] // 2
    # How many of the rim's bonds have each cell on their left, and on their right.
    inside = np.zeros(N_CELLS, np.uint8)
    outside = np.zeros(N_CELLS, np.uint8)
    # For the bond at each depth: its cell, and what the walk has done before it.
    cells = np.zeros(n_turns + 1, np.int64)
    n_lefts = np.zeros(n_turns + 1, np.int64)
    areas = np.zeros(n_turns + 1, np.int64)
    periods = np.ones(n_turns + 1, np.int64)
    turns = np.zeros(n_turns + 1, np.int64)
    cells[0] = CENTRE
    inside[CENTRE] = outside[CENTRE + AROUND[0]] = 1
    turns[0] = _LEFT - 1
    depth = n_subtrees = n_found = 0
    n_inside = 1
    while True:
        side = (2 * n_lefts[depth] - depth) % 6
        turns[depth] += 1
        if turns[depth] > _RIGHT:
            if depth == 0:
                return n_found
            inside[cells[depth]] -= 1
            outside[cells[depth] + AROUND[side]] -= 1
            n_inside -= inside[cells[depth]] == 0
            depth -= 1
            continue
        # As in Fredricksen, Kessler and Maiorana's listing of necklaces, a word that no other
        # start undercuts repeats itself, or rises above its repetition.
        repeated = turns[depth - periods[depth]] if depth else _LEFT
        if turns[depth] < repeated:
            continue
        period = periods[depth] if turns[depth] == repeated else depth + 1
        is_left = turns[depth] == _LEFT
        cell = cells[depth] if is_left else cells[depth] + AROUND[(side + 1) % 6]
        beyond = cell + AROUND[(side + (1 if is_left else 5)) % 6]
        lefts = n_lefts[depth] + is_left
        column = cells[depth] % ROW - ROW // 2
        area = areas[depth] + (side == 0) * (column + 1) - (side == 3) * column
        place = cell - CENTRE + reach * (ROW + 1)
        closing = closing_areas[lefts, depth + 1 - lefts, place // ROW, place % ROW]
        if area + closing < least or outside[cell] or inside[beyond]:
            continue
        if n_inside + (inside[cell] == 0) > most:
            continue
        if depth == split_depth:
            n_subtrees += 1
            if n_subtrees % n_parts != part:
                continue
        if depth == n_turns - 1:
            if n_turns % period == 0 and area <= most and _precedes_its_mirror(turns[:n_turns]):
                if n_found < len(starts) - 1:
                    _fill_rows(cells[:n_turns], n_lefts, outside, found[starts[n_found] :])
                    starts[n_found + 1] = starts[n_found] + area
                n_found += 1
            continue
        depth += 1
        cells[depth] = cell
        n_lefts[depth] = lefts
        areas[depth] = area
        periods[depth] = period
        turns[depth] = _LEFT - 1
        n_inside += inside[cell] == 0
        inside[cell] += 1
        outside[beyond] += 1


@step
def _precedes_its_mirror(turns: Array) -> bool:
    """Whether no reading of the word backwards comes earlier."""
    for start in range(len(turns)):
        for offset in range(len(turns)):
            backwards = turns[start - offset]
            if backwards < turns[offset]:
                return False
            if backwards > turns[offset]:
                break
    return True


@step
def _fill_rows(rim_cells: Array, n_lefts: Array, outside: Array, cells: Array) -> None:
    """Write the cells within a rim, from each bond that begins a row."""
    n_cells = 0
    for depth in range(len(rim_cells)):
        cell = rim_cells[depth]
        while (2 * n_lefts[depth] - depth) % 6 == 3 and not outside[cell]:
            cells[n_cells] = cell
            n_cells += 1
            cell += 1
