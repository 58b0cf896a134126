"""The GPU layout: CPU actors make inputs, and send them in large batches to a GPU actor."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from schemas.errors import InputError, JobError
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


def send_inference_to(engine: Any, host: Any, may_use_cpu: bool) -> None:
    """Make an MLP engine ask the actor `host`, in place of its own network, while that lives."""
    from actors.pool import ask

    own_inference = engine.infer

    def infer(batch: Any) -> Any:
        try:
            return ask(host, "infer", [part.numpy() for part in batch])
        except JobError as error:
            if not may_use_cpu:
                raise JobError(
                    f"the GPU is lost, and --device auto would go on without: {error}"
                ) from None
            engine.infer = own_inference
            return own_inference(batch)

    engine.molecules_per_batch = _MOLECULES_PER_BATCH
    engine.infer = infer
