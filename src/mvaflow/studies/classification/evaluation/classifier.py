"""One classifier's figures of merit, cuts and curves, from its stored scores."""

from dataclasses import dataclass, replace
from functools import partial

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.distributions import calibration
from mvaflow.metrics.roc import Area, measure_auc
from mvaflow.metrics.selection import Expectation
from mvaflow.models.rescaling import UNCHANGED
from mvaflow.parallel import concurrently
from mvaflow.studies.classification.curves import AgainstCut, ClassifierCurves
from mvaflow.studies.classification.evaluation import curves
from mvaflow.studies.classification.evaluation.comparison import compare_with_training, pooled_rows
from mvaflow.studies.classification.evaluation.cuts import (
    ChosenCuts,
    at_working_point,
    load_cuts,
    measure_cut,
)
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs
from mvaflow.studies.classification.evaluation.systematics import Systematics
from mvaflow.studies.classification.evaluation.uniformity import measure_uniformity
from mvaflow.studies.classification.evaluation.untested import Untested
from mvaflow.studies.classification.summary import AtCut, AtWorkingPoint, ClassifierSummary, FoldCuts
from mvaflow.studies.shared.training.scores import Scored


@dataclass(frozen=True)
class EvaluatedClassifier:
    scores: FloatArray
    passed: BoolArray
    area: Area
    summary: ClassifierSummary
    cuts: FoldCuts
    curves: ClassifierCurves
    background_shifts: dict[str | None, FloatArray]
    """In a category: `Systematics.signed_shifts` at the headline cut, and at each working point."""


class Selections:
    """What any cut on one classifier's score does to the test events."""

    def __init__(self, study: EvaluationInputs, name: str, chosen: ChosenCuts) -> None:
        self._study, self.test = study, study.test
        self.scores = scores = published_scores(study, name, chosen)

        def own_scores(fold: int) -> FloatArray:
            return chosen.scales[fold](study.scores(Scored(name, fold, "train")))

        if len(study.folds) > 1:
            trained = ((fold.train, own_scores(i)) for i, fold in enumerate(study.folds))
            self.test = pooled_rows(self.test, scores, trained)
        self.parts = {
            "train": (study.first["train"], own_scores(0)),
            "test": (study.first["test"], scores[: len(study.folds[0].test)]),
        }
        self.declared = Systematics(study, name, chosen, scores)
        self.untested = Untested(self.test, self.parts)

    def measure(self, at: float, expected: Expectation) -> AtCut:
        systematic, others = self.declared.in_test(at), self.untested.at_cut(at)
        figures = measure_cut(self.scores, at, self.test, expected, systematic, others)
        return replace(figures, sculpting=self._study.spectators.sculpting(self.scores > at) or None)

    def with_variations(self, summary: ClassifierSummary, at: float) -> ClassifierSummary:
        if not (shifts := self.declared.shifts(at)):
            return summary
        total = self.declared.uncertainty(shifts, replace(summary, cut=at))
        return replace(summary, variations=shifts, systematic_uncertainty=total)


def evaluate_classifier(
    study: EvaluationInputs, name: str, method: str, cut: float | str | None, chosen: ChosenCuts | None = None
) -> EvaluatedClassifier:
    """`cut` is a number, the name of a working point, or None for the method's default."""
    expected, chosen = study.expected_at(cut), chosen or chosen_cuts(study, name)
    outcome, assessment = study.outcome(name), study.assessment(name)
    selections = Selections(study, name, chosen)
    scores, test, declared = selections.scores, selections.test, selections.declared
    points = {point: chosen.working_points[point] for point in study.points if point in chosen.working_points}
    in_use = points[cut].cut if isinstance(cut, str) else chosen.default if cut is None else cut
    assert in_use is not None, "A classifier must have a default cut."

    def on_test_events() -> tuple[Area, AtCut, dict[str, AtWorkingPoint], AgainstCut]:
        area = selections.untested.added_to(curves.thin(measure_auc(test.is_signal, scores, test.sampling)))
        figures = selections.measure(in_use, expected)
        at_points = {
            point: at_working_point(
                study.points[point], choice, selections.measure(choice.cut, study.expected_at(point))
            )
            for point, choice in points.items()
        }
        table = curves.against_cut(
            scores, area.curve, figures, test, expected, declared.along_curve, selections.untested
        )
        return area, figures, at_points, table

    tested, overtraining = concurrently(
        on_test_events, partial(compare_with_training, selections.parts), study.job.threads
    )
    area, figures, at_points, table = tested
    category, goal = study.place.category, study.job.options["uniform"].get(name)
    uniformity, profiles = measure_uniformity(test, scores, *goal) if goal else (None, None)
    summary = ClassifierSummary(
        **vars(figures),
        method=method,
        auc=area.auc,
        working_point=cut if isinstance(cut, str) else None,
        working_points=at_points,
        overtraining=overtraining,
        importance=assessment.importance,
        uniformity=uniformity,
        info=study.info(name),
    )
    summary, boundary = selections.with_variations(summary, in_use), assessment.boundary
    is_probability = outcome.probability and not study.stored.events.categories
    outputs, calibrated = concurrently(
        partial(curves.outputs, selections.parts, in_use),
        lambda: calibration(scores, test.is_signal, test.balanced) if is_probability else None,
        study.job.threads,
    )
    drawn = ClassifierCurves(
        roc=curves.roc_points(area.curve, expected),
        against_cut=table,
        formula=expected.formula,
        outputs=outputs,
        calibration=calibrated,
        boundary=boundary and replace(boundary, scores=chosen.scales[0](boundary.scores)),
        trade_off=declared.trade_off(table) if summary.variations else None,
        uniformity=profiles,
    )
    n_folds = len(study.folds)
    cuts = FoldCuts([in_use] * n_folds, {point: [choice.cut] * n_folds for point, choice in points.items()})
    at = [(None, in_use), *((point, choice.cut) for point, choice in points.items())]
    shifts = {point: declared.signed_shifts(value) for point, value in at if category}
    return EvaluatedClassifier(scores, scores > in_use, area, summary, cuts, drawn, shifts)


def published_scores(study: EvaluationInputs, name: str, chosen: ChosenCuts) -> FloatArray:
    """Those of the test events, as the published model gives them."""
    return chosen.joined(study.scores(Scored(name, fold, "test")) for fold in range(len(study.folds)))


def chosen_cuts(study: EvaluationInputs, name: str) -> ChosenCuts:
    if folder := study.job.inputs.get(f"choose_cuts/{name}"):
        return load_cuts(folder, study.place)
    return ChosenCuts(study.outcome(name).cut, {}, [UNCHANGED] * len(study.folds))
