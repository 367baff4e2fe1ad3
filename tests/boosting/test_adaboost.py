import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from mvaflow.boosting import adaboost
from mvaflow.boosting.adaboost import fit_adaboost, normalised, votes
from tests.boosting.twins import adaboost_scores, assert_same_forest, events


@pytest.fixture(params=["exact stumps", "exact trees", "binned stumps", "binned trees"])
def depth(request, monkeypatch):
    """Each of the four ways to train."""
    if "binned" in request.param:
        monkeypatch.setattr(adaboost, "EXACT_EVENTS", 0)
    return 1 if "stumps" in request.param else 3


@pytest.mark.parametrize(("max_depth", "n_trees", "rate"), [(1, 150, 1.0), (1, 40, 0.3), (2, 30, 0.5)])
def test_equals_scikit_learn(max_depth, n_trees, rate):
    (x, y, _, w), x_new = events(600), events(300, seed=1)[0]
    tree = DecisionTreeClassifier(max_depth=max_depth, min_samples_leaf=max_depth**3)
    theirs = AdaBoostClassifier(tree, n_estimators=n_trees, learning_rate=rate, random_state=0).fit(x, y, w)
    ours = fit_adaboost(
        x, y, w, n_estimators=n_trees, max_depth=max_depth, learning_rate=rate, min_samples_leaf=max_depth**3
    )
    np.testing.assert_allclose(votes(ours.forest), theirs.estimator_weights_)
    np.testing.assert_allclose(2 * normalised(ours.forest).predict(x_new), theirs.decision_function(x_new))
    np.testing.assert_allclose(ours.importances, theirs.feature_importances_, atol=1e-12)


@pytest.mark.parametrize(("n_features", "min_leaf"), [(3, 1), (16, 40)])
def test_equals_the_slow_twin_with_missing_values(depth, n_features, min_leaf):
    x, y, _, w = events(600, n_features, levels=6, missing=0.1)
    options = {"max_depth": depth, "learning_rate": 0.7, "min_samples_leaf": min_leaf}
    forest = fit_adaboost(x, y, w, n_estimators=8, **options).forest
    np.testing.assert_allclose(
        forest.predict(x), adaboost_scores(x, y, w, 8, depth, 0.7, min_leaf), atol=1e-5
    )


@pytest.mark.parametrize("max_depth", [1, 3])
def test_threads_change_nothing(max_depth):
    x, y, _, w = events(20_000, 16, missing=0.05)
    one, three = (fit_adaboost(x, y, w, n_estimators=60, max_depth=max_depth, threads=t) for t in (1, 3))
    assert_same_forest(one.forest, three.forest)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_scale_of_the_weights_does_not_matter(depth, weighted):
    x, y, _, w = events(500)
    w = w if weighted else np.ones(500)
    forests = [
        fit_adaboost(x, y, w * c, n_estimators=100, max_depth=depth).forest for c in (1, 7e-250, 3e250)
    ]
    for other in forests[1:]:
        assert_same_forest(forests[0], other, rtol=1e-9)


def test_light_events_are_learnt_once_the_heavy_ones_are(depth):
    rng = np.random.default_rng(0)
    x = rng.random((2000, 1))
    y, w = (x[:, 0] * 4 // 1 % 2), np.where(x[:, 0] < 0.5, 1e6, 1e-6)
    forest = fit_adaboost(x, y, w, n_estimators=300, max_depth=depth).forest
    assert np.mean((forest.predict(x) > 0) != y) < 0.01


@pytest.mark.parametrize("rate", [1.0, 2.5, 50.0])
def test_weights_survive_long_and_unstable_trainings(depth, rate):
    x, y, _, _ = events(150)
    forest = fit_adaboost(x, y, n_estimators=5000, max_depth=depth, learning_rate=rate).forest
    assert np.all((votes(forest) > 0) & np.isfinite(votes(forest)))
    if rate == 1:
        assert forest.n_trees == 5000
        np.testing.assert_array_equal(forest.predict(x) > 0, y)


def test_ends_after_a_perfect_tree_and_before_a_useless_one(depth):
    y = np.arange(40) % 2
    perfect = fit_adaboost(y[:, None], y, n_estimators=9, max_depth=depth).forest
    np.testing.assert_array_equal(perfect.predict(y[:, None]), 2 * y - 1)
    useless = fit_adaboost(np.ones((40, 2)), y, n_estimators=9, max_depth=depth)
    assert (perfect.n_trees, useless.forest.n_trees) == (1, 0)
    assert not normalised(useless.forest).predict(np.ones((1, 2))).any()
    assert not useless.importances.any()


def test_a_negative_weight_cancels_a_positive_one(depth):
    x, y, _, _ = events(2000)
    fake = np.random.default_rng(1).normal(-1.5, 0.3, (400, 4))
    both = np.vstack([x, fake, fake]), np.append(y, np.ones(800)), np.repeat([1, 1, -1.2], [2000, 400, 400])
    forest = fit_adaboost(*both, n_estimators=30, max_depth=depth, learning_rate=0.3).forest
    x_new, y_new, _, _ = events(2000, seed=1)
    clean = fit_adaboost(x, y, n_estimators=30, max_depth=depth, learning_rate=0.3).forest
    assert roc_auc_score(y_new, forest.predict(x_new)) > roc_auc_score(y_new, clean.predict(x_new)) - 0.02
    assert np.mean(forest.predict(fake)) < 0


def test_events_without_weight_are_ignored(depth):
    x, y, _, w = events(400)
    w[300:] = 0
    first, second = (fit_adaboost(x[:n], y[:n], w[:n], n_estimators=20, max_depth=depth) for n in (300, 400))
    assert_same_forest(first.forest, second.forest, rtol=1e-5)


def test_any_depth():
    x, y, _, _ = events(300)
    np.testing.assert_array_equal(
        fit_adaboost(x, y, n_estimators=5, max_depth=500).forest.predict(x), 2 * y - 1
    )
