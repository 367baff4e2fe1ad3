from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import Fold
from mvaflow.learning.boosted import fit_boosted
from tests.learning.samples import auc_on, best_auc, fit, generated, training_set

ARC, TEST = generated("arc", 500), generated("arc", 5000, seed=1)


def test_adaboost_is_scikit_learns_normalised_vote():
    theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=30).fit(ARC.x, ARC.y)
    ours = fit(ARC, "adaboost", n_estimators=30, max_depth=1, learning_rate=1)
    np.testing.assert_allclose(2 * ours.model.predict(TEST.x), theirs.decision_function(TEST.x), atol=1e-9)


def test_adaboost_says_when_it_ends_early():
    fitted = fit(training_set(ARC.x, (ARC.x[:, 0] > 0).astype(np.int8)), "adaboost")
    assert "ended after 1 of 400 trees" in fitted.info["notes"][0]


def test_a_given_number_of_trees_is_kept_unless_early_stopping_is_asked_for():
    options = {"n_estimators": 400, "max_depth": 4, "learning_rate": 0.3}
    plain, stopped = (
        fit(ARC, "gradient_boosting", **options),
        fit(ARC, "gradient_boosting", early_stopping=True, **options),
    )
    assert plain.info["iterations"] == 400
    assert stopped.info["iterations"] < 50
    assert auc_on(TEST, stopped) > auc_on(TEST, plain)


def test_early_stopping_keeps_collisions_together():
    group = np.repeat(np.arange(300), 10)
    noise = training_set(np.random.default_rng(0).normal(size=(300, 4))[group], group % 2, group=group)
    options = {"max_depth": 6, "n_estimators": 300, "early_stopping": True}
    assert fit(noise, "gradient_boosting", **options).info["iterations"] < 30
    assert fit(replace(noise, group=None), "gradient_boosting", **options).info["iterations"] > 250


@pytest.mark.parametrize(("interacts", "depths"), [(False, {1}), (True, {3, 6})])
def test_the_depth_follows_the_events(interacts, depths):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4))
    y = (x[:, 0] * x[:, 1] if interacts else x.sum(axis=1)) > rng.logistic(0, 0.5, len(x))
    assert fit(training_set(x, y.astype(np.int8)), "gradient_boosting").info["max_depth"] in depths


def test_gradient_boosting_comes_close_to_the_limit():
    assert auc_on(TEST, fit(generated("arc", 30_000), "gradient_boosting")) > best_auc(TEST) - 0.003


def test_events_held_out_of_a_large_sample_are_not_trained_on():
    rng = np.random.default_rng(0)
    x, fold = rng.random((60_000, 1)), Fold(np.arange(57_000), np.arange(57_000, 60_000))
    y = (rng.random(len(x)) < x[:, 0]).astype(np.int8)
    other = np.concatenate([y[fold.train], np.ones(3000, np.int8)])
    options = BoostingOptions(n_estimators=1, early_stopping=True)
    first, second = (
        fit_boosted(training_set(x, labels), options, "log_loss", 0, 1, fold=fold) for labels in (y, other)
    )
    np.testing.assert_array_equal(first.forest.predict(x), second.forest.predict(x))


@pytest.mark.parametrize(
    ("options", "symmetric"),
    [({}, True), ({"max_depth": 6}, False), ({"n_estimators": 20}, False), ({"symmetric": False}, False)],
)
def test_trees_are_symmetric_unless_their_size_is_given(options, symmetric):
    trained = fit_boosted(ARC, BoostingOptions(**options), "log_loss", 0, 1)
    first = trained.forest.trees.head(1)
    n_cuts = len(set(zip(first.feature, first.threshold, strict=True))) - 1  # Leaves count as one.
    assert trained.info["symmetric"] == symmetric == (n_cuts <= trained.info["max_depth"])


def test_few_events_with_many_features_get_shallow_trees():
    x = np.random.default_rng(0).normal(size=(300, 60))
    data = training_set(x, (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(np.int8))
    assert fit_boosted(data, BoostingOptions(n_iter_no_change=5), "log_loss", 0, 1).info["max_depth"] <= 3


def test_larger_leaves_are_tried_and_help_where_the_noise_has_long_tails():
    def squared_error(seed, noise, **options):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(2000, 3))
        truth = x[:, 0] * x[:, 2]
        y = truth + noise * np.exp(1.5 * x[:, 1]) * rng.normal(size=len(x))
        trained = fit_boosted(training_set(x, y), BoostingOptions(**options), "squared_error", 0, 1)
        return np.mean((trained.forest.predict(x) - truth) ** 2)

    chosen, small = (sum(squared_error(s, 0.2, min_samples_leaf=n) for s in range(8)) for n in (None, 2))
    assert chosen < 0.9 * small
    assert squared_error(0, 0.0) == squared_error(0, 0.0, min_samples_leaf=2)
