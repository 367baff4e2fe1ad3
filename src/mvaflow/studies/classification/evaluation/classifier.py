"""One classifier's figures of merit, cuts and curves, from its stored scores."""

from dataclasses import dataclass, replace

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.jsonfiles import read_json
from mvaflow.metrics.distributions import calibration
from mvaflow.metrics.roc import Area, measure_auc
from mvaflow.metrics.selection import Expectation
from mvaflow.models.rescaling import UNCHANGED
from mvaflow.records import as_record, read_record
from mvaflow.studies.classification.curves import ClassifierCurves
from mvaflow.studies.classification.evaluation import curves
from mvaflow.studies.classification.evaluation.comparison import compare_with_training, pooled_rows
from mvaflow.studies.classification.evaluation.cuts import (
    ChosenCuts,
    at_working_point,
    load_cuts,
    measure_cut,
)
from mvaflow.studies.classification.evaluation.features import Assessment
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs, Scored
from mvaflow.studies.classification.evaluation.systematics import Systematics
from mvaflow.studies.classification.evaluation.untested import Untested
from mvaflow.studies.classification.summary import AtCut, ClassifierSummary, FoldCuts
from mvaflow.studies.shared.training.outcome import TrainingOutcome


@dataclass(frozen=True)
class EvaluatedClassifier:
    scores: FloatArray
    passed: BoolArray
    area: Area
    summary: ClassifierSummary
    cuts: FoldCuts
    curves: ClassifierCurves


def evaluate_classifier(
    study: EvaluationInputs, name: str, method: str, cut: float | str | None
) -> EvaluatedClassifier:
    """`cut` is a number, the name of a working point, or None for the method's default."""
    test, expected = study.test, study.expected_at(cut)
    trained = [study.job.inputs[f"train/{name}/{fold}"] for fold in range(len(study.folds))]
    outcomes = [read_record(folder / "info.json", TrainingOutcome) for folder in trained]
    assessed = study.job.inputs[f"assess/{name}"] / "assessment.json"
    assessment = as_record(read_json(assessed)[study.place.key], Assessment)
    chosen = chosen_cuts(study, name)
    scores = published_scores(study, name, chosen)

    def own_scores(fold: int) -> FloatArray:
        return chosen.scales[fold](study.scores(Scored(name, fold, "train")))

    if len(trained) > 1:
        test = pooled_rows(test, scores, ((fold.train, own_scores(i)) for i, fold in enumerate(study.folds)))
    declared = Systematics(study, name, chosen, scores)
    points = {point: chosen.working_points[point] for point in study.points}
    in_use = points[cut].cut if isinstance(cut, str) else chosen.default if cut is None else cut
    assert in_use is not None, "A classifier must have a default cut."
    parts = {
        "train": (study.first["train"], own_scores(0)),
        "test": (study.first["test"], scores[: len(study.folds[0].test)]),
    }
    untested = Untested(test, parts)
    area = untested.added_to(curves.thin(measure_auc(test.is_signal, scores, test.sampling)))

    def measure(at: float, expected: Expectation) -> AtCut:
        figures = measure_cut(scores, at, test, expected, declared.in_test(at), untested.at_cut(at))
        return replace(figures, sculpting=study.spectators.sculpting(scores > at) or None)

    summary = ClassifierSummary(
        **vars(measure(in_use, expected)),
        method=method,
        auc=area.auc,
        working_point=cut if isinstance(cut, str) else None,
        working_points={
            point: at_working_point(
                study.points[point], choice, measure(choice.cut, study.expected_at(point))
            )
            for point, choice in points.items()
        },
        overtraining=compare_with_training(parts),
        importance=assessment.importance,
        info=outcomes[0].info,
    )
    boundary = assessment.boundary
    drawn = ClassifierCurves(
        roc=curves.roc_points(area.curve, expected),
        against_cut=curves.against_cut(
            scores, area.curve, summary, test, expected, declared.along_curve, untested
        ),
        formula=expected.formula,
        outputs=curves.outputs(parts, in_use),
        calibration=calibration(scores, test.is_signal, test.balanced) if outcomes[0].probability else None,
        boundary=boundary and replace(boundary, scores=chosen.scales[0](boundary.scores)),
    )
    if shifts := declared.shifts(in_use):
        total = declared.uncertainty(shifts, summary)
        summary = replace(summary, variations=shifts, systematic_uncertainty=total)
        drawn = replace(drawn, trade_off=declared.trade_off(drawn.against_cut))
    n_folds = len(trained)
    cuts = FoldCuts([in_use] * n_folds, {point: [choice.cut] * n_folds for point, choice in points.items()})
    return EvaluatedClassifier(scores, scores > in_use, area, summary, cuts, drawn)


def published_scores(study: EvaluationInputs, name: str, chosen: ChosenCuts) -> FloatArray:
    """Those of the test events, as the published model gives them."""
    return chosen.joined(study.scores(Scored(name, fold, "test")) for fold in range(len(study.folds)))


def chosen_cuts(study: EvaluationInputs, name: str) -> ChosenCuts:
    if folder := study.job.inputs.get(f"choose_cuts/{name}"):
        return load_cuts(folder, study.place)
    first = read_record(study.job.inputs[f"train/{name}/0"] / "info.json", TrainingOutcome)
    return ChosenCuts(first.cut, {}, [UNCHANGED] * len(study.folds))
