"""Infrared spectra of PAHs: predict them, and read databases of them.

Names load on first use, so that reading a database does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from screen.database.reader import Database, open
    from screen.prediction import predict
    from screen.spectra import Spectra

_HOMES = {
    "Database": "screen.database.reader",
    "open": "screen.database.reader",
    "predict": "screen.prediction",
    "Spectra": "screen.spectra",
}
__all__ = ["Database", "Spectra", "open", "predict"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'screen' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
