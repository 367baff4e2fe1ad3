"""A study's simulated events as a fit sees them: scored by models that never saw them, and scaled up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.events.categorical import require_numbers
from mvaflow.events.sample import Fold, VariedEvents
from mvaflow.metrics.sampling import Sampling
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.templates.bins import Rows
from mvaflow.studies.shared.templates.options import BinOptions
from mvaflow.studies.shared.training.scores import Scored, stored_scores

_NOMINAL = VariedEvents("")


@dataclass(frozen=True)
class SimulatedRows:
    rows: Rows
    sample: IntArray
    is_signal: BoolArray
    sampling: Sampling
    """With weights that stand for all events, and with each row's collision."""

    def with_scores(self, scores: Mapping[str, FloatArray], kept: IntArray) -> "SimulatedRows":
        """`kept` says where its rows are among those of the `scores`."""
        columns = {**self.rows.columns, **{name: score[kept] for name, score in scores.items()}}
        return replace(self, rows=Rows(columns, self.rows.fold))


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
        self.folds = self._stored.folds
        self.takes_all = len(self.folds) == 1 and not (self.classifiers or self.options.chooses_edges)
        """Nothing that the fit uses has seen the training events, so they can be judged too."""
        if self.takes_all:
            self.folds = [Fold(np.arange(0), np.arange(len(self.events.y)))]
        self._judged = replace(self._stored, folds=self.folds).test

    @property
    def n_judged(self) -> int:
        return len(self._judged.rows)

    @property
    def values(self) -> list[float | None]:
        """Those of the study's `parameter`. Each has a likelihood of its own."""
        parameter = self.events.parameter
        return [*parameter.points.values()] if parameter else [None]

    def judged(self, value: float | None, variation: str | None = None) -> SimulatedRows:
        """The rows that fill the templates of one value, nominal or under the variation of this name."""
        simulated, kept = self._unscored(self._test_rows(variation), value)
        return simulated.with_scores(self._test_scores(variation, value), kept)

    def judged_at_each_value(self, variation: str | None = None) -> list[SimulatedRows]:
        """The same rows for each value, so with the signals of all values. Only their scores differ."""
        simulated, kept = self._unscored(self._test_rows(variation), None)
        return [simulated.with_scores(self._test_scores(variation, value), kept) for value in self.values]

    def training(self, value: float | None, fold: int) -> SimulatedRows:
        """A fold's other rows, with their out-of-fold scores. They too stand for all events."""
        own = self.folds[fold]
        rows = VariedRows(self._stored.rows(own.train), _NOMINAL, {fold: own}, is_test=False)
        simulated, kept = self._unscored(rows, value)
        scores = {name: self._scores(Scored(name, fold, "out_of_fold"), value) for name in self.classifiers}
        return simulated.with_scores(scores, kept)

    def _test_rows(self, variation: str | None) -> VariedRows:
        varied = self.events.variations[variation] if variation else _NOMINAL
        if self.takes_all and varied.incoming:
            varied = replace(varied, incoming=replace(varied.incoming, fold=0 * varied.incoming.fold))
        return VariedRows(self._judged, varied, dict(enumerate(self.folds)), is_test=True)

    def _test_scores(self, variation: str | None, value: float | None) -> dict[str, FloatArray]:
        variations, folds = self.events.variations, range(len(self.folds))
        entry = (
            list(variations).index(variation) if variation and variations[variation].moves_events else None
        )
        return {
            name: np.concatenate([self._scores(Scored(name, fold, "test", entry), value) for fold in folds])
            for name in self.classifiers
        }

    def _scores(self, which: Scored, value: float | None) -> FloatArray:
        return stored_scores(self._job.inputs, which, None if value is None else self.values.index(value))

    def _unscored(self, rows: VariedRows, value: float | None) -> tuple[SimulatedRows, IntArray]:
        """Without the other values' signal and the rows that have left the selection, and which are kept."""
        stays = rows.sampling.weight != 0
        if (parameter := self.events.parameter) and value is not None:
            stays &= np.isin(rows.sample, parameter.samples_at(value))
        kept = np.flatnonzero(stays)
        columns = {name: rows.column(name)[kept] for name in self.columns if name not in self.classifiers}
        described = rows.sample[kept], rows.is_signal[kept], rows.sampling.take(kept)
        return SimulatedRows(Rows(columns, rows.fold[kept]), *described), kept
