"""Training state on disk, as plain arrays, so that an interrupted run goes on."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from schemas.errors import InputError
from screen.support.atomic import replacing

# Raise it when the names or meanings of the stored arrays change.
_VERSION = 2
_SECONDS_BETWEEN_SAVES = 30.0


def signature(*parts: Any) -> str:
    """A digest of the settings and arrays that a run depends on."""
    digest = hashlib.sha256(b"%d" % _VERSION)
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()


class Checkpoint:
    """Tensors and a few numbers, tied to the run with one signature."""

    def __init__(self, path: Path, run_signature: str) -> None:
        self._path = path
        self._signature = run_signature
        self._saved_at = time.monotonic()

    def restore(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        """Fill the tensors in place and return the numbers, or nothing if there is no state."""
        if not self._path.exists():
            return {}
        with safe_open(self._path, "pt") as file:
            metadata = file.metadata()
        if metadata["signature"] != self._signature:
            raise InputError(
                f"{self._path} is from a run with other data or settings, or of another version: "
                "repeat that command, or choose another output folder"
            )
        for name, value in load_file(self._path).items():
            tensors[name].detach().copy_(value)
        return json.loads(metadata["numbers"])

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES

    def save(self, tensors: dict[str, Tensor], numbers: dict[str, Any]) -> None:
        metadata = {"signature": self._signature, "numbers": json.dumps(numbers)}
        plain = {name: value.detach().contiguous() for name, value in tensors.items()}
        with replacing(self._path) as partial:
            save_file(plain, partial, metadata)
        self._saved_at = time.monotonic()
