"""Arrays that are slow to make, kept in the user's cache folder."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from screen.support.arrays import Array
from screen.support.atomic import replacing


def cached_arrays(
    name: str, identity: object, make: Callable[[], dict[str, Array]]
) -> dict[str, Array]:
    """The `repr` of `identity` must hold everything that the arrays depend on."""
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = home / "pahscreen" / f"{name}-{digest}.safetensors"
    with contextlib.suppress(OSError, SafetensorError):
        return load_file(path)
    arrays = {key: values.copy(order="C") for key, values in make().items()}
    # Without a place for the cache, the answer is only slower next time.
    with contextlib.suppress(OSError), replacing(path) as partial:
        partial.write_bytes(save(arrays))
    return arrays
