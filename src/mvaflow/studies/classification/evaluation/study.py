"""All classifiers of a study, as a whole and in each of its categories."""

from dataclasses import dataclass, replace

from mvaflow.studies.classification.evaluation.categories import evaluate_together
from mvaflow.studies.classification.evaluation.classifier import EvaluatedClassifier, evaluate_classifier
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs
from mvaflow.studies.classification.summary import Portion
from mvaflow.studies.shared.events.rows import CLASSES


@dataclass(frozen=True)
class Evaluated:
    classifiers: dict[str, EvaluatedClassifier]
    portion: Portion


def evaluate_study(study: EvaluationInputs) -> Evaluated:
    entries = {entry["name"]: entry for entry in study.job.options["classifiers"]}
    if not study.stored.events.categories:
        results = {name: evaluate_classifier(study, **entry) for name, entry in entries.items()}
        return Evaluated(results, portion(study))
    portions, by_category = {}, {}
    for category in study.stored.events.categories:
        part = evaluate_study(study.in_category(category))
        portions[category], by_category[category] = part.portion, part.classifiers
    results = {
        name: evaluate_together(
            study, {category: own[name] for category, own in by_category.items()}, **entry
        )
        for name, entry in entries.items()
    }
    return Evaluated(results, replace(portion(study), categories=portions))


def portion(study: EvaluationInputs) -> Portion:
    expected = study.expected
    return Portion(
        signal_prior=expected.prior,
        yields=dict(zip(CLASSES, expected.yields, strict=True)) if expected.yields else None,
        test_events=study.test_events,
    )
