import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mvaflow.boosting.tree import fit_tree
from mvaflow.errors import InputError
from tests.boosting.twins import assert_same_forest, events, leaves, tree_values


@pytest.mark.parametrize("options", [{"max_depth": 4}, {"min_samples_leaf": 7}, {"max_leaf_nodes": 11}])
def test_regression_equals_scikit_learn(options):
    x, _, y, w = events(500)
    options = {"min_samples_leaf": 5} | options
    ours, theirs = fit_tree(x, y, w, **options), DecisionTreeRegressor(**options).fit(x, y, w)
    np.testing.assert_allclose(ours.forest.predict(x), theirs.predict(x))
    np.testing.assert_allclose(ours.importances, theirs.feature_importances_)
    np.testing.assert_array_equal(np.sort(ours.n_events), np.sort(theirs.tree_.n_node_samples))
    np.testing.assert_allclose(np.sort(ours.impurity), np.sort(theirs.tree_.impurity))


def test_two_classes_are_split_by_the_gini_index():
    x, y, _, w = events(500)
    expected = DecisionTreeClassifier(max_depth=4, random_state=0).fit(x, y, w).predict_proba(x)[:, 1]
    np.testing.assert_allclose(fit_tree(x, y, w, max_depth=4).forest.predict(x), expected, atol=1e-12)


def test_missing_and_tied_values():
    x, _, y, w = events(400, levels=6, missing=0.15)
    tree = fit_tree(x, y, w, max_depth=4, min_samples_leaf=3)
    np.testing.assert_allclose(tree.forest.predict(x), tree_values(x, w * y, w, 4, 3))


def test_pruning_equals_scikit_learn():
    (x, _, y, w), (x_new, _, y_new, w_new) = events(400), events(300, seed=1)
    tree, theirs = fit_tree(x, y, w, min_samples_leaf=5), DecisionTreeRegressor(min_samples_leaf=5)
    alphas = tree.pruning_alphas()
    np.testing.assert_allclose(alphas, theirs.cost_complexity_pruning_path(x, y, w).ccp_alphas, atol=1e-12)
    for alpha in alphas[::9] * 1.001:
        expected = theirs.set_params(ccp_alpha=alpha).fit(x, y, w).predict(x)
        np.testing.assert_allclose(tree.pruned(alpha).forest.predict(x), expected)
    losses = [w_new @ (y_new - tree.pruned(alpha).forest.predict(x_new)) ** 2 for alpha in alphas]
    np.testing.assert_allclose(tree.pruned_loss(x_new, y_new, w_new, alphas), losses)
    assert len(tree.pruned(alphas[-1]).weight) == 1


def test_a_full_tree_separates_any_neighbours_at_any_weight():
    x = np.array([-np.inf, -1e308, 0, 1e-300, 1, np.nextafter(1, 2), 1e308, np.inf, np.nan])[:, None]
    tree = fit_tree(x, np.arange(9.0), 10.0 ** np.arange(-20, 25, 5))
    assert len(np.unique(leaves(tree.forest, x))) == 9


def test_the_scale_of_the_weights_does_not_matter():
    x, y, _, w = events(500)
    assert_same_forest(fit_tree(x, y, w).forest, fit_tree(x, y, w * 3e-200).forest, rtol=1e-9)


def test_negative_weights_are_refused():
    with pytest.raises(InputError, match="negative weights"):
        fit_tree(np.eye(2), [0, 1], [1, -1])
