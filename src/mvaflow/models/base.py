"""What every trained model and every transformation of the features is.

Each is a frozen dataclass in a module of `mvaflow.models`. Its fields may be numbers, text, arrays, other
models and transformations, and tuples and dicts of those. It is stored under the name '<module>.<Class>',
with its fields' names: all later releases must read those, so add to them and never rename them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.parallel import blocks, thread_map

BLOCK = 16_384
"""Events that are scored or summed at a time. It bounds the memory of float64 intermediates."""


class Model(ABC):
    runs_code: ClassVar[bool] = False
    """Whether using it runs code that the stored files choose."""
    takes_rows: ClassVar[bool] = False
    """Whether the models that it is made of may give a row of values for each event."""

    @property
    def output_shape(self) -> tuple[int, ...]:
        """Of what it gives for one event: () for a number, or (n,) for a row, as of n classes."""
        return ()

    @abstractmethod
    def predict(self, x: FloatArray) -> FloatArray:
        """A float64 or a row of them for each row of `x`, which is float32 or float64 and stays as is."""

    @abstractmethod
    def check(self, n_features: int) -> None:
        """Raise ValueError unless `predict` is safe on that many columns. Files may come from anywhere."""


class Transform(ABC):
    @abstractmethod
    def apply(self, x: FloatArray) -> FloatArray:
        """New float64 columns for the rows of `x`."""

    @abstractmethod
    def check(self, n_features: int) -> int:
        """The number of columns that `apply` makes from that many, or ValueError if it cannot."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def require_array(name: str, array: FloatArray, *shape: int | None, kinds: str = "f") -> None:
    """`array` has this shape, where None is any length, and one of these NumPy kinds of dtype."""
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    require(fits, f"{name} has the shape {array.shape}, which does not fit the rest")
    require(array.dtype.kind in kinds, f"{name} cannot have the type {array.dtype}")


def require_offset(name: str, offset: float | FloatArray, shape: tuple[int, ...]) -> None:
    """`offset` can be added to outputs of this shape, which is that of a number or of a row."""
    require(len(shape) <= 1 and 0 not in shape, f"an event cannot have outputs of the shape {shape}")
    if isinstance(offset, np.ndarray):
        require_array(name, offset, *shape)


def require_indices(name: str, array: IntArray, stop: int, *shape: int | None, start: int = 0) -> None:
    """`array` has this shape and holds whole numbers in range(start, stop)."""
    require_array(name, array, *shape, kinds="iu")
    require(((array >= start) & (array < stop)).all(), f"{name} points outside {start} to {stop - 1}")


_computed: ContextVar[dict[Any, Any] | None] = ContextVar("computed", default=None)


def once(function: Callable[..., FloatArray], *arrays: FloatArray) -> FloatArray:
    """`function(*arrays)`, or the result that it gave for these very arrays earlier in the block.

    A model calls its parts through this, so that a part that several outputs share is computed once. The
    result must stay unchanged.
    """
    if (computed := _computed.get()) is None:
        return function(*arrays)
    key = function, *map(id, arrays)
    if key not in computed:
        computed[key] = function(*arrays), arrays  # An id is unique only while its array lives.
    return computed[key][0]


def predict_outputs(
    models: Mapping[str, Model], x: FloatArray, rows: IntArray | None = None, threads: int = 1
) -> dict[str, FloatArray]:
    """Each model's `predict(x[rows])`, block by block, so that no copy of the whole sample is made."""
    n_rows = len(x if rows is None else rows)
    outputs = {name: np.empty((n_rows, *model.output_shape)) for name, model in models.items()}

    def score(block: slice) -> None:
        features = x[block if rows is None else rows[block]]
        token = _computed.set({} if len(models) > 1 else None)
        try:
            for name, model in models.items():
                outputs[name][block] = once(model.predict, features)
        finally:
            _computed.reset(token)

    thread_map(score, blocks(n_rows, BLOCK), threads)
    return outputs


def predict(model: Model, x: FloatArray, rows: IntArray | None = None, threads: int = 1) -> FloatArray:
    """`predict_outputs` for one model."""
    return predict_outputs({"": model}, x, rows, threads)[""]
