"""Every hole-free benzenoid exactly once.

Redelmeier's search (Discrete Math. 36, 191, 1981) visits each patch of cells once in each of
its orientations. One orientation is kept, so no patch has to be compared with another, and
separate parts of the search tree can run anywhere.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from screen.structures.lattice import AROUND, CENTRE, N_CELLS, ROW
from screen.support.arrays import Array
from screen.support.kernels import kernel, step

# In cube coordinates (x + y + z = 0) the lattice's 12 symmetries permute the axes, with or
# without a change of sign. Two axes fix a cell. The first entry is the identity.
_SYMMETRIES = np.array([(a, b, c, flip) for flip in (0, 1) for a, b, c in permutations(range(3))])
_LEVELS_BELOW_SPLIT = 6


class Block(NamedTuple):
    """Every `n_parts`-th subtree of the search for one size: some 30,000 benzenoids at most."""

    n_hexagons: int
    part: int
    n_parts: int


def blocks(max_hexagons: int) -> Iterator[Block]:
    """All blocks, smallest benzenoids first. Each hexagon multiplies the count by about five."""
    for n_hexagons in range(1, max_hexagons + 1):
        n_parts = 5 ** max(0, n_hexagons - 10)
        yield from (Block(n_hexagons, part, n_parts) for part in range(n_parts))


def enumerate_block(block: Block) -> Array:
    """The block's benzenoids, as molecules × hexagons lattice cells."""
    capacity = 1 << 16
    while True:
        found = np.empty((capacity, block.n_hexagons), np.uint16)
        n_found = _search(block.part, block.n_parts, found)
        if n_found <= capacity:
            return found[:n_found]
        capacity = n_found


@kernel
def _search(part: int, n_parts: int, found: Array) -> int:
    size = found.shape[1]
    split_depth = max(0, size - 1 - _LEVELS_BELOW_SPLIT)
    offered = np.zeros(N_CELLS, np.uint8)
    filled = np.zeros(N_CELLS, np.uint8)
    queue = np.zeros(6 * size + 1, np.int64)
    # At each depth: the queue position of the cell that is tried, and the queue's length.
    tried = np.zeros(size, np.int64)
    queue_end = np.zeros(size + 1, np.int64)
    cube = np.zeros((size, 3), np.int64)
    bounds = np.zeros((size, 6), np.int64)
    rows = np.zeros((2, size), np.int64)
    queue[0] = CENTRE
    queue_end[0] = 1
    offered[CENTRE] = 1
    depth = n_subtrees = n_found = 0
    while depth >= 0:
        if tried[depth] == queue_end[depth]:
            depth -= 1
            if depth >= 0:
                for position in range(queue_end[depth], queue_end[depth + 1]):
                    offered[queue[position]] = 0
                filled[queue[tried[depth]]] = 0
                tried[depth] += 1
            continue
        if depth == split_depth:
            n_subtrees += 1
            if n_subtrees % n_parts != part:
                tried[depth] += 1
                continue
        cell = queue[tried[depth]]
        _place(cell, depth, cube, bounds)
        filled[cell] = 1
        if depth < size - 1:
            queue_end[depth + 1] = _offer_neighbours(cell, offered, queue, queue_end[depth])
            tried[depth + 1] = tried[depth] + 1
            depth += 1
            continue
        widths = (
            bounds[depth, 3] - bounds[depth, 0],
            bounds[depth, 4] - bounds[depth, 1],
            bounds[depth, 5] - bounds[depth, 2],
        )
        if (
            widths[0] <= widths[1] <= widths[2]
            and _is_kept_orientation(cube, bounds, widths, rows)
            and _has_no_hole(queue, tried, filled)
        ):
            if n_found < len(found):
                for index in range(size):
                    found[n_found, index] = queue[tried[index]]
            n_found += 1
        filled[cell] = 0
        tried[depth] += 1
    return n_found


@step
def _place(cell: int, depth: int, cube: Array, bounds: Array) -> None:
    """Record the cell's cube coordinates, and the patch's three minima and three maxima."""
    x = cell % ROW - ROW // 2
    y = cell // ROW - ROW // 2
    cube[depth, 0] = x
    cube[depth, 1] = y
    cube[depth, 2] = -x - y
    before = max(depth - 1, 0)
    for axis in range(3):
        bounds[depth, axis] = min(bounds[before, axis], cube[depth, axis])
        bounds[depth, axis + 3] = max(bounds[before, axis + 3], cube[depth, axis])


@step
def _offer_neighbours(cell: int, offered: Array, queue: Array, queue_end: int) -> int:
    for side in range(6):
        neighbour = cell + AROUND[side]
        # The centre is the patch's lowest cell, which rules out translated copies.
        if neighbour > CENTRE and not offered[neighbour]:
            offered[neighbour] = 1
            queue[queue_end] = neighbour
            queue_end += 1
    return queue_end


@step
def _is_kept_orientation(
    cube: Array, bounds: Array, widths: tuple[int, int, int], rows: Array
) -> bool:
    """Among the orientations with ascending widths, keep the one with the least bitmap."""
    last = len(cube) - 1
    for symmetry in range(len(_SYMMETRIES)):
        across = _SYMMETRIES[symmetry, 0]
        along = _SYMMETRIES[symmetry, 1]
        if widths[across] != widths[0] or widths[along] != widths[1]:
            continue
        flip = _SYMMETRIES[symmetry, 3]
        bitmap = min(symmetry, 1)
        for row in range(widths[0] + 1):
            rows[bitmap, row] = 0
        for index in range(len(cube)):
            row = abs(cube[index, across] - bounds[last, across + 3 * flip])
            rows[bitmap, row] |= 1 << abs(cube[index, along] - bounds[last, along + 3 * flip])
        for row in range(widths[0] + 1):
            if rows[bitmap, row] < rows[0, row]:
                return False
            if rows[bitmap, row] > rows[0, row]:
                break
    return True


@step
def _has_no_hole(queue: Array, tried: Array, filled: Array) -> bool:
    """Euler's formula: cells − touching pairs + touching triples = 1 − holes."""
    euler = 0
    for position in tried:
        cell = queue[position]
        right = filled[cell + 1]
        up = filled[cell + ROW]
        up_left = filled[cell + ROW - 1]
        euler += 1 - np.int64(right + up + up_left) + np.int64(up * (right + up_left))  # type: ignore[assignment]
    return euler == 1
