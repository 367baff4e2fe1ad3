"""Array types, named once."""

from typing import Any

from numpy.typing import NDArray

# The names document intent. NumPy's stubs lose the dtype in most arithmetic, so it is left open.
FloatArray = NDArray[Any]
IntArray = NDArray[Any]
BoolArray = NDArray[Any]
