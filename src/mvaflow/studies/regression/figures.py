"""What is measured of one regressor, for one target."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import read_json
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.residuals import Bin, make_bins
from mvaflow.metrics.resolution import measure, merit, rests_on_few
from mvaflow.metrics.response import separate_values
from mvaflow.metrics.weighted import mean, root_mean_square
from mvaflow.regressors.strays import strays
from mvaflow.studies.regression.detector import with_corrected
from mvaflow.studies.regression.profiles import coverage, profile
from mvaflow.studies.regression.summary import (
    AbsoluteFigures,
    IntervalCoverage,
    LearningPoint,
    RelativeFigures,
    TestedRegressor,
)
from mvaflow.studies.regression.trained import TrainedRegressors


def tested(study: TrainedRegressors, name: str, method: str, by_target: list[Bin]) -> TestedRegressor:
    estimate = study.estimates[name]
    sampling, truth, r = study.test.sampling, study.truth, study.residuals(estimate)
    info = read_json(study.trained(name)[0] / "info.json")[study.number]
    promised = info.pop("interval", None)
    outside = study.output(name, "outside")
    figures: dict[str, Any] = {
        key: value for kind in r for key, value in measure(estimate, truth, sampling, kind).items()
    }
    if study.stray.any():
        figures["merit_without_strays"] = study.merit(estimate).measure(sampling)
    for key in _set_by_the_tail(study, estimate) & figures.keys():
        figures[key] = Measurement(figures[key].value, math.nan)
    found = (RelativeFigures if study.relative else AbsoluteFigures)(
        **figures,
        method=method,
        bins=profile(r, by_target),
        separate_values=_separate_values(study, name, r[study.relative]),
        share_outside=None if outside is None else float(outside.mean()),
        on_training_events=_on_training_events(study, name),
        info=info,
        learning_curve=_learning_curve(study, name, estimate),
        interval=_interval(study, name, promised["level"], estimate) if promised else None,
    )
    return with_corrected(study, found, estimate, by_target) if truth.min() > 0 else found


def _set_by_the_tail(study: TrainedRegressors, estimate: FloatArray) -> set[str]:
    """The figures of absolute residuals whose error would not cover."""
    difference, weight = estimate - study.truth, study.test.sampling.weight
    few = {
        "rmse": rests_on_few(difference, weight),
        "residual_std": rests_on_few(difference - mean(difference, weight).value, weight),
        "merit_without_strays": not study.relative and rests_on_few(difference, study.sound.weight),
    }
    return {key for key in few if few[key]}


def _separate_values(study: TrainedRegressors, name: str, r: FloatArray) -> int | None:
    if name in study.job.options["rigid"] and np.ptp(study.truth[study.sound.weight != 0]):
        return None
    size = np.abs(study.sound.weight)
    spread = root_mean_square(r - mean(r, size).value, size).value
    return separate_values(np.log(study.truth) if study.relative else study.truth, size, spread) or None


def _on_training_events(study: TrainedRegressors, name: str) -> Measurement:
    """The merit of the first fold's model on its own training events."""
    training = replace(study.test, rows=study.folds[0].train)
    estimate = np.load(study.trained(name)[0] / "train.npy", mmap_mode="r")[study.number]
    truth = training.events.y[training.rows]
    weight = training.sampling.weight * ~strays(estimate, truth, training.sampling.weight, study.relative)
    return merit(estimate, truth, weight, study.relative).measure(training.sampling)


def _learning_curve(study: TrainedRegressors, name: str, estimate: FloatArray) -> list[LearningPoint] | None:
    if not (curve := study.job.inputs.get(f"learning_curve/{name}")):
        return None
    fold = study.folds[0]
    test = replace(study.test, rows=fold.test)
    full = study.merit(estimate[: len(fold.test)])
    with np.load(curve / f"{study.number}.npz") as by_size:
        points = {int(n): study.merit(by_size[n]) for n in by_size}
    return [
        LearningPoint(n, point.measure(test.sampling), (point - full).measure(test.sampling))
        for n, point in (points | {len(fold.train): full}).items()
    ]


def _interval(study: TrainedRegressors, name: str, level: float, estimate: FloatArray) -> IntervalCoverage:
    low, high = (np.asarray(study.output(name, end)) for end in ("low", "high"))
    sampling, covered = study.test.sampling, (low <= study.truth) & (study.truth <= high)
    half_width = (high - low) / 2 / (study.truth if study.relative else 1)
    bounded = np.isfinite(half_width)
    mean_half_width = Measurement(math.nan, math.nan)
    if (weight := study.sound.weight * bounded).sum() > 0:
        mean_half_width = mean(np.where(bounded, half_width, 0), weight).measure(sampling)
    return IntervalCoverage(
        level=level,
        coverage=efficiency(covered, sampling),
        mean_half_width=mean_half_width,
        bins=coverage(covered, make_bins(estimate, sampling, study.job.options["bins"])),
    )
