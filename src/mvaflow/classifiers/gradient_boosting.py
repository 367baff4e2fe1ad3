"""Gradient-boosted decision trees."""

from mvaflow.config.classifiers import GradientBoosting
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.fitted import Fitted
from mvaflow.models.composite import Linked


def fit(data: TrainingSet, options: GradientBoosting, seed: int, threads: int) -> Fitted:
    """Each tree is a Newton step on the cross-entropy, so the score estimates the probability of signal."""
    trained = fit_boosted(data, options, "log_loss", seed, threads)
    return Fitted(Linked(trained.forest, "sigmoid"), cut=0.5, probability=True, info=trained.info)
