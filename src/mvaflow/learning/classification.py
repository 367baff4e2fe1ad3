"""Classification as a task for `train`."""

from importlib import import_module

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import MethodOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.training import Task, fit_prepared, train
from mvaflow.metrics.roc import auc


def _fit(data: TrainingSet, options: MethodOptions, seed: int, threads: int) -> Fitted:
    return fit_prepared(
        import_module(f"mvaflow.classifiers.{options.method}").fit, data, options, seed, threads
    )


def _one_minus_auc(data: TrainingSet, scores: FloatArray, options: MethodOptions) -> float:
    return 1.0 - auc(data.y, scores, data.weight)


CLASSIFICATION = Task("classification", _fit, _one_minus_auc, "1 − AUC")


def train_classifier(data: TrainingSet, options: MethodOptions, seed: int = 0, threads: int = 1) -> Fitted:
    return train(data, options, seed, threads, CLASSIFICATION)
