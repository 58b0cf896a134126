"""torch's fused Adam, with state that a checkpoint can fill in place."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

_WARM_UP_SHARE = 0.05
_FIRST_FACTOR = 0.02


def one_cycle(progress: float) -> float:
    """The learning rate's factor: a short linear rise, then a cosine down to zero.

    It depends on the progress alone, so a resumed run needs no scheduler's state.
    """
    warm_up = min(progress / _WARM_UP_SHARE + _FIRST_FACTOR, 1)
    return warm_up * (1 + math.cos(math.pi * progress)) / 2


class Adam(torch.optim.Adam):
    """`tensors` has all of the state, by name, from the start."""

    def __init__(self, named_parameters: Iterable[tuple[str, Tensor]]) -> None:
        trained = {name: value for name, value in named_parameters if value.requires_grad}
        super().__init__(trained.values(), fused=True)
        self.tensors: dict[str, Tensor] = {}
        for name, parameter in trained.items():
            self.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
            self.tensors |= {f"{part}.{name}": own for part, own in self.state[parameter].items()}

    def step_at(self, learning_rate: float) -> None:
        """Update every parameter that has a gradient, and clear that."""
        self.param_groups[0]["lr"] = learning_rate
        self.step()
        self.zero_grad()

    @torch.no_grad()
    def step_with_rows(
        self, learning_rate: float, whole: Tensor, rows: Tensor, part: Tensor
    ) -> None:
        """Also update `rows` of the parameter `whole`, from `part`, their copy with a gradient.

        torch's SparseAdam is not fused, and takes twice as long on the paper's first layer.
        """
        stored = self.state[whole]
        moments = {name: stored[name].index_select(0, rows) for name in ("exp_avg", "exp_avg_sq")}
        self.state[part] = stored | moments
        self.param_groups[0]["params"].append(part)
        self.step_at(learning_rate)
        self.param_groups[0]["params"].pop()
        del self.state[part]
        whole.index_copy_(0, rows, part)
        for name, values in moments.items():
            stored[name].index_copy_(0, rows, values)
