"""Linear regression: ordinary least squares, unless another loss is asked for."""

from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.regressors import LinearRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.models.linear import Linear
from mvaflow.regressors.design import Design, minimise

_WELL_CONDITIONED = 1e-5
_DEPENDENT = 1e-12


def fit(data: TrainingSet, options: LinearRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    """Redundant inputs share their coefficient: the solution is the shortest, in units of their spreads."""
    design = Design.of(data.x, data.weight)
    spread = np.sqrt(np.abs(np.diag(design.gram)))
    varies = np.flatnonzero(spread)
    to_inputs = np.eye(len(spread))[:, varies] / spread[varies]
    gram = to_inputs.T @ design.gram @ to_inputs
    if len(varies) and np.linalg.eigvalsh(gram)[0] < _WELL_CONDITIONED:
        # The normal equations square the condition number, so these inputs are made orthogonal first.
        to_inputs = to_inputs @ _whitening(design.columns @ to_inputs, data.weight)
        white = Design.of(design.columns @ to_inputs, data.weight)
        coefficients, level = _solve(white, np.linalg.pinv(white.gram, hermitian=True), data.y, loss)
        model = design.model(to_inputs @ coefficients, level - white.centre @ coefficients)
    else:
        model = design.model(*_solve(design, to_inputs @ np.linalg.solve(gram, to_inputs.T), data.y, loss))
    return Fitted(model, info=describe(model, data))


def _solve(design: Design, inverse: FloatArray, y: FloatArray, loss: Loss) -> tuple[FloatArray, float]:
    return minimise(design, lambda projection, _: inverse @ projection, y, loss, np.zeros(1))[0]


def _whitening(columns: FloatArray, weight: FloatArray) -> FloatArray:
    """The matrix that makes the columns orthonormal under |w|, and leaves out what is redundant."""
    columns *= np.sqrt(np.abs(weight))[:, None]
    _, lengths, axes = np.linalg.svd(np.linalg.qr(columns, mode="r"), full_matrices=False)
    kept = lengths > _DEPENDENT * lengths[0]
    return axes[kept].T / lengths[kept]


def describe(model: Linear, data: TrainingSet) -> dict[str, Any]:
    return {
        "coefficients": dict(zip(data.features, model.coefficients, strict=True)),
        "offset": model.intercept,
    }
