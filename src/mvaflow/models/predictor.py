"""A stored model with its folds, ready for new events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.categories import CATEGORY, misplaced
from mvaflow.config.parameter import cut_name, point_label
from mvaflow.errors import InputError
from mvaflow.events.rows import Rows
from mvaflow.models.base import Model, predict_outputs
from mvaflow.models.inputs import Inputs
from mvaflow.models.parameter import at_value, covered
from mvaflow.models.recognition import KnownEvents, TrainingMatches, choose_folds, choose_folds_by_collision
from mvaflow.models.scoring.cautions import unseen_values, warn, warn_too_good
from mvaflow.models.scoring.intake import Intake
from mvaflow.models.scoring.names import column_name
from mvaflow.models.storage import StoredModel


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """What `mvaflow.load` returns.

    An event of the study is scored by the fold that never trained on it, which `fold_by` or the event's
    features and entry tell. Any other event gets one fold too, except from a model of 0.1.0, which
    averages them.
    """

    name: str
    folds: tuple[StoredModel, ...]
    inputs: Inputs

    @property
    def features(self) -> tuple[str, ...]:
        """The features' names, in the order of a plain array's columns."""
        return self.folds[0].features

    @property
    def working_points(self) -> dict[str, float]:
        """The cut of each of the study's working points. An event passes if its score is above it."""
        return dict(self.folds[0].working_points)

    @property
    def parameter(self) -> str | None:
        """The name of the last feature, if that is a parameter such as a mass."""
        return self.features[-1] if self.inputs.points else None

    @property
    def points(self) -> tuple[float, ...]:
        """The parameter's values in the signal samples."""
        return self.inputs.points

    @property
    def codes(self) -> dict[str, dict[str, int]]:
        """By categorical feature and trained value: the number that a plain array or an export takes."""
        return {
            self.features[j]: {n: int(n) if levels.are_numbers else i for i, n in enumerate(levels.names)}
            for j, levels in self.inputs.categorical.items()
        }

    def count_unseen(self, x: FloatArray) -> dict[str, int]:
        """By categorical feature: the events whose value no training event had, where there are any."""
        found = {j: int(levels.are_unseen(x[:, j]).sum()) for j, levels in self.inputs.categorical.items()}
        return {self.features[j]: count for j, count in found.items() if count}

    def at(self, value: float) -> "Predictor":
        """The model of the other features at one value of its parameter, which may lie between the points.

        An event has the same fold at every value. Only the points have working points.
        """
        if not self.points:
            raise InputError(f"{self.name} has no parameter.")
        self._require_covered(np.array([value], float))
        suffix = cut_name("", point_label(value), None)
        cuts = {n.removesuffix(suffix): cut for n, cut in self.working_points.items() if n.endswith(suffix)}
        folds = tuple(
            replace(f, model=at_value(f.model, float(value)), features=f.features[:-1], working_points=cuts)
            for f in self.folds
        )
        inputs = replace(self.inputs, formulas=self.inputs.formulas[:-1], points=())
        return replace(self, folds=folds, inputs=inputs)

    def _require_one_category(self, codes: FloatArray, entries: IntArray | None) -> None:
        names = list(self.inputs.categories)
        for row in np.flatnonzero(~np.isin(codes, range(len(names))))[:1]:
            raise InputError(
                f"{self.name} cannot score entry {row if entries is None else entries[row]}, which is "
                f"{misplaced(codes[row], names)}. Exclude such events with a selection."
            )

    def _require_covered(self, values: FloatArray) -> None:
        low, high = covered(self.points)
        for value in values[~((values >= low) & (values <= high))][:1]:
            raise InputError(
                f"{self.name} was trained for {self.parameter} from {min(self.points):g} to "
                f"{max(self.points):g}, and can say nothing at {value:g}."
            )

    @cached_property
    def models(self) -> dict[str, list[Model]]:
        """For each output, the model of each fold."""
        names = [name for name in self.folds[0].outputs if all(name in f.outputs for f in self.folds)]
        return {name: [fold.outputs[name] for fold in self.folds] for name in names}

    @property
    def columns(self) -> dict[str, str]:
        """For each output, the name of its column in a table."""
        return {output: column_name(self.name, output, self.folds[0].main) for output in self.models}

    def __repr__(self) -> str:
        return f"<Predictor {self.name}: {self.folds[0].method} of {', '.join(self.features)}>"

    def predict(self, data: Any, *, fold_by: Any = None, entry: Any = None, threads: int = 1) -> FloatArray:
        """Each event's main output, such as a score or an estimate. Or else events × classes, or × targets.

        `data` has named columns (a data frame, a dict, an Arrow table, an awkward or a structured array), to
        which the stored formulas are applied; or it is an array of events × `features`. `fold_by` gives the
        value of the study's fold formula for each event, where `data` does not. `entry` gives each event's
        row in its file, for a model that `needs_entry`; by default it is the row in `data`.

        A model with `for_each` gives lists for lists: an awkward array that lines up with the data's own,
        with NaN for the elements that its collection leaves out.
        """
        main = self.folds[0].main
        names = self.folds[0].leading if main is None else [main]
        values, shaped = self._score_data(data, fold_by, entry, threads, names)
        return shaped(np.column_stack(list(values.values())) if main is None else values[main])

    def outputs(
        self, data: Any, *, fold_by: Any = None, entry: Any = None, threads: int = 1
    ) -> dict[str, FloatArray]:
        """As `predict`, but all outputs by their names: `estimate`, `low` and `high`, say."""
        values, shaped = self._score_data(data, fold_by, entry, threads)
        return {name: shaped(each) for name, each in values.items()}

    @property
    def known(self) -> list[KnownEvents]:
        """What each fold knows of the study's events. Empty with `fold_by`, and for a model of 0.1.0."""
        known = [fold.known for fold in self.folds if fold.known]
        return known if len(known) == len(self.folds) else []

    @property
    def needs_entry(self) -> bool:
        """Whether the study had many events with equal features, so that their entries choose their folds."""
        return any(len(events.shared) for events in self.known)

    def training_matches(self) -> TrainingMatches | None:
        """A counter of the events that trained the model, unless a fold can stand in for those."""
        return TrainingMatches(self.known[0]) if len(self.known) == 1 else None

    def folds_of(
        self, x: FloatArray, entries: IntArray, threads: int = 1, collision: IntArray | None = None
    ) -> IntArray:
        """The fold that scores each event, or each candidate of a `collision`, without `fold_by`."""
        if len(self.folds) == 1:
            return np.zeros(len(x), np.int8)
        if collision is None:
            return choose_folds(self.inputs.as_exported(x), entries, self.known, threads)
        return choose_folds_by_collision(self.inputs.as_exported(x), collision, entries, self.known, threads)

    def candidate_folds(self, rows: Rows, inputs: Inputs, threads: int = 1) -> IntArray | None:
        """For rows that know their collisions, a fold that saw none of a collision's candidates.

        None if `fold_by` decides, or if there is no choice. `inputs` give the features before any variation.
        """
        if rows.collision is None or inputs.fold_by or len(self.known) < 2:
            return None
        everyone = replace(rows, missing=inputs.missing).sound_siblings(inputs.formulas)
        assert everyone.collision is not None
        collision = everyone.collision
        found = self.folds_of(everyone.matrix(inputs.formulas), everyone.entries, threads, collision)
        # A variation may bring in a row that has no nominal features, or even a whole collision.
        folds = (rows.collision % len(self.folds)).astype(np.int8)
        for own, theirs in (rows.collision, collision), (rows.ids, everyone.ids):
            order = np.argsort(theirs, kind="stable")
            is_there = np.isin(own, theirs)
            folds[is_there] = found[order[np.searchsorted(theirs, own[is_there], sorter=order)]]
        return folds

    def score(
        self,
        x: FloatArray,
        folds: IntArray | None,
        threads: int,
        outputs: Sequence[str] | None = None,
        entries: IntArray | None = None,
    ) -> dict[str, FloatArray]:
        """The named outputs, or all, from what `inputs.evaluate` gives. `entries` count from 0 by default."""
        names = outputs or list(self.models)
        if self.points:
            self._require_covered(x[:, -1].astype(np.float64))
        if self.inputs.categories:
            self._require_one_category(x[:, self.features.index(CATEGORY)], entries)

        def of_fold(fold: int, rows: IntArray | None) -> dict[str, FloatArray]:
            return predict_outputs({name: self.models[name][fold] for name in names}, x, rows, threads)

        if len(self.folds) == 1:
            return of_fold(0, None)
        if folds is None and not self.known:
            by_fold = [of_fold(fold, None) for fold in range(len(self.folds))]
            return {name: np.mean([values[name] for values in by_fold], axis=0) for name in names}
        if folds is None:
            folds = self.folds_of(x, np.arange(len(x)) if entries is None else entries, threads)
        results = {name: np.empty(len(x)) for name in names}
        for fold in range(len(self.folds)):
            rows = np.flatnonzero(folds == fold)
            for name, values in of_fold(fold, rows).items():
                results[name][rows] = values
        return results

    @cached_property
    def intake(self) -> Intake:
        return Intake(
            self.name, self.features, self.parameter, self.inputs, len(self.folds), self.needs_entry
        )

    def _score_data(
        self, data: Any, fold_by: Any, entry: Any, threads: int, outputs: Sequence[str] | None = None
    ) -> tuple[dict[str, FloatArray], Callable[[FloatArray], Any]]:
        """The rows' outputs, and what gives them the form of the data."""
        intake = self.intake
        rows = intake.elements(data, entry)
        x = intake.matrix(data, entry) if rows is None else rows.matrix(self.inputs.formulas)
        self._warn_about(x, threads)
        if rows is None:
            folds = intake.folds(data, fold_by, len(x))
            return self.score(
                x, folds, threads, outputs, intake.entries(entry, len(x))
            ), lambda values: values
        folds = intake.folds(data, fold_by, len(rows.events))
        folds = self.candidate_folds(rows, self.inputs, threads) if folds is None else folds[rows.event]
        return self.score(x, folds, threads, outputs, rows.entries), rows.as_lists

    def _warn_about(self, x: FloatArray, threads: int) -> None:
        if matches := self.training_matches():
            matches.add(x, threads)
            if count := matches.count():
                warn_too_good(self.name, count)
        for feature, count in self.count_unseen(x).items():
            warn(unseen_values(feature, count))
