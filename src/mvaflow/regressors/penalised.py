"""A linear fit with a penalty, whose strength is cross-validated unless it is given."""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.losses import Loss
from mvaflow.parallel import thread_map
from mvaflow.regressors.design import Design, Solve, minimise
from mvaflow.regressors.linear import describe
from mvaflow.seeds import derive_seed

Solver = Callable[[Design], Solve]

_ROUGH = 3e-3
"""The tolerance that is enough to compare penalties."""


def held_out_losses(
    data: TrainingSet, folds: list[Fold], solver: Solver, alphas: FloatArray, loss: Loss, threads: int
) -> FloatArray:
    """The mean loss for each of the descending `alphas`, of events that the fit did not see."""

    def summed(fold: Fold) -> list[float]:
        design = Design.of(data.x[fold.train], data.weight[fold.train])
        path = minimise(design, solver(design), data.y[fold.train], loss, alphas, tolerance=_ROUGH)
        coefficients, levels = (np.array(part) for part in zip(*path, strict=True))
        outputs = coefficients @ (data.x[fold.test] - design.centre).T + levels[:, None]
        y, weight = data.y[fold.test], data.weight[fold.test]
        return [weight @ loss.per_event(output, y)[0] for output in outputs]

    return np.sum(thread_map(summed, folds, threads), axis=0) / data.weight.sum()


def fit_penalised(
    data: TrainingSet,
    alpha: float | None,
    solver: Solver,
    candidates: Callable[[Design], FloatArray],
    loss: Loss,
    seed: int,
    threads: int,
) -> Fitted:
    """`candidates` gives the descending values of alpha to try."""
    design, notes = Design.of(data.x, data.weight), []
    if alpha is None:
        alphas = candidates(design)
        folds = cross_validation_folds(data, derive_seed(seed, "penalty"), has_classes=False)
        alpha = float(alphas[np.argmin(held_out_losses(data, folds, solver, alphas, loss, threads))])
        notes.append(f"Cross-validation inside the training sample chose alpha = {alpha:.3g}.")
    model = design.model(*minimise(design, solver(design), data.y, loss, np.array([alpha]))[0])
    return Fitted(model, info=describe(model, data) | {"alpha": alpha, "notes": notes})


def slope_per_residual(data: TrainingSet, loss: Loss) -> float:
    """The loss's slope over the residual, for a constant fit: the scale of alpha, against least squares."""
    residual = data.y - np.median(data.y)
    slope = loss.per_event(residual, np.zeros(len(residual)))[1]
    return float(np.abs(slope).sum() / np.abs(residual).sum()) if residual.any() else 1.0
