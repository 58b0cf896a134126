"""The GPU layout: CPU actors make inputs, and send them in large batches to a GPU actor."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from schemas.errors import InputError
from screen.models.folder import Model

if TYPE_CHECKING:
    from screen.models.mlp import MlpEngine

_MOLECULES_PER_BATCH = 4096


class InferenceWorker:
    """Holds the network on one device."""

    def __init__(self, model: Path | None, device: str) -> None:
        self._model, self._device = model, device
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

        from screen.models.network import Batch

        return self._load().infer(Batch(*map(torch.tensor, arrays)))

    def _load(self) -> "MlpEngine":
        from screen.models.engines import load_engine

        self._engine = self._engine or load_engine(Model(self._model), "mlp", self._device)
        return self._engine


def send_inference_to(engine: Any, host: Any) -> None:
    """Make an MLP engine ask the actor `host`, in place of its own network."""
    from actors.pool import ask

    engine.molecules_per_batch = _MOLECULES_PER_BATCH
    engine.infer = lambda batch: ask(host, "infer", [part.numpy() for part in batch])
