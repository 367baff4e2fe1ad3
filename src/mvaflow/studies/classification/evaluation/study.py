"""All classifiers of a study, at each point of its `parameter` and in each of its categories."""

from dataclasses import dataclass, replace

from mvaflow.studies.classification.evaluation.categories import evaluate_together
from mvaflow.studies.classification.evaluation.classifier import EvaluatedClassifier, evaluate_classifier
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs
from mvaflow.studies.classification.summary import ClassifierSummary, EventCount, ParameterSummary, Portion
from mvaflow.studies.shared.events.rows import CLASSES


@dataclass(frozen=True)
class Evaluated:
    study: EvaluationInputs
    """With a parameter, at its central point."""
    classifiers: dict[str, EvaluatedClassifier]
    portion: Portion
    parameter: ParameterSummary | None = None


def evaluate_study(study: EvaluationInputs) -> Evaluated:
    if (parameter := study.stored.events.parameter) is None:
        return _at_one_point(study)
    portions, by_point = {}, {}
    for label in parameter.points:
        at_point = evaluate_study(study.at_point(label))
        portions[label] = at_point.portion
        by_point[label] = {n: (c.summary, c.cuts, c.curves.roc) for n, c in at_point.classifiers.items()}
        if label == parameter.central:
            central = at_point
    classifiers = {}
    for name, own in central.classifiers.items():
        summaries, cuts, curves = zip(*(found[name] for found in by_point.values()), strict=True)
        summaries = tuple(map(_without_info, summaries))
        classifiers[name] = replace(
            own,
            summary=replace(own.summary, parameter=dict(zip(by_point, summaries, strict=True))),
            cuts=replace(own.cuts, parameter=dict(zip(by_point, cuts, strict=True))),
            curves=replace(own.curves, parameter=dict(zip(by_point, curves, strict=True))),
        )
    summary = ParameterSummary(parameter.name, parameter.central, portions)
    return replace(central, classifiers=classifiers, parameter=summary)


def _without_info(summary: ClassifierSummary) -> ClassifierSummary:
    """It is the same at every point."""
    categories = summary.categories and {name: _without_info(own) for name, own in summary.categories.items()}
    return replace(summary, info={}, categories=categories)


def _at_one_point(study: EvaluationInputs) -> Evaluated:
    entries = {entry["name"]: entry for entry in study.job.options["classifiers"]}
    if not study.stored.events.categories:
        results = {name: evaluate_classifier(study, **entry) for name, entry in entries.items()}
        return Evaluated(study, results, portion(study))
    portions, by_category = {}, {}
    for category in study.stored.events.categories:
        part = _at_one_point(study.in_category(category))
        portions[category], by_category[category] = part.portion, part.classifiers
    results = {
        name: evaluate_together(
            study, {category: own[name] for category, own in by_category.items()}, **entry
        )
        for name, entry in entries.items()
    }
    return Evaluated(study, results, replace(portion(study), categories=portions))


def portion(study: EvaluationInputs) -> Portion:
    test, expected = study.test, study.expected
    return Portion(
        signal_prior=expected.prior,
        yields=dict(zip(CLASSES, expected.yields, strict=True)) if expected.yields else None,
        test_events={
            name: EventCount(int(among.sum()), test.sampling.effective_events(among))
            for name, among in test.classes.items()
        },
    )
