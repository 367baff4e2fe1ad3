"""Newton's step for a linear model with a ridge penalty, where the features Φ are many and float32."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.compiled import kernel
from mvaflow.models.proximity.gaussians import VECTORISED
from mvaflow.parallel import blocks, thread_map

_LEADING = 129
"""So many features have their part of the Hessian worked out. The first ones are the most correlated."""
_TOLERANCE = 0.2
"""Conjugate gradients end when the gradient that is left has this share of its first size."""
_MOST_ITERATIONS = 50
_VALUES = 2**23
"""In a thread's block of rows."""

_Part = tuple[IntArray, FloatArray]
"""Some rows, and a value for each."""


def times(features: FloatArray, w: FloatArray, threads: int) -> FloatArray:
    single = w.astype(np.float32)
    parts = thread_map(lambda rows: features[rows] @ single, _blocks(features, len(features)), threads)
    return np.concatenate(parts, dtype=float)


def newton_step(
    features: FloatArray, pull: FloatArray, curvature: FloatArray, w: FloatArray, threads: int
) -> FloatArray:
    """The s for which (1 + Φᵀ diag(curvature) Φ) s = Φᵀ pull − w, where most rows have no curvature.

    The whole Hessian of a thousand features costs more than the conjugate gradients that replace it. They
    are preconditioned by its leading block and its diagonal, so for few features the first one is exact.
    """
    pulling, curved = _in_blocks(features, pull), _in_blocks(features, curvature)
    left = _total(thread_map(partial(_sum_of_rows, features), pulling, threads)) - w
    n_leading = min(_LEADING, len(w))

    def hessian_parts(part: _Part) -> tuple[FloatArray, FloatArray]:
        leading, squares = _leading_and_squares(features, part, n_leading)
        return leading.T @ leading, squares

    block, diagonal = map(_total, zip(*thread_map(hessian_parts, curved, threads), strict=True))
    diagonal = diagonal * (1 + 1e-6) + 1
    block[np.diag_indices(n_leading)] = diagonal[:n_leading]
    if n_leading == len(w):
        return np.linalg.solve(block, left)
    inverse = np.linalg.inv(block)
    step, direction, size, first = np.zeros(len(w)), np.zeros(len(w)), np.inf, 0.0
    for _ in range(_MOST_ITERATIONS):
        scaled = np.append(inverse @ left[:n_leading], left[n_leading:] / diagonal[n_leading:])
        before, size = size, left @ scaled
        if not size > _TOLERANCE**2 * (first := first or size):
            break
        direction = scaled + size / before * direction
        product = partial(_curvature_times, features, direction.astype(np.float32))
        image = direction + _total(thread_map(product, curved, threads))
        length = size / (direction @ image)
        step += length * direction
        left -= length * image
    return step


def _blocks(features: FloatArray, n_rows: int) -> list[slice]:
    return blocks(max(n_rows, 1), _VALUES // features.shape[1])


def _in_blocks(features: FloatArray, values: FloatArray) -> list[_Part]:
    """The rows whose value is not zero, and their values."""
    rows = np.flatnonzero(values)
    return [(rows[block], values[rows[block]].astype(np.float32)) for block in _blocks(features, len(rows))]


def _total(parts: Sequence[FloatArray]) -> FloatArray:
    return np.sum(parts, axis=0, dtype=float)


@kernel(fastmath=VECTORISED)
def _sum_of_rows(features: FloatArray, part: _Part) -> FloatArray:
    rows, factors = part
    total = np.zeros(features.shape[1])
    for i in range(len(rows)):
        row, factor = features[rows[i]], factors[i]
        for j in range(len(row)):
            total[j] += factor * row[j]
    return total


@kernel(fastmath=VECTORISED)
def _leading_and_squares(features: FloatArray, part: _Part, n_leading: int) -> tuple[FloatArray, FloatArray]:
    """The leading columns of diag(√curvature) Φ, and every column's sum of squares."""
    rows, curvature = part
    leading, squares = np.empty((len(rows), n_leading), np.float32), np.zeros(features.shape[1])
    for i in range(len(rows)):
        row, scaled, root = features[rows[i]], leading[i], np.sqrt(curvature[i])
        for j in range(n_leading):
            scaled[j] = root * row[j]
        for j in range(len(row)):
            squares[j] += (root * row[j]) ** 2
    return leading, squares


@kernel(fastmath=VECTORISED)
def _curvature_times(features: FloatArray, direction: FloatArray, part: _Part) -> FloatArray:
    """Φᵀ diag(curvature) Φ direction, which reads each row from memory once."""
    rows, curvature = part
    total = np.zeros(features.shape[1], np.float32)
    for i in range(len(rows)):
        row, along = features[rows[i]], np.float32(0)
        for j in range(len(row)):
            along += row[j] * direction[j]
        along *= curvature[i]
        for j in range(len(row)):
            total[j] += along * row[j]
    return total
