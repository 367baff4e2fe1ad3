"""One classifier's figures over all classes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mvaflow.metrics.classes import class_mean, mistakes, surprises
from mvaflow.metrics.confusion import EfficiencyMatrices, efficiency_matrices
from mvaflow.metrics.estimates import Estimate, difference
from mvaflow.metrics.measurement import proportion
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.untested import UntestedRows
from mvaflow.studies.classification.classes.curves import ClassCurves
from mvaflow.studies.classification.classes.evaluation.one_class import evaluate_class
from mvaflow.studies.classification.classes.evaluation.scored import ClassScores
from mvaflow.studies.classification.classes.evaluation.systematics import shifts, systematic_uncertainty
from mvaflow.studies.classification.classes.summary import ClassifierSummary, Gap, Overtraining, Rank


@dataclass(frozen=True)
class Evaluated:
    figures: ClassifierSummary
    curves: dict[str, ClassCurves]
    matrix: EfficiencyMatrices
    log_loss: Estimate
    error_rate: Estimate


def evaluate_classes(scored: ClassScores, method: str) -> Evaluated:
    labels = scored.study.events.labels
    matrix = efficiency_matrices(scored.classified, scored.untested)
    confusion = {
        true: {name: matrix.measured(k, j) for name, j in labels.items()} for true, k in labels.items()
    }
    by_class = {name: evaluate_class(scored, k, confusion[name][name]) for name, k in labels.items()}
    log_loss, error_rate = _log_loss(scored), _error_rate(scored, matrix)
    train_loss, test_loss = (
        class_mean(surprises(rows.y, probabilities), rows.y, rows.sampling).measured.value
        for rows, probabilities in scored.first.values()
    )
    least_p_value = min(own.overtraining.p_value for own, _ in by_class.values())
    varied, rate = shifts(scored), error_rate.measured
    inputs, name = scored.inputs, scored.classifier
    figures = ClassifierSummary(
        method=method,
        importance=inputs.assessment(name).importance,
        info={} if inputs.stored.events.categories else inputs.info(name),
        error_rate=proportion(rate.value, rate.error**2, matrix.effective_events.sum()),
        log_loss=log_loss.measured,
        classes={name: own for name, (own, _) in by_class.items()},
        confusion=confusion,
        confusion_covariance=matrix.covariance,
        overtraining=Overtraining(min(len(labels) * least_p_value, 1.0), train_loss, test_loss),
        variations=varied or None,
        systematic_uncertainty=systematic_uncertainty(varied) if varied else None,
    )
    return Evaluated(
        figures, {name: drawn for name, (_, drawn) in by_class.items()}, matrix, log_loss, error_rate
    )


def _log_loss(scored: ClassScores) -> Estimate:
    test, unseen = scored.test, 0.0
    if scored.untested:
        events, is_tested = scored.untested
        outcome, by_class = surprises(events.y, events.probabilities), events.rows_by_line()
        unseen = sum(
            UntestedRows(is_tested[r], events.sampling.take(r)).variance(outcome[r]) for r in by_class
        )
        unseen /= len(by_class) ** 2
    return class_mean(surprises(test.y, scored.probabilities), test.y, test.sampling, unseen)


def _error_rate(scored: ClassScores, matrix: EfficiencyMatrices) -> Estimate:
    """1 − the mean of the matrix's diagonal, with the error that its covariance gives."""
    test, k = scored.test, matrix.values.shape[1]
    slopes, outcome = np.eye(k).ravel() / k, mistakes(test.y, scored.probabilities)
    seen = class_mean(outcome, test.y, test.sampling).measured.error ** 2
    return class_mean(outcome, test.y, test.sampling, max(slopes @ matrix.covariance @ slopes - seen, 0.0))


def ranking(results: Mapping[str, Evaluated], sampling: Sampling) -> list[Rank]:
    """The classifiers by test log loss, each with how far it is behind each better one."""

    def gap(own: Evaluated, better: Evaluated) -> Gap:
        return Gap(
            difference(own.log_loss, better.log_loss, sampling),
            difference(own.error_rate, better.error_rate, sampling),
        )

    order = sorted(results, key=lambda name: results[name].log_loss.measured.value)
    return [
        Rank(name, {better: gap(results[name], results[better]) for better in order[:place]})
        for place, name in enumerate(order)
    ]
