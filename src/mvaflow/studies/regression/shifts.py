"""How a variation shifts one regressor's figures. The models and the bins stay the nominal ones."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.residuals import Bin
from mvaflow.metrics.resolution import bias_and_resolution, merit, residuals
from mvaflow.metrics.response import Response
from mvaflow.metrics.shifts import Paired
from mvaflow.metrics.weighted import Statistic, mean, root_mean_square
from mvaflow.studies.regression.summary import Shifts, TestedRegressor
from mvaflow.studies.regression.targets import ESTIMATE
from mvaflow.studies.regression.trained import TrainedRegressors
from mvaflow.studies.regression.varied import FEWEST_EVENTS, VariedTest

_ROUNDING = 1e-11
"""A smaller share of the residuals' size is what rounding leaves of equal figures."""
_UNKNOWN = Measurement(math.nan, math.nan)


class RegressorShifts:
    def __init__(
        self, study: TrainedRegressors, name: str, tested: TestedRegressor, bins: Sequence[Bin]
    ) -> None:
        """`tested` has the nominal figures, and `bins` are those of the target."""
        self._study, self._name, self._tested, self._bins = study, name, tested, bins
        self._kinds = [ESTIMATE, *["low", "high"] * bool(tested.interval)]
        self._outputs = {kind: np.asarray(study.output(name, kind)) for kind in self._kinds}
        self._edges: Sequence[float] | None = None
        self._nominal = self._figures(self._outputs, study.truth, study.test.sampling.weight, study.stray)
        self._r = residuals(self._outputs[ESTIMATE], study.truth, study.relative)
        self._size = float(np.abs(self._outputs[ESTIMATE] - study.truth).mean())

    def under(self, test: VariedTest, stray: BoolArray | None) -> Shifts:
        """`stray` marks the varied rows with a stray target. It is None in a study that has none."""
        paired, outputs = test.paired, test.outputs(self._name, *self._kinds)
        varied = self._figures(outputs, test.truth, paired.varied.weight, stray)
        shifts: dict[str, Any] = {
            key: self._cleaned(key, paired.difference(self._nominal[key], figure))
            for key, figure in varied.items()
        }
        if "coverage" in shifts:
            shifts["coverage"] = self._with_one_event(shifts["coverage"], test)
        key = "bias" if self._study.relative else "mean_residual"
        r = residuals(outputs[ESTIMATE], test.truth, self._study.relative)
        shifts[f"{key}_in_bins"] = [self._cleaned(key, self._in_bin(cell, test, r)) for cell in self._bins]
        before, after = (np.ones(len(truth), bool) for truth in (self._study.truth, test.truth))
        return Shifts(source=test.varied.source, rate=paired.shift(before, after), **shifts)

    def _figures(
        self,
        outputs: Mapping[str, FloatArray],
        truth: FloatArray,
        weight: FloatArray,
        stray: BoolArray | None,
    ) -> dict[str, Statistic]:
        estimate, relative = outputs[ESTIMATE], self._study.relative
        sound = weight if stray is None else weight * ~stray
        found = bias_and_resolution(residuals(estimate, truth, relative), weight, relative)
        found["rmse"] = root_mean_square(estimate - truth, weight)
        if stray is not None:
            found["merit_without_strays"] = (
                merit(estimate, truth, sound, relative) if sound.sum() > 0 else _undefined(len(truth))
            )
        if self._tested.corrected_resolution:
            found["corrected_resolution"] = self._corrected(estimate, truth, sound)
        if self._tested.interval:
            found["coverage"] = mean((outputs["low"] <= truth) & (truth <= outputs["high"]), weight)
        return found

    def _corrected(self, estimate: FloatArray, truth: FloatArray, weight: FloatArray) -> Statistic:
        """The nominal fit chooses the spline's pieces. Another choice would be a shift of its own."""
        threshold = self._tested.threshold
        weight = weight * (truth >= ((threshold and threshold.clear_from) or 0))
        if not (weight.sum() > 0 and np.ptp(truth[weight != 0]) and np.ptp(estimate[weight != 0])):
            return _undefined(len(truth))
        response = Response.fit(estimate, truth, weight, True, self._edges)
        self._edges = response.edges if self._edges is None else self._edges
        return response.overall_resolution()

    def _in_bin(self, cell: Bin, test: VariedTest, r: FloatArray) -> Measurement:
        rows = cell.rows_among(test.nominal_truth)
        paired = Paired(test.paired.nominal.in_bin(cell.rows), test.paired.varied.in_bin(rows))
        if paired.varied.effective_events() < FEWEST_EVENTS / 2:
            return _UNKNOWN
        return paired.difference(
            mean(self._r[cell.rows], paired.nominal.weight), mean(r[rows], paired.varied.weight)
        )

    def _with_one_event(self, shift: Measurement, test: VariedTest) -> Measurement:
        """Where events move, it is chance if no truth crosses an interval's end."""
        if not test.varied.moves_events and test.varied.y is None:
            return shift
        size = np.abs(weight := test.paired.nominal.weight)
        return Measurement(shift.value, max(shift.error, float(np.median(size) / weight.sum())))

    def _cleaned(self, key: str, shift: Measurement) -> Measurement:
        has_unit = key == "rmse" or not (self._study.relative or key == "coverage")
        least = _ROUNDING * (self._size if has_unit else 1.0)
        return Measurement(*(0.0 if abs(number) < least else number for number in (shift.value, shift.error)))


def _undefined(n_rows: int) -> Statistic:
    return Statistic(math.nan, np.full(n_rows, math.nan))
