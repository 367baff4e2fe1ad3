"""A linear fit with a penalty, whose strength is cross-validated unless it is given."""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.losses import Loss
from mvaflow.parallel import blocks, thread_map
from mvaflow.regressors.design import Design, Solve, minimise
from mvaflow.regressors.linear import describe
from mvaflow.seeds import derive_seed

Solver = Callable[[FloatArray, float], Solve]
"""solver(Xᵀ W X, Σ w)."""

_ROUGH = 3e-3
"""The tolerance that is enough to compare penalties."""


def held_out_losses(
    data: TrainingSet, folds: list[Fold], solver: Solver, alphas: FloatArray, loss: Loss, threads: int
) -> FloatArray:
    """The mean loss for each of the descending `alphas`, of events that the fit did not see."""

    def summed(fold: Fold) -> list[float]:
        design = Design.of(data.x[fold.train], data.weight[fold.train])
        path = minimise(
            design,
            solver(design.gram, design.weight.sum()),
            data.y[fold.train],
            loss,
            alphas,
            tolerance=_ROUGH,
        )
        coefficients, levels = (np.array(part) for part in zip(*path, strict=True))
        outputs = coefficients @ (data.x[fold.test] - design.centre).T + levels[:, None]
        y, weight = data.y[fold.test], data.weight[fold.test]
        return [float(weight @ loss.per_event(output, y)[0]) for output in outputs]

    return np.sum(thread_map(summed, folds, threads), axis=0) / data.weight.sum()


def held_out_squares(
    design: Design, y: FloatArray, folds: list[Fold], solver: Solver, alphas: FloatArray
) -> FloatArray:
    """`held_out_losses` for the squared loss, from each fold's sums of products: one pass in all."""
    y = y - np.average(y, weights=design.weight)

    def products(rows: IntArray) -> FloatArray:
        z = np.column_stack([np.ones(len(rows)), design.columns.take(rows, axis=0), y[rows]])
        return (z.T * design.weight[rows]) @ z

    tests = (fold.test for fold in folds)
    sums = np.array([sum(products(rows[block]) for block in blocks(len(rows), 2048)) for rows in tests])
    losses = np.zeros(len(alphas))
    for held_out, rest in zip(sums, sums.sum(axis=0) - sums, strict=True):
        total, mean = rest[0, 0], rest[0, 1:] / rest[0, 0]
        scatter = rest[1:, 1:] - total * np.outer(mean, mean)
        solve = solver(scatter[:-1, :-1].copy(), total)
        for index, alpha in enumerate(alphas):
            beta = solve(scatter[-1, :-1], alpha)
            residual = np.concatenate([[mean[-1] - mean[:-1] @ beta], beta, [-1]])
            losses[index] += residual @ held_out @ residual / 2
    return losses / design.weight.sum()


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
        if loss.name == "squared":
            losses = held_out_squares(design, data.y, folds, solver, alphas)
        else:
            losses = held_out_losses(data, folds, solver, alphas, loss, threads)
        alpha = float(alphas[np.argmin(losses)])
        notes.append(f"Cross-validation inside the training sample chose `alpha = {alpha:.3g}`.")
    model = design.model(
        *minimise(design, solver(design.gram, design.weight.sum()), data.y, loss, np.array([alpha]))[0]
    )
    return Fitted(model, info=describe(model, data) | {"alpha": alpha, "notes": notes})


def slope_per_residual(data: TrainingSet, loss: Loss) -> float:
    """The loss's slope over the residual, for a constant fit: the scale of alpha, against least squares."""
    if loss.name == "squared":
        return 1.0
    residual = data.y - np.median(data.y)
    slope = loss.per_event(residual, np.zeros(len(residual)))[1]
    return float(np.abs(slope).sum() / np.abs(residual).sum()) if residual.any() else 1.0
