"""The exact support vector machine, by sequential minimal optimisation on a stored kernel matrix."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.compiled import kernel, read_only
from mvaflow.proximity.gaussians import kernel_matrix

_TOLERANCE = 1e-3
"""On the optimality conditions, as in LIBSVM."""


@dataclass(frozen=True)
class Problem:
    """Minimise ½‖f‖² + Σ upper · max(0, r − ε) + lower · min(0, r + ε), where r = target − f(z) − offset.

    A regression has upper = −lower = C w. A classification has the targets ±1 and ε = 0, with
    (lower, upper) = (0, C w) for signal and (−C w, 0) for background. Targets have a spread of about 1.
    """

    target: FloatArray
    lower: FloatArray
    upper: FloatArray
    epsilon: float


@dataclass(frozen=True)
class Solution:
    """f(z) = Σ coefficient · exp(−γ |z − centre|²)."""

    centres: FloatArray
    coefficients: FloatArray
    offset: float
    fitted: FloatArray
    """f + offset for the training events."""


class ExactSolver:
    def __init__(self, z: FloatArray, gamma: float) -> None:
        self._z = z
        self._matrix = kernel_matrix(read_only(z), read_only(z.T), gamma)

    def solve(self, problem: Problem) -> Solution:
        arrays = (np.array(a, float) for a in (problem.target, problem.lower, problem.upper))
        dual, residual, offset = _optimise(self._matrix, *arrays, float(problem.epsilon))
        support = dual != 0
        return Solution(self._z[support], dual[support], offset, problem.target - residual + offset)


@kernel
def _tolls(u: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """The slope of ε|u| above and below u; infinite where a bound is in the way."""
    rising = np.inf if u >= upper else epsilon if u >= 0 else -epsilon
    falling = -np.inf if u <= lower else epsilon if u > 0 else -epsilon
    return rising, falling


@kernel
def _first_maximum(values: FloatArray) -> int:
    """Of float32 values that are not negative: they sort as their bits do, which vectorises."""
    bits, top, where = values.view(np.int32), np.int32(0), np.int32(len(values) - 1)
    for i in range(len(bits)):
        top = max(top, bits[i])
    for i in range(len(bits)):
        where = min(where, np.int32(i) if bits[i] == top else np.int32(len(bits)))
    return where


@kernel
def _optimise(
    matrix: FloatArray, target: FloatArray, lower: FloatArray, upper: FloatArray, epsilon: float
) -> tuple[FloatArray, FloatArray, float]:
    """The dual: minimise ½ uᵀKu − targetᵀu + ε Σ|u| with Σu = 0 and lower ≤ u ≤ upper.

    Each step raises one u and lowers another. The first has the steepest slope, and the second then gives
    the greatest fall (Fan, Chen and Lin's second-order rule). Returns u, target − Ku and the offset.
    """
    n = len(target)
    u, residual = np.zeros(n), target.copy()
    rising, falling, merit = np.empty(n), np.empty(n), np.empty(n, np.float32)
    for i in range(n):
        rising[i], falling[i] = _tolls(0.0, lower[i], upper[i], epsilon)
    floor = residual.min() - epsilon
    for step_count in range(200 * n + 100_000):
        for i in range(n):
            merit[i] = max(residual[i] - rising[i] - floor, 0.0)
        up = _first_maximum(merit)
        top, row = residual[up] - rising[up], matrix[up]
        if step_count % 16 == 0 or top == -np.inf:
            floor = (residual - falling).min()
            if not (residual - rising).max() - floor > _TOLERANCE:
                break
        for i in range(n):
            slope = np.float32(max(top - residual[i] + falling[i], 0.0))
            merit[i] = slope * slope / max(np.float32(1) - row[i], np.float32(1e-7))
        down = _first_maximum(merit)
        if not merit[down] > 0:
            continue
        ceiling = min(upper[up], 0.0) if u[up] < 0 else upper[up]
        bottom = max(lower[down], 0.0) if u[down] > 0 else lower[down]
        free = (top - residual[down] + falling[down]) / max(2 - 2.0 * row[down], 2e-7)
        step = min(free, ceiling - u[up], u[down] - bottom)
        u[up] = ceiling if step == ceiling - u[up] else u[up] + step
        u[down] = bottom if step == u[down] - bottom else u[down] - step
        other = matrix[down]
        for i in range(n):
            residual[i] -= step * (np.float64(row[i]) - other[i])
        for i in (up, down):
            rising[i], falling[i] = _tolls(u[i], lower[i], upper[i], epsilon)
    low, high = (residual - rising).max(), (residual - falling).min()
    return u, residual, high if low == -np.inf else low if high == np.inf else (low + high) / 2
