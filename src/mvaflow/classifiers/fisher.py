"""Fisher's linear discriminant."""

from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.classifiers import Fisher
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.moments import Moments, moments
from mvaflow.models.linear import Linear
from mvaflow.wording import ticked

_NO_SPREAD = 1e-10


def fit(data: TrainingSet, options: Fisher, seed: int, threads: int) -> Fitted:
    """t = w · (x − (μs + μb)/2) + ln(Ns/Nb), with w = V⁻¹ (μs − μb).

    V is the pooled covariance within the classes, and N a class's total weight. For Gaussian classes with
    one covariance, t is the log-odds of signal. J(w) = (w · (μs − μb))² / (wᵀ (Vs + Vb) w).
    With `classes`, each has such a t against the first, and the probabilities are in the ratios exp(t).
    """
    first, *others = classes = [moments(data.x, data.weight, rows, threads) for rows in data.class_rows()]
    within = sum(each.scatter for each in classes) / np.sum([each.total for each in classes])
    lines, infos = zip(*(_discriminant(each, first, within, data.features) for each in others), strict=True)
    if not data.classes:
        return Fitted(lines[0], cut=0.0, info=infos[0])
    coefficients = np.column_stack([np.zeros(len(within)), *(line.coefficients for line in lines)])
    logits = Linear(coefficients, np.array([0.0, *(line.intercept for line in lines)]))
    equation = (
        f"The log-odds against {ticked(data.classes[0])} are the offset plus each coefficient times its term."
    )
    by_class = {
        name: info | {"equation": equation} for name, info in zip(data.classes[1:], infos, strict=True)
    }
    return Fitted.of_log_odds(logits, data.classes, {"by_class": by_class})


def _discriminant(
    signal: Moments, background: Moments, within: FloatArray, features: tuple[str, ...]
) -> tuple[Linear, dict[str, Any]]:
    difference = signal.mean - background.mean
    w = _solve(within, difference)
    offset = float(np.log(signal.total / background.total) - w @ (signal.mean + background.mean) / 2)
    spread = w @ (signal.scatter / signal.total + background.scatter / background.total) @ w
    info = {
        "coefficients": dict(zip(features, w, strict=True)),
        "offset": offset,
        "separation": (w @ difference) ** 2 / spread if spread > 0 else None,
    }
    return Linear(w, offset), info


def _solve(covariance: FloatArray, difference: FloatArray) -> FloatArray:
    """V⁻¹ Δ in units of each feature's spread, so that their sizes do not matter."""
    scale = np.sqrt(np.abs(np.diag(covariance)) + _NO_SPREAD * difference**2)
    varies = np.flatnonzero(scale > 0)
    scale = scale[varies]
    variances, axes = np.linalg.eigh(covariance[np.ix_(varies, varies)] / np.outer(scale, scale))
    variances = np.abs(variances)  # Negative weights can make one negative, which would turn its axis round.
    along = axes.T @ (difference[varies] / scale)
    # An axis with no spread is a redundant feature, unless the classes lie apart on it.
    along[(variances < _NO_SPREAD) & (along**2 < _NO_SPREAD)] = 0.0
    w = np.zeros(len(difference))
    w[varies] = axes @ (along / np.maximum(variances, _NO_SPREAD)) / scale
    return w
