"""SOAP (Vyas et al. 2024): Adam in the eigenbases of each weight matrix's gradient statistics.

The vibrational model's outputs differ in sensitivity by orders of magnitude, and its matrices
are tiny. So this costs little, and needs fewer steps than Adam.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM_DECAY = 0.95
_SQUARES_DECAY = 0.99
_STEPS_BETWEEN_BASES = 10
_EPSILON = 1e-8


class Soap:
    """`tensors` has all of the state, by name, from the start."""

    def __init__(self, named_matrices: Iterable[tuple[str, Tensor]]) -> None:
        self._matrices = dict(named_matrices)
        self._states = {name: _fresh_state(matrix) for name, matrix in self._matrices.items()}
        self.tensors = {
            f"{part}.{name}": values
            for name, state in self._states.items()
            for part, values in state.items()
        }

    @torch.no_grad()
    def step_at(self, learning_rate: float, n_earlier_steps: int) -> None:
        """Update every matrix, and clear its gradient."""
        count = n_earlier_steps + 1
        unbiased_rate = (
            learning_rate * (1 - _SQUARES_DECAY**count) ** 0.5 / (1 - _MOMENTUM_DECAY**count)
        )
        for name, matrix in self._matrices.items():
            state = self._states[name]
            gradient = matrix.grad
            assert gradient is not None
            left, right = state["left_basis"], state["right_basis"]
            state["momentum"].lerp_(gradient, 1 - _MOMENTUM_DECAY)
            state["squares"].lerp_((left.T @ gradient @ right).square(), 1 - _SQUARES_DECAY)
            direction = left.T @ state["momentum"] @ right / (state["squares"].sqrt() + _EPSILON)
            matrix.sub_(left @ direction.clamp(-1, 1) @ right.T, alpha=unbiased_rate)
            for side, products in (
                ("left", gradient @ gradient.T),
                ("right", gradient.T @ gradient),
            ):
                state[side].lerp_(products, 1 - _SQUARES_DECAY)
                if count % _STEPS_BETWEEN_BASES == 0:
                    state[f"{side}_basis"].copy_(torch.linalg.eigh(state[side].double())[1])
            matrix.grad = None


def _fresh_state(matrix: Tensor) -> dict[str, Tensor]:
    state = {name: torch.zeros_like(matrix) for name in ("momentum", "squares")}
    for side, size in zip(("left", "right"), matrix.shape, strict=True):
        state |= {side: torch.zeros(size, size), f"{side}_basis": torch.eye(size)}
    return state
