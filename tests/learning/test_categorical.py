from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from mvaflow.config.classifiers import CLASSIFIERS, classifier_options
from mvaflow.config.regressors import REGRESSORS, regressor_options
from mvaflow.events.levels import Levels
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.categorical import Encoder, fit_encoded
from mvaflow.learning.classification import train_classifier
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.level_effects import level_effects
from mvaflow.models.base import predict
from mvaflow.models.linear import Linear
from mvaflow.regressors.task import train_regressor

QUICK = {
    "gradient_boosting": {"n_estimators": 40, "learning_rate": 0.2, "max_depth": 3},
    "adaboost": {"n_estimators": 40},
    "estimator": {"estimator": "sklearn.linear_model.LogisticRegression"},
}


def events(n, n_levels, seed, size=1.5):
    """The features a and level, and the level's true effect. Neighbouring levels have opposite ones."""
    rng, ranks = np.random.default_rng(seed), np.arange(n_levels)
    effects = size * (-1.0) ** ranks * np.linspace(0.3, 1, n_levels)
    level = rng.integers(n_levels, size=n)
    return np.column_stack([rng.normal(size=n), level]), effects[level], rng


def training_set(x, y, **more):
    levels = Levels(tuple(str(int(code)) for code in np.unique(x[:, 1])))
    return TrainingSet(("a", "level"), x, y, np.ones(len(y)), categorical={"level": levels}, **more)


def labelled(n, n_levels, seed, size=1.5):
    x, effect, rng = events(n, n_levels, seed, size)
    truth = expit(x[:, 0] + effect)
    return training_set(x, (rng.random(n) < truth).astype(np.int8)), truth


def trained(data, method):
    return train_classifier(data, classifier_options({"method": method, **QUICK.get(method, {})}))


@pytest.mark.parametrize("n_levels", [3, 20])
@pytest.mark.parametrize("method", sorted(CLASSIFIERS.keys() - {"likelihood_ratio", "auto", "cuts"}))
def test_each_classifier_comes_near_the_bayes_limit(method, n_levels):
    model, (test, truth) = trained(labelled(1500, n_levels, 1)[0], method).model, labelled(5000, n_levels, 2)
    best, without = (roc_auc_score(test.y, score) for score in (truth, test.x[:, 0]))
    assert roc_auc_score(test.y, model.predict(test.x)) > (best + without) / 2
    test.x[:, 1] = 999
    assert roc_auc_score(test.y, model.predict(test.x)) > without - 0.03


@pytest.mark.parametrize("n_levels", [3, 20])
def test_cuts_do_as_well_as_on_the_true_effects(n_levels):
    (data, truth), (test, test_truth) = labelled(1500, n_levels, 1), labelled(5000, n_levels, 2)
    x, new = (
        np.column_stack([d.x[:, 0], (logit(p) - d.x[:, 0]).round(6)])
        for d, p in ((data, truth), (test, test_truth))
    )
    best = roc_auc_score(test.y, trained(replace(data, x=x, categorical={}), "cuts").model.predict(new))
    assert roc_auc_score(test.y, trained(data, "cuts").model.predict(test.x)) > best - 0.02


@pytest.mark.parametrize("method", sorted(REGRESSORS.keys() - {"formula", "auto"}))
def test_each_regressor_learns_the_levels(method):
    (x, effect, rng), (new, new_effect, _) = events(800, 12, 1), events(2000, 12, 2)
    data = training_set(x, x[:, 0] + effect + rng.normal(0, 0.2, len(x)))
    options = {"estimator": "sklearn.linear_model.Ridge"} if method == "estimator" else QUICK.get(method, {})
    model = train_regressor(data, regressor_options({"method": method, **options})).model
    assert np.std(model.predict(new) - new[:, 0] - new_effect) < 0.4 * np.std(new_effect)


def test_a_small_gain_of_each_cell_is_found_beneath_a_wide_spectrum():
    def cells(seed):
        x, gain, rng = events(6000, 300, seed, size=0.05)
        x[:, 0] = rng.uniform(0, 3, len(x))
        return x, np.exp(x[:, 0] + gain + rng.normal(0, 0.01, len(x))), gain

    (x, y, _), (new, truth, gain) = cells(1), cells(2)
    model = train_regressor(training_set(x, y), regressor_options({"method": "gradient_boosting"})).model
    assert np.std(model.predict(new) / truth) < 0.55 * np.std(gain)


@pytest.mark.parametrize("n_levels", [4, 200])
def test_other_names_give_the_same_model(n_levels):
    data, _ = labelled(1500, n_levels, 1)
    x = data.x.copy()
    x[:, 1] = np.random.default_rng(0).permutation(10 * n_levels)[x[:, 1].astype(int)]
    first, second = (
        trained(d, "gradient_boosting").model.predict(d.x) for d in (data, training_set(x, data.y))
    )
    np.testing.assert_array_equal(first, second)


def test_no_label_of_a_collision_enters_its_own_training_values():
    data = replace(labelled(1200, 100, 1)[0], group=np.arange(1200) // 3)
    flipped = replace(data, y=np.where(data.group == 7, 1 - data.y, data.y))
    before, after = (Encoder.of(d, "wide", True, 0, 1).training_set().x for d in (data, flipped))
    np.testing.assert_array_equal(before[data.group == 7], after[data.group == 7])
    assert (before != after).any()


def test_out_of_fold_scores_do_not_know_their_own_labels():
    data, _ = labelled(2000, 700, 1, size=3)

    def effect_alone(encoded):
        model = Linear(np.eye(len(encoded.features))[-1], 0.0)
        return Fitted(model, held_out=HeldOut([model] * 5, np.arange(len(encoded.y)) % 5))

    fitted, (fresh, _) = fit_encoded(data, "wide", True, 0, 1, effect_alone), labelled(20_000, 700, 2, size=3)
    true = roc_auc_score(fresh.y, predict(fitted.model, fresh.x))
    assert true - 0.06 < roc_auc_score(data.y, fitted.out_of_fold) < true + 0.02
    assert roc_auc_score(data.y, predict(fitted.model, data.x)) > true + 0.08


@pytest.mark.parametrize("n_levels", [2, 1000])
def test_an_unseen_value_gets_the_average_over_the_levels(n_levels):
    (data, _), (_, effect, _) = labelled(5000, n_levels, 1, size=2), events(5000, n_levels, 2, size=2)
    a = np.linspace(-1.5, 1.5, 30)
    found = trained(data, "gradient_boosting").model.predict(np.column_stack([a, np.full(30, -7.0)]))
    assert np.abs(found - expit(a[:, None] + effect).mean(axis=1)).mean() < 0.05


def test_an_unseen_value_of_the_only_feature_gets_the_mean_score():
    data, _ = labelled(1000, 2, 1)
    data = replace(data, features=("level",), x=data.x[:, 1:])
    model = trained(data, "gradient_boosting").model
    model.check(1)
    assert model.predict(np.array([[9.0]])) == pytest.approx(data.y.mean(), abs=0.01)


def test_effects_with_signed_weights_scatter_as_the_posterior_says():
    rng = np.random.default_rng(0)
    true, level = rng.normal(0, 0.5, 2000), np.repeat(np.arange(2000), 10)
    weight = np.tile([1.0] * 8 + [-1.0] * 2, 2000)
    y = true[level] + rng.normal(size=len(level))
    found = level_effects(level, 2001, y, np.zeros(len(y)), weight, has_classes=False)
    effective = 6**2 / 10
    assert np.std(found[:-1] - true) == pytest.approx((effective + 1 / 0.5**2) ** -0.5, rel=0.05)
    assert found[-1] == 0


def test_noise_costs_a_linear_method_nothing_where_a_class_has_few_events():
    rng = np.random.default_rng(0)

    def noise(n_signal, n_background):
        y = np.repeat(np.int8([1, 0]), [n_signal, n_background])
        return np.column_stack([rng.normal(y, 1), rng.integers(60, size=len(y))]), y

    (x, y), (new, labels) = noise(150, 6000), noise(5000, 5000)
    model = trained(replace(training_set(x, y), weight=np.where(y, 40.0, 1.0)), "fisher").model
    assert roc_auc_score(labels, model.predict(new)) > roc_auc_score(labels, new[:, 0]) - 0.01
