"""A multilayer perceptron."""

from mvaflow.config.classifiers import Mlp
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import cross_entropy
from mvaflow.learning.network import fit_network


def fit(data: TrainingSet, options: Mlp, seed: int, threads: int) -> Fitted:
    """Minimises the cross-entropy, so the outputs estimate the classes' probabilities."""
    trained = fit_network(data, options, cross_entropy(data), seed)
    return Fitted.of_log_odds(trained.model, data.classes, trained.info())
