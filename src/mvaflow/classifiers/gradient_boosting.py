"""Gradient-boosted decision trees."""

from mvaflow.config.classifiers import GradientBoosting
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.fitted import Fitted


def fit(data: TrainingSet, options: GradientBoosting, seed: int, threads: int) -> Fitted:
    """Each tree is a Newton step on the cross-entropy, so the outputs estimate the classes' probabilities."""
    trained = fit_boosted(data, options, "log_loss", seed, threads)
    return Fitted.of_log_odds(trained.model, data.classes, trained.info)
