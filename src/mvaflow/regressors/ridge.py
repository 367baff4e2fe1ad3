"""Ridge regression."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.regressors import Ridge
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.regressors.design import Design, Solve
from mvaflow.regressors.penalised import fit_penalised, slope_per_residual


def fit(data: TrainingSet, options: Ridge, seed: int, threads: int, loss: Loss) -> Fitted:
    """Minimises Σ w loss + alpha |β|²/2. With the squared loss, r²/2, alpha is scikit-learn's."""

    def candidates(design: Design) -> FloatArray:
        largest = np.abs(np.diag(design.gram)).max() or 1.0
        return largest * slope_per_residual(data, loss) * np.logspace(2, -9, 23)

    return fit_penalised(data, options.alpha, _solver, candidates, loss, seed, threads)


def _solver(gram: FloatArray, total: float) -> Solve:
    values, axes = np.linalg.eigh(gram)
    values = np.abs(values)  # Negative weights can make one negative, which would turn its axis round.
    return lambda projection, strength: axes @ (projection @ axes / (values + strength))
