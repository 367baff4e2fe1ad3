"""A single decision tree."""

from mvaflow.config.classifiers import Tree
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.trees import fit_pruned_tree
from mvaflow.models.forest import Forest


def fit(data: TrainingSet, options: Tree, seed: int, threads: int) -> Fitted:
    """Each split minimises the Gini index. The score is the purity of the event's leaf."""
    tree, info = fit_pruned_tree(data, options, seed, threads, has_classes=True)
    return Fitted(Forest.of(tree.forest), cut=0.5, probability=True, info=info)
