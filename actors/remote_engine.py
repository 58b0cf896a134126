"""An MLP engine whose network runs in another actor."""

from typing import Any

from actors.pool import ask
from schemas.errors import JobError
from screen.engines.mlp.engine import MlpEngine
from screen.engines.mlp.network import Batch
from screen.support.arrays import Array


class RemoteMlpEngine(MlpEngine):
    """Asks the `InferenceWorker` in `host` while that lives, and then `local`, if it may."""

    molecules_per_batch = 4096

    def __init__(self, local: MlpEngine, host: Any, may_use_cpu: bool) -> None:
        self.card = local.card
        self.vocabulary = local.vocabulary
        self.network = local.network
        self.model_hash = local.model_hash
        self._host = host
        self._may_use_cpu = may_use_cpu

    def infer(self, batch: Batch) -> list[Array]:
        if self._host is not None:
            try:
                return ask(self._host, "infer", [part.numpy() for part in batch])
            except JobError as error:
                if not self._may_use_cpu:
                    raise JobError(
                        f"the GPU is lost, and --device auto would go on without: {error}"
                    ) from None
                self._host = None
        return super().infer(batch)
