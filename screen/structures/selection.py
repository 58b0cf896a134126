"""Diverse sets: the molecules whose Perron roots lie furthest apart."""

import numpy as np

from schemas.errors import InputError
from schemas.job import SizeMeasure
from schemas.limits import SIZE_CLASS_BREAKS
from screen.support.arrays import Array
from screen.support.kernels import kernel


def size_column(within: SizeMeasure | None) -> str:
    """The table column that `select_diverse` needs as its `sizes`."""
    return "n_rings" if within == "n_rings" else "n_carbon"


def select_diverse(
    roots: Array, count: int, sizes: Array | None = None, within: SizeMeasure | None = None
) -> Array:
    """Ascending indices of `count` roots whose smallest gap is as large as it can be.

    With `within`, each size class gives `count`, or all that it has.
    """
    if count < 1:
        raise InputError("select at least one molecule")
    if within is None or sizes is None:
        if count > len(roots):
            raise InputError(f"cannot select {count:,} molecules of only {len(roots):,}")
        return _select(roots, count)
    classes = np.digitize(sizes, SIZE_CLASS_BREAKS) if within == "size_class" else sizes
    members = (np.flatnonzero(classes == size) for size in np.unique(classes))
    return np.sort(np.concatenate([own[_select(roots[own], count)] for own in members]))


def _select(roots: Array, count: int) -> Array:
    order = np.argsort(roots, kind="stable")
    ascending = roots[order].astype(np.float64)
    chosen = np.empty(min(count, len(roots)), np.int64)
    # Non-negative floats sort as their bit patterns do, so bisecting those ends on the exact gap.
    possible = 0
    impossible = int(np.float64(np.inf).view(np.int64))
    while impossible - possible > 1:
        middle = (possible + impossible) // 2
        if _pick_greedily(ascending, np.int64(middle).view(np.float64), chosen):
            possible = middle
        else:
            impossible = middle
    _pick_greedily(ascending, np.int64(possible).view(np.float64), chosen)
    # Ending on the largest root can only widen the last gap.
    chosen[-1] = len(roots) - 1
    return np.sort(order[chosen])


@kernel
def _pick_greedily(ascending: Array, gap: np.float64, chosen: Array) -> bool:
    """Take each root that is at least `gap` above the last one taken. Were there enough?"""
    chosen[0] = 0
    n_chosen = 1
    for index in range(1, len(ascending)):
        if n_chosen < len(chosen) and ascending[index] - ascending[chosen[n_chosen - 1]] >= gap:
            chosen[n_chosen] = index
            n_chosen += 1
    return n_chosen == len(chosen)
