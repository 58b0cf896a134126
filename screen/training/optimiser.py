"""Fused Adam, lazy in the rows of a sparse first layer."""

import math

import torch
from torch import Tensor
from torch.optim.adam import adam

_WARM_UP_SHARE = 0.05


def one_cycle(progress: float) -> float:
    """The learning rate's factor: a short linear rise, then a cosine down to zero."""
    return min(progress / _WARM_UP_SHARE + 0.02, 1) * (1 + math.cos(math.pi * progress)) / 2


class Adam:
    """All state exists from the start, so that a checkpoint can fill it in place."""

    def __init__(self, parameters: dict[str, Tensor]) -> None:
        self._parameters = {name: p for name, p in parameters.items() if p.requires_grad}
        self.state = {}
        for name, parameter in self._parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(parameter)
            self.state[f"square.{name}"] = torch.zeros_like(parameter)
            self.state[f"steps.{name}"] = parameter.new_zeros(())

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update every parameter that has a gradient, and clear that."""
        names = [name for name, p in self._parameters.items() if p.grad is not None]
        parameters = [self._parameters[name] for name in names]
        means, squares, steps = (
            [self.state[f"{part}.{name}"] for name in names] for part in ("mean", "square", "steps")
        )
        _update(parameters, means, squares, steps, learning_rate)
        for parameter in parameters:
            parameter.grad = None

    @torch.no_grad()
    def step_rows(self, name: str, rows: Tensor, values: Tensor, learning_rate: float) -> None:
        """Update only `rows` of a parameter, from `values`, their copy with its gradient."""
        wholes = [self._parameters[name], self.state[f"mean.{name}"], self.state[f"square.{name}"]]
        parts = [values, *(whole.index_select(0, rows) for whole in wholes[1:])]
        _update(parts[:1], parts[1:2], parts[2:], [self.state[f"steps.{name}"]], learning_rate)
        for whole, part in zip(wholes, parts, strict=True):
            whole.index_copy_(0, rows, part)


def _update(
    parameters: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    steps: list[Tensor],
    learning_rate: float,
) -> None:
    gradients = [p.grad for p in parameters if p.grad is not None]
    adam(
        *(parameters, gradients, means, squares, [], steps),
        fused=True,
        amsgrad=False,
        beta1=0.9,
        beta2=0.999,
        lr=learning_rate,
        weight_decay=0,
        eps=1e-8,
        maximize=False,
    )
