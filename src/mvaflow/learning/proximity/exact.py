"""The exact support vector machine, by sequential minimal optimisation on a stored kernel matrix."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.compiled import kernel, read_only
from mvaflow.memory import require_memory
from mvaflow.models.proximity.gaussians import kernel_matrix

_TOLERANCE = 1e-3
"""On the optimality conditions, as in LIBSVM."""
_WORKING = 96
_ROUNDS = 5000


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

    def take(self, rows: IntArray, factor: FloatArray) -> "Problem":
        """For some events, each of which stands for `factor` times its own weight."""
        return Problem(self.target[rows], self.lower[rows] * factor, self.upper[rows] * factor, self.epsilon)


@dataclass(frozen=True)
class Solution:
    """f(z) = Σ coefficient · exp(−γ |z − centre|²)."""

    centres: FloatArray
    coefficients: FloatArray
    offset: float
    fitted: FloatArray
    """f + offset for the training events."""
    state: FloatArray
    """In the solver's own terms, for it to start from."""


class ExactSolver:
    """The dual: minimise ½ uᵀKu − targetᵀu + ε Σ|u| with Σu = 0 and lower ≤ u ≤ upper.

    Each round works on a few hundred events: those farthest from the optimality conditions, and those of the
    round before that lie between their bounds.
    """

    def __init__(self, z: FloatArray, gamma: float) -> None:
        require_memory(4.0 * len(z) ** 2, f"The kernel matrix of {len(z):,} events", "Use another method.")
        self._z = z
        self._matrix = kernel_matrix(read_only(z), read_only(z.T), gamma)

    def solve(self, problem: Problem, like: Solution | None = None, threads: int = 1) -> Solution:
        """It takes what `NystroemSolver.solve` does, but needs neither a start nor threads."""
        u, residual, epsilon = np.zeros(len(self._z)), problem.target.astype(float), float(problem.epsilon)
        lower, upper = problem.lower.astype(float), problem.upper.astype(float)
        free = np.empty(0, np.intp)
        for _ in range(_ROUNDS):
            rising, falling = _all_penalty_slopes(u, lower, upper, epsilon)
            up, down = residual - rising, residual - falling
            if not (gap := up.max() - down.min()) > _TOLERANCE:
                break
            count = min(_WORKING, len(u) - 1)
            worst = (np.argpartition(values, count)[: count + 1] for values in (-up, down))
            rows = np.unique(np.concatenate([free, *worst]))
            tolerance = max(gap / 4, _TOLERANCE / 2)
            _improve(self._matrix, rows, u, residual, lower[rows], upper[rows], epsilon, tolerance)
            free = rows[(u[rows] > lower[rows]) & (u[rows] < upper[rows]) & (u[rows] != 0)]
            free = free[:: len(free) // (4 * _WORKING) + 1]
        ends = [end for end in (up.max(), down.min()) if np.isfinite(end)]
        offset, support = float(np.mean(ends)), u != 0
        return Solution(self._z[support], u[support], offset, problem.target - residual + offset, u)


@kernel
def _penalty_slopes(u: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """The slope of ε|u| above and below u; infinite where a bound is in the way."""
    rising = np.inf if u >= upper else epsilon if u >= 0 else -epsilon
    falling = -np.inf if u <= lower else epsilon if u > 0 else -epsilon
    return rising, falling


@kernel
def _first_maximum(values: FloatArray) -> np.int32:
    """Of float32 values that are not negative: they sort as their bits do, which vectorises."""
    bits, top, where = values.view(np.int32), np.int32(0), np.int32(len(values) - 1)
    for i in range(len(bits)):
        top = max(top, bits[i])
    for i in range(len(bits)):
        where = min(where, np.int32(i) if bits[i] == top else np.int32(len(bits)))
    return where


@kernel
def _all_penalty_slopes(
    u: FloatArray, lower: FloatArray, upper: FloatArray, epsilon: float
) -> tuple[FloatArray, FloatArray]:
    rising, falling = np.empty(len(u)), np.empty(len(u))
    for i in range(len(u)):
        rising[i], falling[i] = _penalty_slopes(u[i], lower[i], upper[i], epsilon)
    return rising, falling


@kernel
def _improve(
    whole: FloatArray,
    rows: IntArray,
    all_u: FloatArray,
    all_residuals: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    epsilon: float,
    tolerance: float,
) -> None:
    """Optimise u in `rows`, and keep all residuals, target − Ku, up to date.

    Each step raises one u and lowers another. The first has the steepest slope, and the second then gives
    the greatest fall (Fan, Chen and Lin's second-order rule).
    """
    n = len(rows)
    u, residual, merit = all_u[rows], all_residuals[rows], np.empty(n, np.float32)
    matrix, copied = np.empty((n, n), np.float32), np.zeros(n, np.bool_)
    rising, falling = _all_penalty_slopes(u, lower, upper, epsilon)
    floor = 0.0
    for count in range(20 * n):
        if count % 16 == 0:
            floor = (residual - falling).min()
            if not (residual - rising).max() - floor > tolerance:
                break
        for i in range(n):
            merit[i] = max(residual[i] - rising[i] - floor, 0.0)
        up = _first_maximum(merit)
        top, row = residual[up] - rising[up], _row(whole, rows, matrix, copied, up)
        for i in range(n):
            slope = np.float32(max(top - residual[i] + falling[i], 0.0))
            merit[i] = slope * slope / max(np.float32(1) - row[i], np.float32(1e-7))
        down = _first_maximum(merit)
        if not merit[down] > 0:
            continue
        ceiling = min(upper[up], 0.0) if u[up] < 0 else upper[up]
        bottom = max(lower[down], 0.0) if u[down] > 0 else lower[down]
        best = (top - residual[down] + falling[down]) / max(2 - 2.0 * row[down], 2e-7)
        step = min(best, ceiling - u[up], u[down] - bottom)
        u[up] = ceiling if step == ceiling - u[up] else u[up] + step
        u[down] = bottom if step == u[down] - bottom else u[down] - step
        other = _row(whole, rows, matrix, copied, down)
        for i in range(n):
            residual[i] -= step * (np.float64(row[i]) - other[i])
        for i in (up, down):
            rising[i], falling[i] = _penalty_slopes(u[i], lower[i], upper[i], epsilon)
    for i in range(n):
        change, row = u[i] - all_u[rows[i]], whole[rows[i]]
        all_u[rows[i]] = u[i]
        if change != 0:
            for j in range(len(row)):
                all_residuals[j] -= change * row[j]


@kernel
def _row(whole: FloatArray, rows: IntArray, matrix: FloatArray, copied: BoolArray, i: int) -> FloatArray:
    """Row i of whole[rows][:, rows], which is copied when it is first needed."""
    row, source = matrix[i], whole[rows[i]]
    if not copied[i]:
        copied[i] = True
        for j in range(len(rows)):
            row[j] = source[rows[j]]
    return row
