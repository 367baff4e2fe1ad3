import numpy as np
import pytest

from mvaflow.metrics.roc import auc
from tests.learning.samples import auc_on, best_auc, fit, generated, training_set


def tree_weight(fitted):
    return sum(member["weight"] for member in fitted.info["members"] if "trees" in member["name"])


def test_smooth_classes_go_to_the_networks_and_come_close_to_the_limit():
    data, test = generated("arc", 1000), generated("arc", 5000, seed=1)
    fitted = fit(data, "auto")
    assert tree_weight(fitted) < 0.4
    assert auc_on(test, fitted) > best_auc(test) - 0.002
    assert fitted.held_out.scores(data.x, fitted.held_out.number) == pytest.approx(fitted.out_of_fold)
    assert abs(auc(data.y, fitted.out_of_fold) - auc(data.y, fitted.model.predict(data.x))) < 0.003


def test_it_finds_what_only_the_ratio_of_two_skewed_and_correlated_features_says():
    rng = np.random.default_rng(0)
    size, ratio = rng.normal(size=(2, 4000))
    x = np.exp(np.column_stack([size, size + 0.03 * ratio]))
    data = training_set(x, (abs(ratio) > 0.7).astype(np.int8))
    assert auc_on(data.take(np.arange(1000, 4000)), fit(data.take(np.arange(1000)), "auto")) > 0.99


def test_a_large_sample_gets_fewer_folds_and_members(monkeypatch):
    monkeypatch.setattr("mvaflow.classifiers.auto._MANY_EVENTS", 1000)
    monkeypatch.setattr("mvaflow.classifiers.auto._DRAWS", 100_000)
    data, test = generated("arc", 2000), generated("arc", 5000, seed=1)
    fitted = fit(data, "auto")
    assert (len(fitted.held_out.models), len(fitted.info["members"])) == (3, 4)
    assert auc_on(test, fitted) > best_auc(test) - 0.002


def test_sharp_stripes_go_to_the_trees():
    x = np.random.default_rng(0).integers(0, 24, (3000, 2)).astype(float)
    data = training_set(x, (x[:, 0] // 2 % 2).astype(np.int8))
    fitted = fit(data.take(np.arange(600)), "auto")
    assert tree_weight(fitted) > 0.6
    assert auc_on(data, fitted) > 0.999
