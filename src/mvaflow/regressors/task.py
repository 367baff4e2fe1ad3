"""Regression as a task for `train`: the loss, the target's form, the calibration and the interval."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Literal

import numpy as np

from mvaflow.arrays import FloatArray, thinned
from mvaflow.config.learning import REWEIGHTING
from mvaflow.config.regressors import BY_TARGET, HUBER_SHARE, Learner, LossName, RegressorOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.training import Task, fit_prepared, out_of_fold, train
from mvaflow.metrics.resolution import merit, residuals, suits_relative
from mvaflow.metrics.weighted import mean, quantiles
from mvaflow.models.base import Model, predict
from mvaflow.models.composite import Blend
from mvaflow.regressors.strays import strays, training_strays
from mvaflow.regressors.target import Target
from mvaflow.regressors.training_range import training_range, unbounded
from mvaflow.seeds import derive_seed

_ENOUGH_EVENTS = 200_000
"""To find a scale or a threshold."""

_Criterion = Literal["scaled_resolution", "squared", "absolute", "huber", "quantile"]
"""What a search compares on held-out events."""


def train_regressor(data: TrainingSet, options: RegressorOptions, seed: int = 0, threads: int = 1) -> Fitted:
    if any(isinstance(getattr(options, key, None), dict) for key in BY_TARGET):
        raise InputError("train_regressor estimates one target, so it takes a plain formula or baseline.")
    from mvaflow.blas import one_blas_thread  # A job has no need of it, nor of its import of SciPy.

    task = regression_task(suits_relative(data.y, data.weight), options)
    with one_blas_thread():
        return train(data, options, seed, threads, task)


def regression_task(relative: bool, options: RegressorOptions) -> Task:
    """Whether the residuals are `relative` is settled beforehand, so that all folds aim at the same."""
    criterion = _search_criterion(options, relative)
    names = {"scaled_resolution": "resolution/(1 + bias)", "squared": "RMSE", "quantile": "quantile loss"}
    task = Task(
        "regression",
        output="estimate",
        fit=partial(_fit, relative),
        screen=partial(_without_strays, relative),
        loss=partial(_held_out_loss, criterion, relative),
        loss_name=names.get(criterion, "mean |r|" if relative else "mean |estimate − truth|"),
    )
    return replace(task, finish=partial(_add_outputs, task, relative))


def _search_criterion(options: RegressorOptions, relative: bool) -> _Criterion:
    """A search goes by the loss that the user asked for, and otherwise by what the study ranks by.

    Resolution/(1 + bias) stands in for the relative loss, which would reward estimates that are too low.
    """
    if isinstance(options, Learner) and options.loss and "loss" not in options.search:
        return "scaled_resolution" if options.loss == "relative" else options.loss
    return "scaled_resolution" if relative else "squared"


def _held_out_loss(
    name: _Criterion, relative: bool, data: TrainingSet, estimate: FloatArray, options: RegressorOptions
) -> float:
    if name in ("scaled_resolution", "squared"):
        return merit(estimate, data.y, data.weight, relative=name == "scaled_resolution").value
    loss = Loss("quantile", getattr(options, "quantile", 0.5)) if name == "quantile" else Loss("absolute")
    r = residuals(estimate, data.y, relative=relative and name != "quantile")
    return loss.mean(r, np.zeros(len(r)), data.weight)


def _fit(relative: bool, data: TrainingSet, options: RegressorOptions, seed: int, threads: int) -> Fitted:
    method = import_module(f"mvaflow.regressors.{options.method}").fit
    data = replace(data, y=data.y.astype(np.float64, copy=False))
    if not isinstance(options, Learner):
        fitted = method(data, options, seed, threads)
        return _calibrated(fitted, data, relative, threads) if options.calibrate else fitted

    name = options.loss_for(relative)
    if name == "relative" and not data.y.min() > 0:
        raise InputError(
            f"'loss: relative' needs a target above zero, and its least value is {data.y.min():.6g}. "
            "Leave loss out, or choose another."
        )
    relative = relative or name == "relative"
    evened = options.evens_weights() and import_module(REWEIGHTING).even_weights(data, False, seed, threads)
    target, loss = _target_and_loss(evened.data if evened else data, options, name, relative)

    def fit(loss: Loss) -> Fitted:
        return fit_prepared(partial(method, loss=loss), target.data, options, seed, threads)

    if name == "huber" and not options.finds_huber_threshold:
        loss = Loss("huber", _huber_threshold(fit(Loss("absolute")).model, target.data, threads))
    fitted = target.undo(fit(loss))
    if evened:
        fitted = fitted.noting(evened.note)
    equation = (
        f"The estimate is {target.equation.format('(the offset plus each coefficient times its term)')}."
    )
    info = {"loss": name} | (
        {"equation": equation} if options.baseline and "coefficients" in fitted.info else {}
    )
    fitted = replace(fitted, info={**fitted.info, **info})
    calibrate = name == "relative" and options.calibrates if options.calibrate is None else options.calibrate
    return _calibrated(fitted, data, relative, threads) if calibrate else fitted


def _without_strays(
    relative: bool, data: TrainingSet, options: RegressorOptions, seed: int, threads: int
) -> tuple[TrainingSet, list[str]]:
    """They keep their rows, with no weight and an ordinary target, so that each gets an estimate.

    Whoever asks for another loss than the relative one, or for plain least squares, gets just that.
    """
    if not isinstance(options, Learner):
        return data, []
    losses = {options.choose(choice).loss for choice in options.choices()}
    if "relative" not in losses and not (None in losses and options.aims_at_relative):
        return data, []
    stray = training_strays(data, relative, derive_seed(seed, "strays"), threads)
    weight = np.where(stray, 0.0, data.weight)
    if not (stray.any() and weight.sum() > 0):
        return data, []
    note = (
        f"The training left out {np.count_nonzero(stray):,} of the events, because their targets lie far "
        f"from those of similar events. One such target is {data.y[stray][0]:.4g}."
    )
    return replace(data, y=np.where(stray, np.median(data.y), data.y), weight=weight), [note]


def _target_and_loss(
    data: TrainingSet, options: Learner, name: LossName, relative: bool
) -> tuple[Target, Loss]:
    target = Target(data)
    if isinstance(options.baseline, str):
        target = target.over_baseline(options.baseline, as_factor=relative and name != "squared")
    in_logarithm = options.takes_logarithm and name != "squared" and relative and not target.is_difference
    if in_logarithm:
        target = target.logarithm()
    elif name == "relative":  # Σ w ((f − y)/y)² is a weighted sum of squares.
        target, name = target.weighted(1 / (data.y if target.is_difference else target.data.y)), "squared"
    if getattr(options, "scale_target", False):
        target = target.standardised(robust=name not in ("relative", "squared"))
    if name == "relative":
        return target, Loss("relative_in_log", target.spread)
    return target, Loss(name, options.quantile if name == "quantile" else target.spread)


def _huber_threshold(median: Model, data: TrainingSet, threads: int) -> float:
    rows = thinned(np.arange(len(data.y)), _ENOUGH_EVENTS)
    sizes = np.abs(predict(median, data.x, rows, threads) - data.y[rows])
    return float(quantiles(sizes, data.weight[rows], np.array(HUBER_SHARE))) or 1.0


def _calibrated(fitted: Fitted, data: TrainingSet, relative: bool, threads: int) -> Fitted:
    """Times the factor, or plus the constant, that leaves the training events without bias.

    The relative loss alone would give a bias of about −resolution², since a low scale shrinks the spread.
    Stray targets do not count, since one alone could set the mean.
    """
    if fitted.out_of_fold is None:
        rows = thinned(np.flatnonzero(data.weight), _ENOUGH_EVENTS)
        estimate = predict(fitted.model, data.x, rows, threads)
    else:
        rows, estimate = np.arange(len(data.y)), fitted.out_of_fold
    y, weight = data.y[rows], data.weight[rows]
    kept = ~strays(estimate, y, weight, relative)
    bias = mean(residuals(estimate[kept], y[kept], relative), weight[kept]).value
    if relative and not bias > -1:
        raise InputError("calibrate: the estimates are not positive on average, so no factor can mend them.")
    factor, shift = (1 / (1 + bias), 0.0) if relative else (1.0, -bias)
    change = f"multiplied by {factor:.5g}" if relative else f"shifted by {shift:.5g}"
    note = f"The model's estimates are {change}, so that they have no bias on the training events."
    is_noticeable = abs(bias) > 5e-5 * (1 if relative else np.abs(y[kept]).mean())
    return replace(
        fitted,
        model=Blend((fitted.model,), np.array([factor]), shift),
        out_of_fold=None if fitted.out_of_fold is None else factor * fitted.out_of_fold + shift,
        info={**fitted.info, "calibration": factor if relative else shift},
    ).noting(*[note] * bool(is_noticeable))


def _add_outputs(
    task: Task,
    relative: bool,
    data: TrainingSet,
    options: RegressorOptions,
    fitted: Fitted,
    seed: int,
    threads: int,
) -> Fitted:
    """The interval, if there is one, and the mark on events beyond the range of what was learnt."""
    if options.interval is None:
        learns = isinstance(options, Learner)
        return replace(fitted, companions={"outside": training_range(data)}) if learns else fitted
    from mvaflow.regressors.intervals import fit_interval

    estimate = fitted.out_of_fold
    if estimate is None:
        estimate = out_of_fold(data, options, seed, threads, task)
    outside = training_range(data)
    bounds = fit_interval(data, fitted, estimate, options.interval, relative, seed, threads)
    companions = {
        end: replace(bound, outside=unbounded(data, outside, bound.upper)) for end, bound in bounds.items()
    }
    info = {**fitted.info, "interval": {"level": options.interval}}
    return replace(fitted, companions={**companions, "outside": outside}, info=info)
