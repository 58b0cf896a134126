"""The GPU layout: CPU actors make inputs, and send them in large batches to a GPU actor."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from schemas.engines import MLP
from schemas.errors import InputError
from screen.engines.model import Model

if TYPE_CHECKING:
    from screen.engines.mlp.engine import MlpEngine


class InferenceWorker:
    """Holds the network on one device."""

    def __init__(self, model: Path | None, device: str) -> None:
        self._model = model
        self._device = device
        self._engine: Any = None

    def is_ready(self) -> bool:
        """False where Ray sees a GPU that this build of torch cannot use."""
        try:
            self._load()
        except InputError:
            return False
        return True

    def infer(self, arrays: list[Any]) -> list[Any]:
        import torch

        from screen.engines.mlp.network import Batch

        return self._load().infer(Batch(*map(torch.tensor, arrays)))

    def _load(self) -> "MlpEngine":
        from screen.engines.loading import load_engine

        self._engine = self._engine or load_engine(Model(self._model), MLP, self._device)
        return self._engine
