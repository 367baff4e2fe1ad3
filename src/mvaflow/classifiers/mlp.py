"""A multilayer perceptron."""

from mvaflow.config.classifiers import Mlp
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.network import fit_network
from mvaflow.models.composite import Linked


def fit(data: TrainingSet, options: Mlp, seed: int, threads: int) -> Fitted:
    """Minimises the cross-entropy, so the score estimates the probability of signal."""
    trained = fit_network(data, options, Loss("logistic"), seed)
    notes = (
        []
        if trained.converged
        else [f"Training was still gaining when it reached max_iter = {options.max_iter}."]
    )
    info = {"iterations": trained.iterations, "notes": notes}
    return Fitted(Linked(trained.network, "sigmoid"), cut=0.5, probability=True, info=info)
