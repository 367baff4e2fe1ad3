import numpy as np
import pytest

from mvaflow.errors import InputError
from tests.learning.samples import auc_on, fit, generated, training_set


def test_equals_the_ratio_of_numpy_histograms():
    data, test = generated("arc", 2000), generated("arc", 500, seed=1)
    model = fit(data, "histogram", bins=5).model
    edges = [np.r_[-np.inf, each, np.inf] for each in model.edges]
    assert all(
        (np.histogram(column, each)[0] == 800).all() for column, each in zip(data.x.T, edges, strict=True)
    )
    b, s = (np.histogramdd(data.x[data.y == label], edges)[0] for label in (0, 1))
    cell = tuple(np.digitize(column, each) - 1 for column, each in zip(test.x.T, edges, strict=True))
    np.testing.assert_allclose(model.predict(test.x), ((s + 1) / (s + b + 2))[cell])


def test_the_binning_follows_the_sample_and_leaves_idle_features_out():
    def info(n):
        data = generated("arc", n)
        x = np.hstack([data.x, np.random.default_rng(0).normal(size=(2 * n, 10))])
        return fit(training_set(x, data.y), "histogram").info

    small, large = info(200), info(10_000)
    assert large["cells"] > 5 * small["cells"]
    assert list(large["bins"]) == ["x1", "x2", "x3"]
    assert small["in_empty_cells"] < 0.02


def test_finds_features_that_matter_only_together():
    x = np.random.default_rng(0).normal(size=(4000, 3))
    y = (x[:, 0] * x[:, 1] > 0).astype(np.int8)
    assert auc_on(training_set(x[2000:], y[2000:]), fit(training_set(x[:2000], y[:2000]), "histogram")) > 0.95


def test_predicts_the_share_of_events_in_empty_cells():
    data, test = (generated("gaussian", 1000, seed=seed, n_features=5) for seed in (0, 1))
    fitted = fit(data, "histogram", bins=6)
    assert fitted.info["cells"] == 6**5
    empty = np.mean(fitted.model.predict(test.x) == 0.5)
    assert fitted.info["in_empty_cells"] == pytest.approx(empty, abs=0.05)


def test_refuses_a_hopeless_grid():
    with pytest.raises(
        InputError, match=r"10 bins in each of 30 features make 10\^30 cells for 200 training"
    ):
        fit(generated("gaussian", 100, n_features=30), "histogram", bins=10)
