"""Symmetric trees, and the search for pairs of features."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mvaflow.boosting import nodes
from mvaflow.boosting.prediction import lay_out
from mvaflow.errors import InputError
from tests.boosting.test_gradient import LOSSES, events_for, fit
from tests.boosting.twins import assert_same_forest, events, leaves, symmetric_tree_values


@pytest.mark.parametrize(("n_features", "depth", "min_leaf", "l2"), [(3, 6, 15, 0.0), (17, 3, 1, 30.0)])
def test_equals_the_slow_twin(n_features, depth, min_leaf, l2):
    x, _, y, weight = events(700, n_features, levels=6, missing=0.1)
    options = {"max_depth": depth, "min_samples_leaf": min_leaf, "l2_regularization": l2}
    exact = {"loss": "squared_error", "symmetric": True, "sample_splits": False}
    forest = fit(x, y, weight, n_estimators=4, **exact, **options).forest
    w, score = weight / weight.mean(), np.full(len(y), np.average(y, weights=weight))
    for _ in range(4):
        score += 0.1 * symmetric_tree_values(x, w * (y - score), w, depth, min_leaf, l2)
    np.testing.assert_allclose(forest.predict(x), score, atol=2e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("depth", [4, 6, 8])
def test_tables_give_the_scores_of_a_walk_down_each_tree(depth, dtype):
    x, y, _, w = events(3000, 9)
    x[::7, :4] = np.nan
    forest = fit(x, y, w, symmetric=True, max_depth=depth, n_estimators=20).forest
    new = events(1003, 9, seed=1)[0].astype(dtype)
    new[300:][np.random.default_rng(0).random((703, 9)) < 0.1] = np.nan
    new[:2] = [[np.inf], [-np.inf]]
    assert lay_out(forest, new).n_cuts.min() > 3
    walked = np.column_stack([np.full(len(new), forest.offset), forest.value[leaves(forest, new)]])
    np.testing.assert_array_equal(forest.predict(new), walked.cumsum(axis=1)[:, -1])


@pytest.mark.parametrize("loss", LOSSES)
def test_threads_and_batches_change_nothing(loss, monkeypatch):
    x, y, weight = events_for(loss, 45_000, missing=0.05)
    options = {"loss": loss, "symmetric": True, "pair_search": True, "max_depth": 5, "n_estimators": 10}
    alone = fit(x, y, weight, max_features=0.8, **options).forest
    monkeypatch.setattr(nodes, "_NODES_PER_BATCH", 200)
    assert_same_forest(alone, fit(x, y, weight, max_features=0.8, threads=3, **options).forest)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_training_follows_the_stored_trees(n_classes):
    x, _, target, w = events(4000, missing=0.1)
    y = np.digitize(target, [0, 1][: n_classes - 1])
    held_out = x[3000:], y[3000:], w[3000:]
    options = {"symmetric": True, "max_depth": 7, "n_estimators": 15, "n_classes": n_classes}
    result = fit(x[:3000], y[:3000], w[:3000], validation=held_out, **options)
    scores = [np.zeros(1000)] * (n_classes == 2) + [forest.predict(x[3000:]) for forest in result.forests]
    losses = np.logaddexp.reduce(scores) - np.choose(y[3000:], scores)
    assert result.validation_loss.min() == pytest.approx(np.average(losses, weights=w[3000:]), rel=1e-5)


def test_leaves_keep_their_minimum_size():
    x, y, _, _ = events(3000)
    forest = fit(x, y, symmetric=True, pair_search=True, max_depth=8, min_samples_leaf=25).forest
    assert np.bincount(leaves(forest, x).ravel())[forest.feature < 0].min() >= 25


def test_negative_weights_subtract():
    x = np.tile([[0.0], [1.0]], (3000, 1))
    y, weight = np.repeat([0, 1, 1], 2000), np.repeat([1.0, 1.0, 0.0], 2000)
    weight[4001::2] = -0.5
    forest = fit(x, y, weight, symmetric=True, n_estimators=200).forest
    np.testing.assert_allclose(expit(forest.predict([[0], [1]])), [1 / 2, 1 / 3], atol=1e-3)


def test_deep_symmetric_trees_are_refused():
    with pytest.raises(InputError, match="symmetric trees must be a whole number from 1 to 8"):
        fit(*events(100)[:2], symmetric=True, max_depth=9)


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_pure_product_is_found_at_once(symmetric):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 40))
    truth = 2 * x[:, 7] * x[:, 31]
    y = truth + rng.logistic(size=len(x)) > 0
    forest = fit(x[::2], y[::2], symmetric=symmetric, pair_search=True, n_estimators=20).forest
    assert set(forest.feature[forest.roots[:4]]) == {7, 31}
    assert roc_auc_score(y[1::2], forest.predict(x[1::2])) > roc_auc_score(y[1::2], truth[1::2]) - 0.03


def test_no_pair_is_found_where_effects_only_add():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 6))
    y = x.sum(axis=1) + rng.logistic(size=len(x)) > 0
    assert_same_forest(*(fit(x, y, pair_search=on, n_estimators=24).forest for on in (False, True)))


def test_a_missing_value_without_weight_does_not_choose_the_side_of_later_ones():
    x = np.append(np.linspace(0, 1, 500), np.nan)[:, None]
    weight = np.append(np.ones(500), 0)
    forest = fit(x, x[:, 0] > 0.9, weight, symmetric=True, max_depth=1, n_estimators=3).forest
    missing, heavier_side = forest.predict(np.array([[np.nan], [0.0]]))
    assert missing == heavier_side
