"""The support vector machine of a large sample: kernels on a few landmarks, fitted by Newton's method."""

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtri

from mvaflow.arrays import FloatArray
from mvaflow.compiled import read_only
from mvaflow.learning.proximity.exact import ExactSolver, Problem, Solution
from mvaflow.learning.proximity.newton_steps import newton_step, times
from mvaflow.learning.tuning import thin
from mvaflow.memory import require_memory
from mvaflow.models.proximity.cells import condense
from mvaflow.models.proximity.gaussians import kernel_matrix, kernel_sums
from mvaflow.parallel import blocks, thread_map

_LANDMARKS = (64, 128, 256, 512, 1024)
_MOST_VALUES = 2**28
"""Of events × landmarks, beyond which events are thinned: landmarks matter more."""
_MISSED = 0.003
"""There are enough landmarks when they miss no more than this of an average event's kernel."""
_SOUND = 1e-5
"""A landmark that adds less than this to the kernels of those before it would amplify float32's rounding."""
_ROUNDING = 0.1
"""The width over which the corners of the loss are rounded, to give it a second derivative."""
_START_COST = 30
"""The highest C of the machine to start from. A higher one takes long, and fits its few events' noise."""
_BLOCK = 2048
_ITERATIONS = 60


class NystroemSolver:
    """φ(z) = L⁻¹ k(landmarks, z), so that φ(z) · φ(z′) ≈ k(z, z′). A first 1 carries the offset.

    L is the Cholesky factor of the landmarks' own kernels, with the landmark that adds most always next.
    """

    def __init__(self, z: FloatArray, weight: FloatArray, gamma: float, seed: int, threads: int) -> None:
        self._all, self._gamma, self._seed = z, gamma, seed
        rows, kept = thin(weight, 30_000, seed)
        probes, shares = thin(kept, 1000, seed)
        for count in _LANDMARKS:
            self._place_landmarks(condense(z[rows], kept, count).means.astype(np.float32))
            caught = np.square(self._map(z[rows[probes]])[:, 1:]).sum(axis=1)
            if 1 - np.average(caught, weights=shares) < _MISSED:
                break
        self._rows, kept = thin(weight, _MOST_VALUES // count, seed)
        self._z = z = z[self._rows]
        self._factor = kept / weight[self._rows]
        work = f"A support vector machine on {len(z):,} events"
        require_memory(4.0 * len(z) * (count + z.shape[1] + 40), work, "Use fewer events, or another method.")
        self._features = np.empty((len(z), len(self._landmarks) + 1), np.float32)
        thread_map(lambda rows: self._map(z[rows], self._features[rows]), blocks(len(z), _BLOCK), threads)

    def _place_landmarks(self, landmarks: FloatArray) -> None:
        self._landmarks = landmarks
        factor, order, rank, _ = dpstrf(self._kernel(landmarks).astype(float), _SOUND)
        self._landmarks = landmarks[order[:rank] - 1]
        self._whiten = dtrtri(np.triu(factor[:rank, :rank]))[0].astype(np.float32)

    def _kernel(self, z: FloatArray) -> FloatArray:
        return kernel_matrix(read_only(z), read_only(self._landmarks.T), self._gamma)

    def _map(self, z: FloatArray, out: FloatArray | None = None) -> FloatArray:
        kernels = self._kernel(z)
        features = np.empty((len(z), kernels.shape[1] + 1), np.float32) if out is None else out
        features[:, 0] = 1
        for part in blocks(kernels.shape[1], 128):  # Below these columns the triangle holds only zeros.
            np.matmul(kernels[:, : part.stop], self._whiten[: part.stop, part], out=features[:, 1:][:, part])
        return features

    def _start(self, problem: Problem) -> FloatArray:
        """The exact solution for a small part of the events, projected on the landmarks."""
        cost = problem.upper - problem.lower
        rows, kept = thin(cost, 1000, self._seed)
        factor = kept / np.where(cost[rows] > 0, cost[rows], 1)
        factor *= min(_START_COST / kept.mean(), 1)
        solution = ExactSolver(self._z[rows], self._gamma).solve(problem.take(rows, factor))
        at_landmarks = self._sums(self._landmarks, solution.centres, solution.coefficients)
        return np.append(solution.offset, at_landmarks @ self._whiten)

    def solve(self, problem: Problem, like: Solution | None = None, threads: int = 1) -> Solution:
        """It is quicker from the solution of a `like` problem."""
        problem = problem.take(self._rows, self._factor)
        w = self._start(problem) if like is None else like.state
        penalised = np.append(0, np.ones(len(w) - 1))
        stiffness = np.maximum(problem.upper, -problem.lower) / _ROUNDING
        residual = problem.target - times(self._features, w, threads)
        for _ in range(_ITERATIONS):
            pull = _pull(problem, stiffness, residual)
            curved = (pull > problem.lower) & (pull < problem.upper) & (np.abs(residual) >= problem.epsilon)
            step = newton_step(self._features, pull, stiffness * curved, penalised * w, threads)
            change = times(self._features, step, threads)
            length = _line_search(
                problem, stiffness, residual, change, w @ (penalised * step), step @ (penalised * step)
            )
            w, residual = w + length * step, residual - length * change
            if np.average(change**2, weights=stiffness) < 0.01**2 * min(residual.var(), 1) or length == 0:
                break
        coefficients, fitted = self._whiten @ w[1:], problem.target - residual
        if len(self._z) < len(self._all):
            fitted = w[0] + self._sums(self._all, self._landmarks, coefficients)
        return Solution(self._landmarks, coefficients, float(w[0]), fitted, w)

    def _sums(self, z: FloatArray, centres: FloatArray, coefficients: FloatArray) -> FloatArray:
        return kernel_sums(read_only(z), read_only(centres.T), read_only(coefficients), self._gamma)


def _pull(problem: Problem, stiffness: FloatArray, residual: FloatArray) -> FloatArray:
    """The slope of the rounded loss at each residual."""
    excess = residual - np.clip(residual, -problem.epsilon, problem.epsilon) if problem.epsilon else residual
    return np.minimum(np.maximum(stiffness * excess, problem.lower), problem.upper)


def _line_search(
    problem: Problem,
    stiffness: FloatArray,
    residual: FloatArray,
    change: FloatArray,
    first: float,
    second: float,
) -> float:
    """A length of the step at which the objective's slope has nearly vanished. The slope only rises."""

    def slope(length: float) -> float:
        return first + length * second - _pull(problem, stiffness, residual - length * change) @ change

    if (start := slope(0)) >= 0:
        return 0.0
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(40):
        if abs(here := slope(length)) < -0.1 * start:
            break
        low, high = (length, high) if here < 0 else (low, length)
        length = min((low + high) / 2, 2 * length)
    return length
