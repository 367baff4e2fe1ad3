"""Gradient boosting, for classes or for regression."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.boosting.binning import MAX_BINS
from mvaflow.boosting.flatness import Flatness
from mvaflow.boosting.forest import Boosted
from mvaflow.boosting.inputs import (
    MAX_CLASSES,
    Sample,
    checked,
    require_boosting_options,
    require_count,
    require_fraction,
    unit_weights,
)
from mvaflow.boosting.losses import HUBER, LOGISTIC, QUANTILE, SOFTMAX, SQUARED, weighted_quantile
from mvaflow.boosting.nodes import gain_shares, to_forests
from mvaflow.boosting.rounds import boost_binned
from mvaflow.boosting.workspace import CELLS, MAX_DEPTH, MAX_SYMMETRIC_DEPTH, Settings
from mvaflow.errors import InputError, suggest

PATIENCE = 20

_LOSSES = {
    "log_loss": LOGISTIC,
    "squared_error": SQUARED,
    "relative": SQUARED,
    "absolute_error": QUANTILE,
    "quantile": QUANTILE,
    "huber": HUBER,
}


def fit_gradient_boosting(
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray | None = None,
    *,
    loss: str = "log_loss",
    quantile: float | None = None,
    n_classes: int = 2,
    n_estimators: int,
    max_depth: int,
    learning_rate: float,
    min_samples_leaf: int = 20,
    l2_regularization: float = 0.0,
    subsample: float = 1.0,
    max_features: float = 1.0,
    max_bins: int = MAX_BINS,
    sample_splits: bool = True,
    symmetric: bool = False,
    pair_search: bool = False,
    validation: Sample | None = None,
    n_iter_no_change: int = PATIENCE,
    flatness: Flatness | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Boosted:
    """A forest that gives the log-odds of signal (`log_loss`) or the target (the other losses).

    With more than two classes each has a forest fₖ, and P(class k) ∝ exp(fₖ). A round then adds a tree to
    each forest in turn, and `n_estimators` and `n_iter_no_change` count rounds.

    `quantile` is the level for that loss, or the share of residuals that Huber's treats as squared (0.9).
    `l2_regularization` counts in mean weights, and `max_features` is the fraction that each split may use.
    With `sample_splits`, the splits are searched on a draw by importance, as `workspace.draw_size` says. With
    `validation`, training stops `n_iter_no_change` trees after the lowest loss, where the forest then ends.
    In a `symmetric` tree all nodes of a level share one cut. With `pair_search`, a tree may start on two
    features that matter only together; many classes go without that.
    `flatness` is a further term in the loss of two classes.
    """
    require_boosting_options(n_estimators, max_depth, learning_rate, min_samples_leaf)
    require_count("max_depth", max_depth, 1, MAX_DEPTH)
    if symmetric:
        require_count("max_depth of symmetric trees", max_depth, 1, MAX_SYMMETRIC_DEPTH)
    if not 0 <= l2_regularization < np.inf:
        raise InputError(f"l2_regularization must be 0 or more, not {l2_regularization!r}.")
    require_fraction("subsample", subsample)
    require_fraction("max_features", max_features)
    require_count("max_bins", max_bins, 2, MAX_BINS)
    require_count("n_iter_no_change", n_iter_no_change, 1)
    require_count("The number of classes", n_classes, 2, MAX_CLASSES)
    if loss not in _LOSSES:
        raise InputError(f"There is no loss {loss!r}. {suggest(str(loss), _LOSSES)}")
    level = _level(loss, quantile)
    samples = [
        _weighted(sample, loss, n_classes) for sample in ((x, y, weight), validation) if sample is not None
    ]
    x, y, weight = samples[0]
    if samples[-1][0].shape[1] != x.shape[1]:
        raise InputError(f"Training has {x.shape[1]} features, and validation {samples[-1][0].shape[1]}.")

    if loss == "log_loss":
        offset, unit = _log_odds(y, weight, n_classes), 1.0
    else:
        offset, unit = _centre_and_unit(y, weight, _LOSSES[loss], level)
        samples = [(x, (y - offset) / unit, weight) for x, y, weight in samples]
    offsets = np.atleast_1d(offset)
    settings = Settings(
        SOFTMAX if len(offsets) > 1 else _LOSSES[loss],
        n_estimators * len(offsets),
        max_depth,
        learning_rate,
        min_samples_leaf,
        l2_regularization,
        subsample,
        max_features,
        max_bins,
        level,
        patience=0 if validation is None else n_iter_no_change,
        seed=seed,
        sample_splits=sample_splits,
        n_scores=len(offsets),
        signed=weight.min() < 0,
        symmetric=symmetric,
        pair_search=pair_search,
    )
    start = offset if loss == "log_loss" else 0.0
    nodes, sizes, losses = boost_binned(settings, samples, threads, start, flatness)
    if not np.isfinite(nodes["value"]).all():
        raise InputError(f"Gradient boosting diverged. Lower learning_rate from {learning_rate:g}.")
    nodes["value"] *= unit
    if validation is None:
        return Boosted(to_forests(nodes, sizes, offsets), gain_shares(nodes, x.shape[1]))
    sizes = sizes[: max(int(np.argmin(losses)), 1) * len(offsets)]
    nodes = nodes[: sizes.sum()]
    losses = losses[1:] / samples[1][2].sum() * unit ** (1 if _LOSSES[loss] == QUANTILE else 2)
    return Boosted(to_forests(nodes, sizes, offsets), gain_shares(nodes, x.shape[1]), losses)


def _level(loss: str, quantile: float | None) -> float:
    if loss not in ("quantile", "huber"):
        return 0.5
    level = 0.9 if quantile is None and loss == "huber" else quantile
    if level is None or not 0 < level < 1:
        raise InputError(f"The {loss} loss needs a quantile between 0 and 1, not {level}.")
    return level


def _weighted(sample: Sample, loss: str, n_classes: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    x, y, weight = checked(sample, loss == "log_loss", n_classes)
    if loss == "relative":
        if y.min() <= 0:
            raise InputError(f"The relative loss needs a positive target, and the smallest is {y.min():g}.")
        was_positive, weight = weight.sum() > 0, weight * (y.min() / y) ** 2
        if was_positive and weight.sum() <= 0:
            raise InputError(
                "The relative loss divides each weight by the square of the target, and the negative weights "
                "then outweigh the others. Use 'loss: squared', or select larger targets."
            )
    if weight.sum() <= 0:
        raise InputError(
            f"The weights must have a positive sum, but {np.count_nonzero(weight < 0):,} negative ones "
            f"outweigh the rest in a set of {len(weight):,} events, which may be a part of the training "
            "sample. So many negative weights need more events."
        )
    return x, y, unit_weights(weight)


def _log_odds(y: FloatArray, weight: FloatArray, n_classes: int) -> float | FloatArray:
    """Of the second class against the first; or of each of many."""
    totals = np.array([(weight * (y == label)).sum() for label in range(n_classes)])
    if (found := np.count_nonzero(totals > 0)) < n_classes:
        raise InputError(
            f"Training needs {'two' if n_classes == 2 else n_classes} classes, each with a positive sum of "
            f"weights, and has {'one class' if found == 1 else found}."
        )
    log_odds = np.log(totals / totals[0])
    return log_odds if n_classes > 2 else float(log_odds[1])


def _centre_and_unit(y: FloatArray, weight: FloatArray, loss: int, level: float) -> tuple[float, float]:
    """The best constant, and a power of two that brings the residuals within the range of float32."""
    origin = y[np.argmax(weight)]
    unit = np.ldexp(1.0, np.frexp(np.abs(y - origin).max())[1])
    if loss == SQUARED:
        return float(origin + np.average(y - origin, weights=weight)), float(unit)
    # One of the values near the middle: unlike the mean, it costs no digits when there are outliers.
    origin = np.quantile(y[:: len(y) // 1000 + 1], 0.5, method="lower")
    residual = ((y - origin) / unit).astype(np.float32)
    centre = weighted_quantile(residual, weight, 0.5 if loss == HUBER else level, np.empty(CELLS))
    return float(origin + unit * centre), float(unit)
