"""The name for NumPy arrays in annotations. Docstrings give their shapes."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
