"""Slow, obvious versions of the engine's fast paths."""

import numpy as np


def leaves(forest, x):
    """Events × trees: the node where each event ends."""
    node = np.tile(forest.roots, (len(x), 1))
    while (inside := forest.feature[node] >= 0).any():
        value = np.take_along_axis(x.astype(float), np.maximum(forest.feature[node], 0), axis=1)
        left = np.where(np.isnan(value), forest.missing_left[node], value <= forest.threshold[node])
        node = np.where(inside, forest.left[node] + ~left, node)
    return node


def tree_values(x, pull, hessian, depth, min_leaf=1, l2=0.0):
    """G/(H + λ) of each event's leaf, in the tree that tries every cut and both ways for NaN."""

    def worth(rows):
        return pull[rows].sum() ** 2 / (hessian[rows].sum() + l2)

    best, everything = None, np.ones(len(x), bool)
    bar = worth(everything)
    for values in x.T if depth else ():
        for cut in np.unique(values[~np.isnan(values)]):
            for left in (values <= cut, ~(values > cut)):
                if min(left.sum(), (~left).sum()) >= min_leaf and worth(left) + worth(~left) > bar * (
                    1 + 1e-9
                ):
                    best, bar = left, worth(left) + worth(~left)
    result = np.full(len(x), pull.sum() / (hessian.sum() + l2))
    for rows in () if best is None else (best, ~best):
        result[rows] = tree_values(x[rows], pull[rows], hessian[rows], depth - 1, min_leaf, l2)
    return result


def symmetric_tree_values(x, pull, hessian, depth, min_leaf, l2):
    """The same for the tree with one cut for each level. A node that it would leave too small stays whole."""

    def split(nodes, left):
        for rows in nodes:
            halves = rows & left, rows & ~left
            yield from halves if min(half.sum() for half in halves) >= min_leaf else [rows]

    def worth(nodes):
        return sum(pull[rows].sum() ** 2 / (hessian[rows].sum() + l2) for rows in nodes)

    cuts = [(values, cut) for values in x.T for cut in np.unique(values[~np.isnan(values)])]
    lefts = [left for values, cut in cuts for left in (values <= cut, ~(values > cut))]
    nodes = [np.ones(len(x), bool)]
    for _ in range(depth):
        nodes = max([nodes, *(list(split(nodes, left)) for left in lefts)], key=worth)
    return sum(rows * pull[rows].sum() / (hessian[rows].sum() + l2) for rows in nodes)


def adaboost_scores(x, y, weight, n_trees, depth, rate, min_leaf=1):
    sign, score = 2 * y - 1, np.zeros(len(y))
    for _ in range(n_trees):
        vote = np.where(tree_values(x, weight * sign, weight, depth, min_leaf) > 0, 1, -1)
        error = np.average(vote != sign, weights=weight)
        alpha = rate * np.log((1 - error) / error)
        score, weight = score + alpha * vote, weight * np.exp(alpha * (vote != sign))
    return score


def events(n, n_features=4, seed=0, levels=None, missing=0.0):
    """x, labels, a real target and weights."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, n_features))
    target = x[:, 0] + x[:, 1] * x[:, -1] + np.sin(2 * x[:, 1]) + 0.5 * rng.normal(size=n)
    if levels:
        x = np.round(x.clip(-2, 2) * levels / 4)
    x[rng.random(x.shape) < missing * (1 + (target > 1)[:, None])] = np.nan
    return x, (target + rng.normal(size=n) > 0).astype(float), target, rng.lognormal(0, 0.5, n)


def assert_same_forest(first, second, rtol=0.0):
    for name in ("roots", "feature", "threshold", "missing_left", "left"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    np.testing.assert_allclose(first.value, second.value, rtol=rtol)
    np.testing.assert_allclose(first.offset, second.offset, rtol=rtol)
