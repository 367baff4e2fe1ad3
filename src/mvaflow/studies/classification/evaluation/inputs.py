"""What the evaluation of every classifier starts from: the events, and the artifacts of earlier steps."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.working_points import WorkingPoint
from mvaflow.events.sample import Fold
from mvaflow.jsonfiles import read_json
from mvaflow.metrics.records import EventCount
from mvaflow.metrics.selection import Expectation
from mvaflow.pipeline.job import Job
from mvaflow.records import as_record, read_record
from mvaflow.studies.classification.evaluation.features import Assessment
from mvaflow.studies.classification.evaluation.spectators import BackgroundSpectators, background_spectators
from mvaflow.studies.shared.events.inputs import StudyEvents, load_study_events
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.subsets import Place, Subset, category_subset, point_subset
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.training.outcome import TrainingOutcome
from mvaflow.studies.shared.training.scores import Scored, stored_scores


@dataclass(frozen=True)
class EvaluationInputs:
    """A study, or a part of it that is evaluated like one."""

    job: Job
    stored: StudyEvents
    scores: Callable[[Scored], FloatArray]
    """Each fold's are on its own scale. With `classes`, an event has a row of their probabilities."""
    place: Place
    enrichment: float = 1.0
    """A category's share of the signal over its share of the background."""

    @property
    def folds(self) -> list[Fold]:
        return self.stored.folds

    @cached_property
    def first(self) -> dict[str, WeightedRows]:
        """The first fold's "train" and "test" rows."""
        test = self.test if len(self.folds) == 1 else self.stored.rows(self.folds[0].test)
        return {"train": self.stored.rows(self.folds[0].train), "test": test}

    @property
    def test(self) -> WeightedRows:
        return self.stored.test

    @property
    def test_events(self) -> dict[str, EventCount]:
        return {
            name: EventCount(int(among.sum()), self.test.sampling.effective_events(among))
            for name, among in self.test.classes.items()
        }

    def tested_variations(
        self, classifier: str, nominal: FloatArray, joined: Callable[[list[FloatArray]], FloatArray]
    ) -> Iterator[tuple[str, str, VariedRows, FloatArray]]:
        """Each entry's name, source, test rows and their scores, one entry at a time.

        `joined` puts the folds' scores together, as it did the `nominal` ones.
        """
        folds = dict(enumerate(self.folds))
        for index, (name, varied) in enumerate(self.stored.events.variations.items()):
            scores = nominal
            if varied.moves_events:
                scores = joined([self.scores(Scored(classifier, fold, "test", index)) for fold in folds])
            yield name, varied.source, VariedRows(self.test, varied, folds, True), scores

    def outcome(self, classifier: str) -> TrainingOutcome:
        """That of the first fold's training."""
        return read_record(self.job.inputs[f"train/{classifier}/0"] / "info.json", TrainingOutcome)

    def info(self, classifier: str) -> Mapping[str, Any]:
        info = self.outcome(classifier).info
        return info["by_category"][self.place.category] if self.place.category else info

    def assessment(self, classifier: str) -> Assessment:
        by_place = read_json(self.job.inputs[f"assess/{classifier}"] / "assessment.json")
        return as_record(by_place[self.place.key], Assessment)

    @cached_property
    def points(self) -> dict[str, WorkingPoint]:
        return {
            name: WorkingPoint.model_validate(point) for name, point in self.job.options["working_points"]
        }

    @cached_property
    def expected(self) -> Expectation:
        events, options = self.stored.events, self.job.options
        signal, background = (float(events.weight[events.y == label].sum()) for label in (1, 0))
        emptied = [s for s in self.stored.description.samples if s.side == "background" and not s.n_events]
        prior = options["signal_prior"]
        if prior is not None:  # It is that of all categories together.
            odds = prior / (1 - prior) * self.enrichment
            prior = prior if self.enrichment == 1 else odds / (1 + odds)
        elif self.enrichment != 1 and not events.weights_are_yields:
            prior = self.enrichment / (1 + self.enrichment)
        return Expectation(
            prior,
            (signal, background) if events.weights_are_yields else None,
            options["background_uncertainty"],
            next((point.formula for point in self.points.values() if point.formula), "asimov"),
            options["simulation_statistics"],
            float(np.linalg.norm([sample.last_weight for sample in emptied])),
        )

    @property
    def spectator_names(self) -> list[str]:
        return [name for name in self.stored.events.spectators if name not in self.job.options["event_id"]]

    @cached_property
    def spectators(self) -> BackgroundSpectators:
        return background_spectators(self.test, self.spectator_names)

    def expected_at(self, cut: float | str | None) -> Expectation:
        """With the significance to quote at this cut or working point: its own, or else the study's."""
        if not isinstance(cut, str):
            return self.expected
        point, study = self.points[cut], self.expected
        own = point.simulation_statistics
        return replace(
            study,
            formula=point.formula or study.formula,
            simulation_statistics=study.simulation_statistics if own is None else own,
        )

    def scored_at(self, point: str) -> "EvaluationInputs":
        """All events of a study with a parameter, with their scores at one point."""
        parameter = self.stored.events.parameter
        assert parameter
        scores = partial(stored_scores, self.job.inputs, point=list(parameter.points).index(point))
        return replace(self, scores=scores, place=Place(point))

    def at_point(self, point: str) -> "EvaluationInputs":
        """That point's signal against the whole background, both scored at its value."""
        return self.scored_at(point)._within(point_subset(self.stored, point), Place(point))

    def in_category(self, category: str) -> "EvaluationInputs":
        part = self._within(category_subset(self.stored, category), Place(self.place.point, category))
        own, whole = (np.bincount(each.stored.events.y, each.stored.events.weight) for each in (part, self))
        return replace(part, enrichment=float(own[1] / whole[1] * whole[0] / own[0]))

    def _within(self, subset: Subset, place: Place) -> "EvaluationInputs":
        variations = list(self.stored.events.variations.values())

        def scores(which: Scored) -> FloatArray:
            varied = None if which.entry is None else variations[which.entry]
            return self.scores(which)[subset.among(which.fold, which.part == "test", varied)]

        return EvaluationInputs(self.job, subset.part, scores, place)


def load_inputs(job: Job) -> EvaluationInputs:
    return EvaluationInputs(job, load_study_events(job.inputs), partial(stored_scores, job.inputs), Place())
