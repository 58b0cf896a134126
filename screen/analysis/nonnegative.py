"""Non-negative least squares over millions of columns."""

import numpy as np
from scipy.optimize import nnls

from screen.support.arrays import Array

# Columns that one pass adds: to a pool that is searched on its own, and to the active set.
_POOL = 4000
_ACTIVE = 24
_MAX_PASSES = 400
# A column helps if its cosine with the residual is above what float32 can resolve.
_LEAST_COSINE = 1e-5
_EXACT = 1e-6


def solve(columns: Array, target: Array, start: Array | None = None) -> tuple[Array, Array]:
    """Indices and positive weights that minimise |target − weights @ columns[indices]|.

    `columns` is candidates × bins, each of unit length. Each pass adds the candidates that lie
    best along the residual. It ends when none does, which is the condition for the optimum.
    """
    active = np.empty(0, np.int64) if start is None else start
    weights, residual = _solve_exactly(columns[active], target)
    is_large = len(columns) > 4 * _POOL
    for _ in range(_MAX_PASSES):
        length = np.linalg.norm(residual)
        if length <= _EXACT * np.linalg.norm(target):
            break
        cosines = columns @ (residual / length).astype(columns.dtype)
        helping = np.flatnonzero(cosines > _LEAST_COSINE)
        count = _POOL if is_large else _ACTIVE
        if len(helping) > count:
            helping = helping[np.argpartition(cosines[helping], -count)[-count:]]
        helping = np.setdiff1d(helping, active)
        if not len(helping):
            break
        pool = np.append(active, helping)
        active = pool[solve(columns[pool], target, np.arange(len(active)))[0]] if is_large else pool
        weights, residual = _solve_exactly(columns[active], target)
        active = active[weights > 0]
        weights = weights[weights > 0]
    return active[weights > 0], weights[weights > 0]


def _solve_exactly(columns: Array, target: Array) -> tuple[Array, Array]:
    weights = nnls(columns.T, target, maxiter=50 * len(columns))[0] if len(columns) else np.empty(0)
    return weights, target - weights @ columns
