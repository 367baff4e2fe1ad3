"""A study's simulated events as a fit sees them: scored by models that never saw them, and scaled up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.events.columns import Column
from mvaflow.events.sample import Fold, VariedEvents
from mvaflow.metrics.sampling import Sampling
from mvaflow.models.base import Model, predict
from mvaflow.models.storage import load_model
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.templates.bins import Rows
from mvaflow.studies.shared.templates.options import BinOptions
from mvaflow.studies.shared.training.held_out import load_held_out

NOMINAL = VariedEvents("")


@dataclass(frozen=True)
class SimulatedRows:
    rows: Rows
    sample: IntArray
    is_signal: BoolArray
    sampling: Sampling
    """With weights that stand for all events, and with each row's collision."""


class Simulation:
    """From a job with the `simulation_inputs` and the `simulation_options`."""

    def __init__(self, job: Job) -> None:
        given = job.options["bins"]
        self.options = BinOptions.model_validate(given | {"regions": dict(given["regions"])})
        self._job, self._stored = job, load_study_events(job.inputs)
        self.events, self.description = self._stored.events, self._stored.description
        self.classifiers: list[str] = job.options["classifiers"]
        known = [*self.events.features, *self.events.spectators]
        self.options.require_known(self.classifiers, known)
        self.columns = self.options.names([*self.classifiers, *known])
        self.folds = self._stored.folds
        self.takes_all = len(self.folds) == 1 and not (self.classifiers or self.options.chooses_edges)
        """Nothing that the fit uses has seen the training events, so they can be judged too."""
        if self.takes_all:
            self.folds = [Fold(np.arange(0), np.arange(len(self.events.y)))]
        self._judged = self._stored.rows(np.concatenate([fold.test for fold in self.folds]))

    @property
    def n_judged(self) -> int:
        return len(self._judged.rows)

    def judged(self, varied: VariedEvents = NOMINAL) -> Iterator[SimulatedRows]:
        """The rows that fill the templates, fold by fold."""
        if self.takes_all and varied.incoming:
            varied = replace(varied, incoming=replace(varied.incoming, fold=0 * varied.incoming.fold))
        for number, fold in enumerate(self.folds):
            rows = VariedRows(self._judged, varied, {number: fold}, is_test=True)
            yield self._described(rows, number, self.scores(self._features(rows), number))

    def training(self, fold: int) -> SimulatedRows:
        """A fold's other rows, with their out-of-fold scores. They too stand for all events."""
        own = self.folds[fold]
        rows = VariedRows(self._stored.rows(own.train), NOMINAL, {fold: own}, is_test=False)
        x, scores = self._features(rows), {}
        for name in self.classifiers:
            models = load_held_out(self._job.inputs[f"out_of_fold/{name}/{fold}"], self._job.options["trust"])
            scores[name] = models.scores(x, models.number, self._job.threads)
        return self._described(rows, fold, scores)

    def scores(self, x: FloatArray, fold: int) -> dict[str, FloatArray]:
        """From this fold's model of each classifier that the fit uses."""
        return {
            name: predict(models[fold], x, None, self._job.threads) for name, models in self._models.items()
        }

    @cached_property
    def _models(self) -> dict[str, list[Model]]:
        inputs, trust = self._job.inputs, self._job.options["trust"]
        return {
            name: [
                load_model(inputs[f"train/{name}/{i}"] / "model", trust).model for i in range(len(self.folds))
            ]
            for name in self.classifiers
        }

    def _features(self, rows: VariedRows) -> FloatArray:
        if not self.classifiers:
            return np.empty((len(rows.sample), 0))
        return np.column_stack([rows.column(name) for name in self.events.features])

    def _described(self, rows: VariedRows, fold: int, scores: dict[str, FloatArray]) -> SimulatedRows:
        """Rows without weight are left out: they have left the selection, and may have any values."""
        kept = rows.sampling.weight != 0
        columns: dict[str, Column] = {
            name: (scores[name] if name in scores else rows.column(name))[kept] for name in self.columns
        }
        return SimulatedRows(
            Rows(columns, np.full(np.count_nonzero(kept), fold)),
            rows.sample[kept],
            rows.is_signal[kept],
            rows.sampling.take(kept),
        )
