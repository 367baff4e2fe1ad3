"""Discrete AdaBoost (SAMME) for two classes."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.exact import Presorted, copy_at, grow_exact, presort
from mvaflow.boosting.forest import LEAF, Boosted, Forest
from mvaflow.boosting.inputs import checked, require_boosting_options, unit_weights
from mvaflow.boosting.losses import ADABOOST
from mvaflow.boosting.nodes import gain_shares, grow_in_batches, max_nodes_of, to_forest
from mvaflow.boosting.rounds import boost_binned
from mvaflow.boosting.splits import TIE, adaboost_vote
from mvaflow.boosting.stumps import boost_stumps
from mvaflow.boosting.workspace import MAX_DEPTH, Settings
from mvaflow.intrinsics import outer

EXACT_EVENTS, EXACT_VALUES = 30_000, 100_000
"""Up to this many events, and events × features, every threshold is tried."""

_FLOOR = 2.0**-52


def fit_adaboost(
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray | None = None,
    *,
    n_estimators: int,
    max_depth: int = 1,
    learning_rate: float = 1.0,
    min_samples_leaf: int = 1,
    seed: int = 0,
    threads: int = 1,
) -> Boosted:
    """A forest that gives Σ α h(x), with h = ±1, α = learning_rate × ln((1 - ε)/ε) and ε the tree's error.

    Each tree minimises the Gini index, and multiplies the weights of the events that it gets wrong by e^α.
    Training ends early after a perfect tree, or before one that is no better than chance. An event of
    negative weight counts for the other class, which changes any error rate only by a constant.
    """
    require_boosting_options(n_estimators, max_depth, learning_rate, min_samples_leaf)
    x, y, weight = checked((x, y, weight), classes=True)
    y, weight = np.where(weight < 0, 1 - y, y), np.abs(unit_weights(weight))
    n = int(np.count_nonzero(weight))
    exact = n <= EXACT_EVENTS and n * x.shape[1] <= EXACT_VALUES
    if max_depth == 1:
        nodes, sizes = boost_stumps(
            x, y, weight, n_estimators, learning_rate, min_samples_leaf, exact, threads
        )
    elif exact or max_depth > MAX_DEPTH:
        nodes, sizes = _boost_exact(x, y, weight, n_estimators, max_depth, learning_rate, min_samples_leaf)
    else:
        settings = Settings(ADABOOST, n_estimators, max_depth, learning_rate, min_samples_leaf, seed=seed)
        nodes, sizes, _ = boost_binned(settings, [(x, y, weight)], threads)
    return Boosted((to_forest(nodes, sizes),), gain_shares(_gains_in_votes(nodes, sizes), x.shape[1]))


def votes(forest: Forest) -> FloatArray:
    """Each tree's α."""
    return np.abs(forest.value[np.append(forest.roots, len(forest.value))[1:] - 1])


def normalised(forest: Forest) -> Forest:
    """The forest that gives Σ α h(x) / Σ α, between -1 and 1."""
    return forest.scaled(1 / (votes(forest).sum() or 1.0))


def _gains_in_votes(nodes: FloatArray, sizes: IntArray) -> FloatArray:
    """Scale the gains of each tree so that they add up to its α."""
    tree = np.repeat(np.arange(len(sizes)), sizes)
    total = np.bincount(tree, nodes["gain"] * (nodes["feature"] != LEAF))
    nodes["gain"] *= (np.abs(nodes["value"][np.cumsum(sizes) - 1]) / np.where(total > 0, total, 1))[tree]
    return nodes


def _boost_exact(
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray,
    n_trees: int,
    max_depth: int,
    learning_rate: float,
    min_leaf: int,
) -> tuple[FloatArray, IntArray]:
    x, sign, weight = x[weight > 0], 2 * y[weight > 0] - 1, weight[weight > 0] / weight.sum()
    max_nodes = max_nodes_of(len(x), max_depth, min_leaf)
    events = presort(x, max_nodes)

    def grow(nodes: FloatArray, sizes: IntArray) -> bool:
        return _add_trees(events, sign, weight, max_depth, min_leaf, float(learning_rate), nodes, sizes)

    return grow_in_batches(grow, n_trees, max_nodes, 4 * x.size * min(max_depth, 20))


@outer
def _add_trees(
    events: Presorted,
    sign: FloatArray,
    weight: FloatArray,
    max_depth: int,
    min_leaf: int,
    learning_rate: float,
    nodes: FloatArray,
    sizes: IntArray,
) -> bool:
    mistaken = events.goes_left
    for t in range(len(sizes)):
        tree, wrong, right = nodes[t], 0.0, 0.0
        size = grow_exact(events, sign, weight, max_depth, min_leaf, tree)
        for k in range(size):
            tree[k].value = 0.0 if tree[k].feature != LEAF else 1.0 if tree[k].value > TIE else -1.0
            if tree[k].feature == LEAF:
                span = events.spans[k]
                for row in events.order[copy_at(span.depth), 0, span.start : span.stop]:
                    mistaken[row] = sign[row] != tree[k].value
                    wrong += weight[row] * mistaken[row]
                    right += weight[row] * (not mistaken[row])
        alpha = adaboost_vote(wrong, right, learning_rate)
        sizes[t] = size if alpha else 0
        for k in range(size):
            tree[k].value *= alpha
        if alpha == 0 or wrong == 0:
            return False
        penalty = np.exp(alpha)
        scale = 1 / (right + penalty * wrong)
        for i in range(len(weight)):
            weight[i] = max(weight[i] * scale * (penalty if mistaken[i] else 1.0), _FLOOR)
    return True
