"""A single decision tree."""

from mvaflow.config.regressors import TreeRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss
from mvaflow.learning.trees import fit_pruned_tree
from mvaflow.models.forest import Forest


def fit(data: TrainingSet, options: TreeRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    """Each split minimises the weighted squared error, and a leaf gives its events' weighted mean."""
    tree, info = fit_pruned_tree(data, options, seed, threads, has_classes=False)
    return Fitted(Forest.of(tree.forest), info=info)
