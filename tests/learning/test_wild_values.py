import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from mvaflow.config.classifiers import classifier_options
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.classification import train_classifier
from mvaflow.learning.wild_values import tame_limits
from tests.regressors.samples import fit, sample


def two_classes(n, seed):
    y = np.arange(n) % 2
    x = np.random.default_rng(seed).normal(y[:, None] * [1, 0.5])
    return TrainingSet(("a", "b"), x, y, np.ones(n))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "mlp"},
        {"method": "fisher"},
        {"method": "fisher", "basis": {"polynomial": 2}},
        {"method": "naive_bayes", "transform": "pca"},
    ],
    ids=str,
)
def test_a_few_wild_values_do_not_cost_a_classifier_its_feature(options):
    data, test = two_classes(1500, 0), two_classes(20_000, 1)
    data.x[:4, 0] = 1e7, 1e7, -999, 1e30
    fitted = train_classifier(data, classifier_options(options))
    best = norm.cdf(np.hypot(1, 0.5) / np.sqrt(2))
    assert roc_auc_score(test.y, fitted.model.predict(test.x)) == pytest.approx(best, abs=0.02)
    assert "`a` has extreme values" in " ".join(fitted.info["notes"])


@pytest.mark.parametrize("method", ["ridge", "mlp"])
def test_nor_a_regressor(method):
    x = np.random.default_rng(0).normal(size=(1000, 2))
    y, wild = x.sum(axis=1), x.copy()
    wild[:2, 0] = 1e7, -1e30
    assert np.std(fit(sample(wild, y), method).model.predict(x) - y) < 0.15


def test_rare_flags_rare_classes_and_tails_that_the_target_follows_are_not_wild():
    rng, n = np.random.default_rng(0), 5000
    rare = np.arange(n) < 20
    nearly_zero = np.where(rng.random(n) < 0.011, rng.exponential(1, n), 0)
    x = np.column_stack([1e6 * rare[::-1], nearly_zero, rng.normal(1000 * rare), np.full(n, np.nan)])
    assert np.isinf(tame_limits(sample(x, rare.astype(int), np.where(rare, n / 20, 1.0)))).all()
    energy = rng.pareto(0.7, n)
    assert np.isinf(tame_limits(sample(energy[:, None], energy))).all()
