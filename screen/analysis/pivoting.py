"""Non-negative least squares, when it is roughly known which columns the answer will use.

With G the columns' products and c their products with a target, the weights x solve G x − s = c,
where each column has a positive weight or a positive slack s, and never both. Every target
starts from one guess of which it is, and switches a column each time that its value would cross
zero on the straight way to the solution. So a cube's like pixels share nearly all of the work.
"""

import numpy as np
from scipy.optimize import nnls

from screen.support.arrays import Array
from screen.support.kernels import kernel, step

# Dust of neighbouring temperatures is nearly one column, which would make G singular.
_RIDGE = 1e-10
# A target that needs more is left to SciPy, which starts from nothing.
_MOST_SWITCHES = 400


def solve_from_guess(columns: Array, targets: Array, is_likely: Array) -> Array:
    """Targets × columns of weights. The columns have unit length.

    `is_likely` marks the columns that most targets use, and affects only the speed.
    """
    columns = columns.astype(float)
    identity = np.eye(len(columns))
    products = columns @ columns.T + _RIDGE * identity
    chosen = np.where(is_likely, products, -identity)
    others = np.where(is_likely, -identity, products)
    solved = np.linalg.solve(chosen, np.hstack([others, columns @ targets.T])).T
    effects, values = np.split(np.ascontiguousarray(solved), [len(columns)])
    is_used = np.tile(is_likely, (len(targets), 1))
    _switch_columns(effects, np.abs(values.mean(axis=0)), values, is_used)
    weights = np.where(is_used, values, 0)
    for unfinished in np.flatnonzero(~(values >= 0).all(axis=1)):
        weights[unfinished] = nnls(columns.T, targets[unfinished], maxiter=50 * len(columns))[0]
    return weights


@kernel
def _switch_columns(effects: Array, start: Array, values: Array, is_used: Array) -> None:
    """Change each target's `values` and `is_used` until no value is negative.

    Row i of `effects` is how all values answer when column i switches for the first time.
    """
    n_columns = len(start)
    switched = np.empty(_MOST_SWITCHES, np.int64)
    their_effects = np.empty((_MOST_SWITCHES, n_columns))
    for target in range(len(values)):
        goal = values[target]
        reached = start.copy()
        was_used = is_used[target].copy()
        for count in range(_MOST_SWITCHES):
            column = _advance(reached, goal)
            if column < 0:
                break
            effect = their_effects[count]
            if is_used[target, column] == was_used[column]:
                effect[:] = effects[column]
            else:
                effect[:] = 0
                effect[column] = 1
            for earlier in range(count):
                _pivot(effect, switched[earlier], their_effects[earlier])
            _pivot(goal, column, effect)
            switched[count] = column
            is_used[target, column] = not is_used[target, column]


@step
def _advance(reached: Array, goal: Array) -> int:
    """Move towards the goal until a value is zero, and return its column, or -1 if none is."""
    first = -1
    share_of_way = 1.0
    for column in range(len(goal)):
        if goal[column] < 0:
            crossing = reached[column] / (reached[column] - goal[column])
            if crossing <= share_of_way:
                first = column
                share_of_way = crossing
    for column in range(len(goal)):
        reached[column] = max(reached[column] + share_of_way * (goal[column] - reached[column]), 0)
    return first


@step
def _pivot(values: Array, column: int, effect: Array) -> None:
    """Express `values` in the unknowns that hold once the column has switched."""
    amount = values[column] / effect[column]
    for index in range(len(values)):
        values[index] -= amount * effect[index]
    values[column] = amount
