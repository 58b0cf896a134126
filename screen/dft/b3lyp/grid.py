"""The integration grid, in blocks that fit a processor's cache."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf import dft
from pyscf.grad.rks import grids_response_cc

from screen.support.arrays import Array

_POINTS_PER_BLOCK = 384
_NEGLIGIBLE_WEIGHT = 1e-13
# Products of smaller values would be subnormal in single precision, which is very slow.
_NEGLIGIBLE_VALUE = 1e-10


@dataclass(frozen=True)
class Block:
    """Points that move with one atom. `weight_gradients` is atoms × 3 × points."""

    atom: int
    points: Array
    weights: Array
    weight_gradients: Array

    def basis_values(self, molecule: Any, order: int) -> Array:
        """(4, or 10 with second derivatives) × basis × points.

        Single precision doubles the speed, and its error is far below the grid's own.
        """
        exact = dft.numint.eval_ao(molecule, self.points, deriv=order)
        values = exact.transpose(0, 2, 1).astype(np.float32)
        values *= np.abs(values) > _NEGLIGIBLE_VALUE
        return values


def make_grid(molecule: Any, shape: tuple[int, int]) -> list[Block]:
    """Becke's grid, with `shape` as each atom's numbers of radial and angular points."""
    settings = dft.Grids(molecule).set(atom_grid=shape)
    blocks = []
    for atom, (points, weights, gradients) in enumerate(grids_response_cc(settings)):
        kept = np.flatnonzero(np.abs(weights) > _NEGLIGIBLE_WEIGHT)
        for part in np.array_split(kept, -(-len(kept) // _POINTS_PER_BLOCK)):
            blocks.append(Block(atom, points[part], weights[part], gradients[..., part]))
    return blocks
