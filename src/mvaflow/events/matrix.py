"""The feature matrix, written to its .npy file chunk by chunk so that loading never holds it in memory."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.events.columns import narrowest_float
from mvaflow.events.readers.table import row_ranges


def in_order_of(wanted: Iterable[str], names: Iterable[str], x: FloatArray) -> FloatArray:
    """The `wanted` columns of `x`, whose own are `names`. Each file has an order of its own."""
    places = {name: j for j, name in enumerate(names)}
    if (columns := [places[name] for name in wanted]) == list(places.values()):
        return x
    x = x.take(columns, axis=1)
    return x.astype(narrowest_float([x]), copy=False)


class MatrixFile:
    """Stays float32 until a chunk needs float64."""

    def __init__(self, path: Path, n_features: int) -> None:
        self.path, self.n_features = path, n_features
        self.n_rows = 0
        self.dtype = np.dtype(np.float32)
        path.touch()
        self._write_header()

    def _write_header(self) -> None:
        # NumPy pads the header so that the number of rows can grow in place.
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": (self.n_rows, self.n_features)}
        with self.path.open("r+b") as file:
            np.lib.format.write_array_header_1_0(file, header)

    def append(self, x: FloatArray) -> None:
        if x.itemsize > self.dtype.itemsize:
            self._rewrite(range(self.n_features), x.dtype)
        with self.path.open("ab") as file:
            file.write(np.ascontiguousarray(x, self.dtype).data)
        self.n_rows += len(x)
        self._write_header()

    def mapped(self) -> FloatArray:
        return np.asarray(np.load(self.path, mmap_mode="r"))

    def keep(self, columns: Sequence[int]) -> None:
        """Drop all other columns. Those that stay may fit float32."""
        x = self.mapped()
        dtype = narrowest_float(x[start:stop, columns] for start, stop in row_ranges(*x.shape))
        self._rewrite(columns, np.dtype(dtype))

    def _rewrite(self, columns: Sequence[int], dtype: np.dtype) -> None:
        old = self.mapped()
        self.path.unlink()  # The mapping outlives the name.
        self.path.touch()
        self.n_features, self.n_rows, self.dtype = len(columns), 0, dtype
        self._write_header()
        for start, stop in row_ranges(*old.shape):
            self.append(old[start:stop].take(columns, axis=1).astype(dtype, copy=False))
