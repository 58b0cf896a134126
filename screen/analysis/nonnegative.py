"""Non-negative least squares over many more columns than the answer will use."""

import numpy as np

from screen.analysis.pivoting import solve_from_guess
from screen.support.arrays import Array

_ADDED_IN_A_PASS = 24
_MAX_PASSES = 400
# A column helps if its cosine with the residual is above this.
_LEAST_COSINE = 3e-4
_EXACT = 1e-6


def solve(columns: Array, target: Array) -> tuple[Array, Array]:
    """Indices and positive weights that minimise |target − weights @ columns[indices]|.

    `columns` is candidates × bins, each of unit length. Each pass adds the candidates that lie
    best along the residual. It ends when none does, which is the condition for the optimum.
    """
    active = np.empty(0, np.int64)
    weights, residual = np.empty(0), target
    for _ in range(_MAX_PASSES):
        length = np.linalg.norm(residual)
        if length <= _EXACT * np.linalg.norm(target):
            break
        cosines = columns @ (residual / length).astype(columns.dtype)
        cosines[active] = 0
        helping = np.flatnonzero(cosines > _LEAST_COSINE)
        if not len(helping):
            break
        active = np.append(active, helping[np.argsort(cosines[helping])[-_ADDED_IN_A_PASS:]])
        was_used = np.arange(len(active)) < len(weights)
        weights = solve_from_guess(columns[active], target[None], was_used)[0]
        residual = target - weights @ columns[active]
        active = active[weights > 0]
        weights = weights[weights > 0]
    return active, weights
