"""A study's test events under one systematic variation, for one target."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.sample import VariedEvents
from mvaflow.metrics.shifts import Paired
from mvaflow.regressors.strays import strays
from mvaflow.regressors.target import describe_event
from mvaflow.studies.regression.targets import ESTIMATE
from mvaflow.studies.regression.trained import TrainedRegressors, is_unusable
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.training.scores import Scored, stored_scores

FEWEST_EVENTS = 10
"""So many effective events can tell the uncertainty of their own mean."""


@dataclass(frozen=True)
class VariedTest:
    """The rows that the variation leaves a weight."""

    study: TrainedRegressors
    entry: int
    varied: VariedEvents
    rows: VariedRows
    kept: IntArray
    """Their places among the `rows`."""
    paired: Paired
    truth: FloatArray

    @cached_property
    def origin(self) -> IntArray:
        """As `VariedRows.origin`."""
        return self.rows.origin[self.kept]

    def as_before(self, nominal: np.ndarray, of_incoming: np.ndarray | bool) -> np.ndarray:
        """For each row, its value among the `nominal` ones of the test rows, unless it has come in."""
        by_event = np.zeros(len(self.study.test.events.y), nominal.dtype)
        by_event[self.study.test.rows] = nominal
        return np.where(self.origin < 0, of_incoming, by_event[self.origin])

    @cached_property
    def nominal_truth(self) -> FloatArray:
        """A row that has come in has only its varied one."""
        return self.as_before(self.study.truth, self.truth)

    def outputs(self, name: str, *kinds: str) -> Mapping[str, FloatArray]:
        """Those of a regressor's nominal models."""
        study = self.study
        if not self.varied.moves_events:
            return {kind: np.asarray(study.output(name, kind))[self.kept] for kind in kinds}
        columns = [study.output_column(name, kind) for kind in kinds]
        by_fold = [
            stored_scores(study.job.inputs, Scored(name, fold, "test", self.entry))[:, columns]
            for fold in range(len(study.folds))
        ]
        return dict(zip(kinds, np.concatenate(by_fold)[self.kept].T, strict=True))


def varied_test(study: TrainedRegressors, entry: int, varied: VariedEvents) -> VariedTest:
    rows = VariedRows(study.test, varied, dict(enumerate(study.folds)), is_test=True)
    kept = np.flatnonzero(rows.sampling.weight)
    paired = Paired(rows.paired.nominal, rows.sampling.take(kept))
    return VariedTest(study, entry, varied, rows, kept, paired, rows.y[kept].astype(np.float64))


def require_measurable(test: VariedTest) -> None:
    _require_enough(test.paired)
    _require_positive_truth(test)
    for name in test.study.estimates:
        _require_finite_estimates(test, name)


def varied_strays(test: VariedTest) -> BoolArray:
    """A nominal row stays stray or sound, so that a variation which spoils its estimate counts in full."""
    study = test.study
    if test.origin.min() >= 0:
        return test.as_before(study.stray, False)
    estimate = np.median([test.outputs(name, ESTIMATE)[ESTIMATE] for name in study.estimates], axis=0)
    judged = strays(estimate, test.truth, test.paired.varied.weight, study.relative)
    return test.as_before(study.stray, judged)


def _require_enough(paired: Paired) -> None:
    before, after = paired.nominal.effective_events(), paired.varied.effective_events()
    if after < min(FEWEST_EVENTS, before / 2):
        raise InputError(
            f"it leaves {after:.2g} of the {before:,.0f} effective test events, which is too few to measure "
            "a shift. Check its formulas against the selection, or use more events."
        )


def _require_positive_truth(test: VariedTest) -> None:
    if test.study.relative and (n := np.count_nonzero(test.truth <= 0)):
        raise InputError(
            f"the target is zero or less in {n:,} of its test events, and reaches {test.truth.min():.6g}. "
            "Such an event has no relative residual. Remove these events with a selection on the target, or "
            "set 'residuals: absolute'."
        )


def _require_finite_estimates(test: VariedTest, name: str) -> None:
    estimate = test.outputs(name, ESTIMATE)[ESTIMATE]
    if len(wild := test.kept[is_unusable(estimate)]):
        features = test.study.test.events.features
        shown = describe_event(
            features, np.array([test.rows.column(feature)[wild[0]] for feature in features])
        )
        raise InputError(
            f"regressors.{name} has no finite estimate for {len(wild):,} of its test events, such as the one "
            f"with {shown}. Mend the formula, or remove such events with a selection."
        )
