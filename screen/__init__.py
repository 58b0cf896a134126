"""Infrared spectra of PAHs: predict them, and read databases of them.

Names load on first use, so that reading a database does not wait for torch.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screen.api.database import Database, open
    from screen.api.observations import diagnose, fit, ratio_grid
    from screen.engines.prediction import predict
    from screen.formats.fields import read_field
    from screen.formats.observations.observation import Observation
    from screen.pipeline.file_prediction import predict_file
    from screen.pipeline.merging import merge
    from screen.spectra.spectra import Spectra

_HOMES = {
    "Database": "screen.api.database",
    "open": "screen.api.database",
    "diagnose": "screen.api.observations",
    "fit": "screen.api.observations",
    "ratio_grid": "screen.api.observations",
    "Observation": "screen.formats.observations.observation",
    "predict_file": "screen.pipeline.file_prediction",
    "predict": "screen.engines.prediction",
    "merge": "screen.pipeline.merging",
    "read_field": "screen.formats.fields",
    "Spectra": "screen.spectra.spectra",
}
__all__ = [
    "Database",
    "Observation",
    "Spectra",
    "diagnose",
    "fit",
    "merge",
    "open",
    "predict",
    "predict_file",
    "ratio_grid",
    "read_field",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'screen' has no attribute {name!r}")
    _require_our_schemas()
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    """For completion, which cannot see names that are not loaded yet."""
    return __all__


def _require_our_schemas() -> None:
    """A user's own schemas.py comes first on the import path, and would fail without a hint."""
    found = find_spec("schemas")
    ours = Path(__file__).resolve().parent.parent / "schemas"
    if found and found.origin and Path(found.origin).resolve().parent != ours:
        raise ImportError(
            f"{found.origin} hides pahscreen's own package `schemas`: "
            "rename it, or start Python in another folder"
        )
