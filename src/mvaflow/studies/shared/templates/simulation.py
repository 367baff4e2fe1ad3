"""A study's simulated events as a fit sees them: scored by models that never saw them, and scaled up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.events.categorical import require_numbers
from mvaflow.events.columns import Column, join_files
from mvaflow.events.sample import Events, Fold, VariedEvents
from mvaflow.events.scoring_spectators import as_seen_with
from mvaflow.metrics.sampling import Sampling
from mvaflow.models.base import predict
from mvaflow.models.parameter import at_value
from mvaflow.models.storage import StoredModel, load_model
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.templates.bins import Rows
from mvaflow.studies.shared.templates.options import BinOptions

NOMINAL = VariedEvents("")


@dataclass(frozen=True)
class SimulatedRows:
    rows: Rows
    sample: IntArray
    is_signal: BoolArray
    sampling: Sampling
    """With weights that stand for all events, and with each row's collision."""

    @classmethod
    def joined(cls, folds: Sequence["SimulatedRows"]) -> "SimulatedRows":
        columns = {
            name: join_files(name, [each.rows.columns[name] for each in folds])
            for name in folds[0].rows.columns
        }
        parts = [(f.rows.fold, f.sample, f.is_signal, f.sampling.weight, f.sampling.group) for f in folds]
        fold, sample, is_signal, weight, group = map(np.concatenate, zip(*parts, strict=True))
        return cls(Rows(columns, fold), sample, is_signal, Sampling(weight, group))


class Simulation:
    """From a job with the `simulation_inputs` and the `simulation_options`."""

    def __init__(self, job: Job, every_feature: bool = False, more_columns: Sequence[str] = ()) -> None:
        """Rows get the columns of the fit's formulas, or with `every_feature` all scores and features."""
        given = job.options["bins"]
        self.options = BinOptions.model_validate(given | {"regions": dict(given["regions"])})
        self._job, self._stored = job, load_study_events(job.inputs)
        self.events, self.description = self._stored.events, self._stored.description
        self.classifiers: list[str] = job.options["classifiers"]
        known = [*self.events.features, *self.events.spectators]
        constants = [self.events.parameter.name] if self.events.parameter else []
        self.options.require_known(self.classifiers, [*known, *constants])
        self.columns = [
            name for name in self.options.names([*self.classifiers, *known]) if name not in constants
        ]
        require_numbers(self.events, self.columns, "A template fit")
        self.columns += [CATEGORY] * bool(self.events.categories)
        if every_feature:
            self.columns = list(dict.fromkeys([*self.classifiers, *self.events.features, *more_columns]))
        self._nominal_scores: dict[tuple[int, float | None], dict[str, FloatArray]] = {}
        self.folds = self._stored.folds
        self.takes_all = len(self.folds) == 1 and not (self.classifiers or self.options.chooses_edges)
        """Nothing that the fit uses has seen the training events, so they can be judged too."""
        if self.takes_all:
            self.folds = [Fold(np.arange(0), np.arange(len(self.events.y)))]
        self._judged = self._stored.rows(np.concatenate([fold.test for fold in self.folds]))

    @property
    def n_judged(self) -> int:
        return len(self._judged.rows)

    @property
    def values(self) -> list[float | None]:
        """Those of the study's `parameter`. Each has a likelihood of its own."""
        parameter = self.events.parameter
        return [*parameter.points.values()] if parameter else [None]

    def judged(
        self, value: float | None, varied: VariedEvents = NOMINAL, every_signal: bool = False
    ) -> Iterator[SimulatedRows]:
        """The rows that fill the templates, fold by fold. `every_signal` keeps the other points' too."""
        if self.takes_all and varied.incoming:
            varied = replace(varied, incoming=replace(varied.incoming, fold=0 * varied.incoming.fold))
        for number, fold in enumerate(self.folds):
            rows = VariedRows(self._judged, varied, {number: fold}, is_test=True)
            scores = self._test_scores(rows, varied, number, value)
            yield self._described(rows, number, None if every_signal else value, scores)

    def training(self, value: float | None, fold: int) -> SimulatedRows:
        """A fold's other rows, with their out-of-fold scores. They too stand for all events."""
        own, scores = self.folds[fold], {}
        for name in self.classifiers:
            by_point = np.load(self._job.inputs[f"out_of_fold/{name}/{fold}"] / "out_of_fold.npy")
            scores[name] = by_point.reshape(len(own.train), -1)[:, self.values.index(value)]
        rows = VariedRows(self._stored.rows(own.train), NOMINAL, {fold: own}, is_test=False)
        return self._described(rows, fold, value, scores)

    def scores(self, x: FloatArray, fold: int, value: float | None) -> dict[str, FloatArray]:
        """From this fold's model of each classifier that the fit uses. `x` has the columns of `_seen`."""
        scores = {}
        for name, folds in self._models.items():
            own = folds[fold].features[: -1 if self.events.parameter else None]
            inputs = x if own == self._seen.features else x[:, list(map(self._seen.features.index, own))]
            scores[name] = predict(at_value(folds[fold].model, value), inputs, None, self._job.threads)
        return scores

    @cached_property
    def _seen(self) -> Events:
        """With the spectators that any of the classifiers needs among the features."""
        inputs = dict.fromkeys(name for folds in self._models.values() for name in folds[0].features)
        return as_seen_with(self.events, list(inputs))

    @cached_property
    def _models(self) -> dict[str, list[StoredModel]]:
        inputs, trust, folds = self._job.inputs, self._job.options["trust"], range(len(self.folds))
        return {
            name: [load_model(inputs[f"train/{name}/{fold}"] / "model", trust) for fold in folds]
            for name in self.classifiers
        }

    def _test_scores(
        self, rows: VariedRows, varied: VariedEvents, fold: int, value: float | None
    ) -> dict[str, FloatArray]:
        """A row that stays as it was keeps its score."""
        if not self.classifiers:
            return {}
        before = self._seen.x[self.folds[fold].test]
        if (fold, value) not in self._nominal_scores:
            self._nominal_scores[fold, value] = self.scores(before, fold, value)
        nominal = self._nominal_scores[fold, value]
        if not varied.moves_events:
            return nominal
        x = np.column_stack([rows.column(name) for name in self._seen.features])
        after, is_new = x[: len(before)], np.ones(len(x), bool)
        is_new[: len(before)] = ((after != before) & ~(np.isnan(after) & np.isnan(before))).any(axis=1)
        scores = {name: np.resize(score, len(x)) for name, score in nominal.items()}
        for name, score in self.scores(x[is_new], fold, value).items():
            scores[name][is_new] = score
        return scores

    def _described(
        self, rows: VariedRows, fold: int, value: float | None, scores: dict[str, FloatArray]
    ) -> SimulatedRows:
        """Without the other points' signal, and without the rows that have left the selection."""
        kept = rows.sampling.weight != 0
        if (parameter := self.events.parameter) and value is not None:
            kept &= np.isin(rows.sample, parameter.samples_at(value))
        columns: dict[str, Column] = {
            name: (scores[name] if name in scores else rows.column(name))[kept] for name in self.columns
        }
        return SimulatedRows(
            Rows(columns, np.full(np.count_nonzero(kept), fold)),
            rows.sample[kept],
            rows.is_signal[kept],
            rows.sampling.take(kept),
        )
