"""The classifiers against each other, against their own training scores, and against the limit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.generators.registry import log_likelihood_ratio
from mvaflow.metrics.folds import variance_factor
from mvaflow.metrics.overtraining import overtraining
from mvaflow.metrics.roc import Area, auc, auc_difference, measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.parallel import blocks
from mvaflow.studies.classification.summary import Rank, TrainingAgainstTest
from mvaflow.studies.shared.events.rows import WeightedRows


def ranking(areas: Mapping[str, Area], limit: Area | None, sampling: Sampling) -> list[Rank]:
    """The classifiers by test AUC, each with how far it is behind each better one and the limit."""
    order = sorted(areas, key=lambda name: -areas[name].auc.value)
    return [
        Rank(
            name,
            behind={better: auc_difference(areas[better], areas[name], sampling) for better in order[:place]},
            behind_limit=auc_difference(limit, areas[name], sampling) if limit else None,
        )
        for place, name in enumerate(order)
    ]


def exact_scores(test: WeightedRows) -> FloatArray | None:
    """ln f(x|s) − ln f(x|b), where the events come from a generator with known densities."""
    events = test.events
    if events.generator is None:
        return None
    scores = np.empty(len(test.rows))
    for block in blocks(len(scores), 16_384):
        columns = events.x[test.rows[block]].T.astype(np.float64)
        scores[block] = log_likelihood_ratio(
            events.generator, dict(zip(events.features, columns, strict=True))
        )
    return scores


def pooled_rows(
    test: WeightedRows, score: FloatArray, training: Iterable[tuple[IntArray, FloatArray]]
) -> WeightedRows:
    """The test rows of all folds, with the larger variance that one classifier's pooled `score` has.

    `training` has each fold's training rows, and the scores that its own model gives them.
    """
    area = measure_auc(test.is_signal, score, test.sampling)
    place = np.empty(len(test.events.y), np.intp)
    place[test.rows] = np.arange(len(test.rows))

    def influences(rows: IntArray, own_score: FloatArray) -> tuple[FloatArray, FloatArray]:
        own = measure_auc(test.is_signal[rows], own_score, test.sampling.take(rows))
        return own.influence, area.influence[rows]

    factor = variance_factor(area.auc, (influences(place[rows], own) for rows, own in training))
    return replace(test, variance_factor=factor)


def compare_with_training(parts: Mapping[str, tuple[WeightedRows, FloatArray]]) -> TrainingAgainstTest:
    """The overtraining check of one model, and its AUC on the "train" and on the "test" part."""
    (training, training_score), (test, test_score) = parts["train"], parts["test"]

    sampling = training.sampling.followed_by(test.sampling)
    is_training = np.arange(len(sampling.weight)) < len(training.rows)
    if (stratum := sampling.stratum) is not None:  # Each part was scaled to the yields on its own.
        stratum += stratum.max() * ((stratum > 0) & is_training)
    is_signal = np.append(training.is_signal, test.is_signal)
    result = overtraining(np.append(training_score, test_score), is_signal, is_training, sampling)
    return TrainingAgainstTest(
        **vars(result),
        train_auc=auc(training.is_signal, training_score, training.sampling.weight),
        test_auc=auc(test.is_signal, test_score, test.sampling.weight),
    )
