"""Infrared spectra of PAHs: predict them, and read databases of them.

Names load on first use, so that reading a database does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screen.database.reader import Database, open
    from screen.diagnostics.diagnosis import diagnose
    from screen.diagnostics.fitting import fit
    from screen.files.prediction import predict_file
    from screen.observations.reading import Observation
    from screen.prediction import predict
    from screen.spectra import Spectra

_HOMES = {
    "Database": "screen.database.reader",
    "open": "screen.database.reader",
    "diagnose": "screen.diagnostics.diagnosis",
    "fit": "screen.diagnostics.fitting",
    "Observation": "screen.observations.reading",
    "predict_file": "screen.files.prediction",
    "predict": "screen.prediction",
    "Spectra": "screen.spectra",
}
__all__ = [
    "Database",
    "Observation",
    "Spectra",
    "diagnose",
    "fit",
    "open",
    "predict",
    "predict_file",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'screen' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
