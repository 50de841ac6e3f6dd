"""The array type that signatures use. Docstrings give shapes and units."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
