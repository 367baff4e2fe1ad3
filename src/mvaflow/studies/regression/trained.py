"""A study's trained regressors and its test events, for one target."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError
from mvaflow.events.columns import is_text
from mvaflow.events.sample import Fold
from mvaflow.jsonfiles import read_json
from mvaflow.metrics.residuals import Bin, make_bins
from mvaflow.metrics.resolution import merit, residuals
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import Statistic
from mvaflow.pipeline.job import Job
from mvaflow.regressors.strays import strays
from mvaflow.regressors.target import describe_event
from mvaflow.studies.regression.residuals import are_relative
from mvaflow.studies.regression.targets import ESTIMATE, StudyTarget
from mvaflow.studies.shared.events.inputs import StudyEvents
from mvaflow.studies.shared.events.rows import WeightedRows


@dataclass(frozen=True)
class TrainedRegressors:
    job: Job
    target: StudyTarget
    number: int
    """The target's place among the study's."""
    folds: list[Fold]
    test: WeightedRows
    """The test rows of all folds. Their `y` is this target."""
    truth: FloatArray
    relative: bool
    stray: BoolArray
    estimates: Mapping[str, FloatArray]
    """By regressor."""

    @property
    def sound(self) -> Sampling:
        """The test events, with no weight on those whose target is stray."""
        return self.test.sampling.reweighted(self.test.sampling.weight * ~self.stray)

    def residuals(self, estimate: FloatArray) -> dict[bool, FloatArray]:
        """Those of the study's kind, and the relative ones wherever they exist; by whether they are."""
        kinds = {self.relative} | ({True} if self.truth.min() > 0 else set())
        return {kind: residuals(estimate, self.truth, kind) for kind in sorted(kinds)}

    def trained(self, name: str) -> list[Path]:
        return [self.job.inputs[f"train/{name}/{fold}"] for fold in range(len(self.folds))]

    def output(self, name: str, kind: str) -> FloatArray | None:
        """One of a regressor's outputs for the test events, if it has that one."""
        files = dict(read_json(self.trained(name)[0] / "outputs.json")["files"])
        if not (file := files.get(self.target.output(kind))):
            return None
        return np.concatenate([np.load(folder / file) for folder in self.trained(name)])

    def output_column(self, name: str, kind: str) -> int:
        """The place of such an output among all that the regressor has."""
        files = dict(read_json(self.trained(name)[0] / "outputs.json")["files"])
        return list(files).index(self.target.output(kind))

    def merit(self, estimate: FloatArray) -> Statistic:
        """Of the estimates for all test events, or for the first fold's."""
        first = slice(len(estimate))
        return merit(estimate, self.truth[first], self.sound.weight[first], self.relative)

    def bins(self, values: FloatArray, name: str) -> list[Bin]:
        options = self.job.options
        return make_bins(values, self.test.sampling, options["bin_edges"].get(name, options["bins"]))

    def columns(self) -> dict[str, FloatArray]:
        """The numeric spectators and the features, of all events."""
        events = self.test.events
        columns = {name: values for name, values in events.spectators.items() if not is_text(values)}
        return columns | dict(zip(events.features, events.x.T, strict=True))


def load_trained(job: Job, stored: StudyEvents, target: StudyTarget, number: int) -> TrainedRegressors:
    events, folds = stored.events.of_target(number), stored.folds
    test = replace(stored, events=events).test
    truth = events.y[test.rows].astype(np.float64)
    # A relative residual needs a positive truth, whatever the training targets were.
    relative = are_relative(events, folds, target.residuals) and bool(truth.min() > 0)
    study = TrainedRegressors(
        job, target, number, folds, test, truth, relative, np.zeros(len(truth), bool), {}
    )
    estimates = {name: _estimates(study, name) for name, _ in job.options["regressors"]}
    # A target is stray if most regressors find it so. One regressor's own failures count against it.
    stray = strays(np.median(list(estimates.values()), axis=0), truth, test.sampling.weight, relative)
    return replace(study, estimates=estimates, stray=stray & (test.sampling.weight[~stray].sum() > 0))


def is_unusable(estimate: FloatArray) -> BoolArray:
    return ~(np.abs(estimate) < 1e100)


def _estimates(study: TrainedRegressors, name: str) -> FloatArray:
    estimate = np.asarray(study.output(name, ESTIMATE))
    if len(wild := np.flatnonzero(is_unusable(estimate))):
        events, row = study.test.events, study.test.rows[wild[0]]
        shown = describe_event(events.features, events.x[row])
        raise InputError(
            f"regressors.{name} has no finite estimate for {len(wild):,} of the test events, such as the one "
            f"with {shown}. Mend its formula, or remove such events with a selection."
        )
    return estimate
