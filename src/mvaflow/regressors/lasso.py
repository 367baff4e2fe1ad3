"""The lasso: a penalty that sets useless coefficients to zero."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.compiled import kernel
from mvaflow.config.regressors import Lasso
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.regressors.design import Design, Solve
from mvaflow.regressors.penalised import fit_penalised, slope_per_residual

_MOST_SWEEPS = 10_000
_SETTLED = 1e-16
"""A sweep that gains less than this share of the explained sum of squares is the last."""
_ROUNDING = 1e-12


def fit(data: TrainingSet, options: Lasso, seed: int, threads: int, loss: Loss) -> Fitted:
    """Minimises Σ w loss / Σ w + alpha Σ|β|. With the squared loss, r²/2, alpha is scikit-learn's."""

    def candidates(design: Design) -> FloatArray:
        all_zero = np.abs(design.project(data.y)[0]).max() / data.weight.sum() or 1.0
        return all_zero * slope_per_residual(data, loss) * np.logspace(0, -5, 31)

    return fit_penalised(data, options.alpha, _solver, candidates, loss, seed, threads)


def _solver(gram: FloatArray, total: float) -> Solve:
    """Each solution starts from the last."""
    coefficients = np.zeros(len(gram))
    values, axes = np.linalg.eigh(gram)
    # With negative weights the loss can fall without end along an axis. It is turned round, as for ridge.
    falling = values < -_ROUNDING * np.abs(values).max(initial=0)
    gram = gram - 2 * (axes[:, falling] * values[falling]) @ axes[:, falling].T

    def solve(projection: FloatArray, strength: float) -> FloatArray:
        _descend(gram, projection, strength * total, coefficients)
        return coefficients.copy()

    return solve


@kernel
def _descend(gram: FloatArray, projection: FloatArray, threshold: float, beta: FloatArray) -> None:
    """Coordinate descent on βᵀ gram β / 2 − projection·β + threshold Σ|β|, in place."""
    n = len(beta)
    slope = projection.copy()
    for j in range(n):
        for k in range(n):
            slope[j] -= gram[j, k] * beta[k]
    for _ in range(_MOST_SWEEPS):
        gain, explained = 0.0, 0.0
        for j in range(n):
            if gram[j, j] <= 0:
                continue
            free = slope[j] + gram[j, j] * beta[j]
            new = (free - min(max(free, -threshold), threshold)) / gram[j, j]
            change = new - beta[j]
            if change != 0:
                beta[j] = new
                gain += gram[j, j] * change * change
                for k in range(n):
                    slope[k] -= gram[j, k] * change
            explained += new * projection[j]
        if gain <= _SETTLED * abs(explained):
            return
