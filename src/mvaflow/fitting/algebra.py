"""Linear algebra on many small problems at once.

The last axis of every array counts the problems, so that each step of a factorisation is one long, contiguous
NumPy operation. LAPACK would spend more on entering each 3 × 3 problem than on solving it, and stops at the
first singular one.
"""

from contextlib import suppress

import numpy as np

from mvaflow.arrays import FloatArray

_DEPENDENT = 1e-12
# From this many columns on, LAPACK's blocked methods repay entering each problem.
_LARGE = 48


def dot(a: FloatArray, b: FloatArray) -> FloatArray:
    """Σ over the first axis of a·b."""
    return np.einsum("i...,i...->...", a, b)


def norm(vectors: FloatArray) -> FloatArray:
    return np.sqrt(dot(vectors, vectors))


def row_norms(matrix: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("ijb,ijb->ib", matrix, matrix))


def transposed(matrix: FloatArray) -> FloatArray:
    return matrix.swapaxes(0, 1)


def identity(n: int) -> FloatArray:
    return np.eye(n)[:, :, None]


def apply(matrix: FloatArray, vector: FloatArray) -> FloatArray:
    return np.einsum("ijb,jb->ib", matrix, vector)


def product(a: FloatArray, b: FloatArray) -> FloatArray:
    if a.shape[0] * a.shape[1] * b.shape[1] < 1000:
        return np.einsum("ijb,jkb->ikb", a, b)
    left, right = (np.ascontiguousarray(np.moveaxis(matrix, 2, 0)) for matrix in (a, b))
    return np.moveaxis(left @ right, 0, 2)


def reciprocal(x: FloatArray) -> FloatArray:
    """1/x, and 0 where x is 0."""
    return np.divide(1, x, out=np.zeros_like(x), where=x != 0)


def pivots(upper: FloatArray) -> FloatArray:
    return np.einsum("iib->ib", upper)


def triangle(columns: FloatArray, n_pivots: int | None = None, tolerance: float = _DEPENDENT) -> FloatArray:
    """R of A = QR by modified Gram–Schmidt, for A's `columns` (columns × rows × problems).

    Columns after the first `n_pivots` are right-hand sides b, which come back as Qᵀb; that is as stable as
    Householder's method (Björck 1967) and works in extended precision. A column that lies within a relative
    `tolerance` of the span of those before it gets a row of zeros.
    """
    n_pivots = len(columns) if n_pivots is None else n_pivots
    floors = tolerance * row_norms(columns[:n_pivots])
    if _LARGE <= n_pivots <= columns.shape[1] and columns.dtype == float:
        upper = np.moveaxis(np.asarray(np.linalg.qr(columns.T, mode="r"))[:, :n_pivots], 0, 2)
        if (np.abs(diagonal := pivots(upper[:, :n_pivots])) > floors).all():
            return upper * np.sign(diagonal)[:, None]
    rest = columns.copy()
    upper = np.zeros((n_pivots, len(columns), columns.shape[2]), columns.dtype)
    for j in range(n_pivots):
        length = norm(rest[j])
        upper[j, j] = np.where(length <= floors[j], 0, length)
        if j + 1 < len(columns):
            unit = rest[j] * reciprocal(upper[j, j])
            upper[j, j + 1 :] = apply(rest[j + 1 :], unit)
            rest[j + 1 :] -= upper[j, j + 1 :, None] * unit
    return upper


def cholesky(matrix: FloatArray) -> FloatArray:
    """R with RᵀR = matrix, from its upper half; NaN where it is not positive definite.

    Columns beyond the square are right-hand sides b, which come back as R⁻ᵀb.
    """
    if _LARGE <= len(matrix) == matrix.shape[1] and matrix.dtype == float:
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(matrix.T).T
    upper = np.zeros_like(matrix)
    for j in range(len(matrix)):
        row = matrix[j, j:] - dot(upper[:j, j, None], upper[:j, j:]) if j else matrix[0]
        upper[j, j:] = row / np.sqrt(np.where(row[0] > 0, row[0], np.nan))
    return upper


def solve_upper(upper: FloatArray, right: FloatArray) -> FloatArray:
    """R⁻¹b for a vector or a matrix b. The unknown of a zero pivot is 0."""
    n = len(upper)
    inverse_pivots = reciprocal(pivots(upper[:, :n]))
    batch = np.broadcast_shapes(right.shape[-1:], upper.shape[-1:])
    if n >= _LARGE and upper.dtype == right.dtype == float and inverse_pivots.all():
        from scipy.linalg import solve_triangular

        problems = (
            np.moveaxis(np.broadcast_to(a, a.shape[:-1] + batch), -1, 0) for a in (upper[:, :n], right)
        )
        solutions = [solve_triangular(r, b, check_finite=False) for r, b in zip(*problems, strict=True)]
        return np.moveaxis(np.array(solutions).reshape(batch + right.shape[:-1]), 0, -1)
    solution = np.empty(right.shape[:-1] + batch, upper.dtype)
    for j in reversed(range(n)):
        known = dot(upper[j, j + 1 : n], solution[j + 1 :]) if j + 1 < n else 0
        solution[j] = (right[j] - known) * inverse_pivots[j]
    return solution


def solve_lower(upper: FloatArray, right: FloatArray) -> FloatArray:
    """R⁻ᵀb."""
    return solve_upper(transposed(upper)[::-1, ::-1], right[::-1])[::-1]


def inverse(upper: FloatArray) -> FloatArray:
    """R⁻¹: a square root of the covariance (AᵀA)⁻¹ = R⁻¹R⁻ᵀ."""
    return solve_upper(upper, identity(len(upper)))


def dependent_columns(upper: FloatArray) -> list[int]:
    """The first problem's first dependent column, after those that it is a combination of; or nothing."""
    upper = upper[:, : len(upper), :1]
    missing = np.flatnonzero(pivots(upper)[:, 0] == 0)
    if not missing.size:
        return []
    j = int(missing[0])
    lengths = row_norms(transposed(upper))[:, 0]
    shares = np.abs(solve_upper(upper[:j, :j], upper[:j, j])[:, 0]) * lengths[:j]
    return [*np.flatnonzero(shares > 1e-6 * lengths[j]).tolist(), j]
