"""The mean target of an event's k nearest training events."""

from mvaflow.config.regressors import KnnRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.proximity.neighbours import fit_neighbours
from mvaflow.learning.tuning import Goal


def fit(data: TrainingSet, options: KnnRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    model, info = fit_neighbours(data, options, Goal(has_classes=False, loss=loss.mean), seed, threads)
    return Fitted(model, info=info)
