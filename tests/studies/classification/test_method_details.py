import numpy as np
import pytest

from mvaflow.jsonfiles import plain
from mvaflow.report.blocks import Table
from mvaflow.studies.classification.report.method_details import method_attention, method_blocks
from tests.learning.samples import auc_on, fit, generated, training_set
from tests.report.reading import unmarked

METHODS = ["cuts", "naive_bayes", "histogram", "kde", "knn", "svm"]


def label(feature):
    return "Height [m]" if feature == "x2" else feature


def text(method, data, **options):
    written = method_blocks("mine", method, plain(fit(data, method, **options).info), label)
    assert all(len(row) == len(b.columns) for b in written if isinstance(b, Table) for row in b.rows)
    return str(unmarked(written))


@pytest.mark.parametrize(
    ("method", "options", "expected"),
    [
        ("cuts", {}, "Height [m] > "),
        ("naive_bayes", {"bandwidth": 0.25}, "'0.25'"),
        ("histogram", {"bins": 2}, "2 in x1, 2 in Height [m], 2 in x3. That makes 8 cells"),
        ("histogram", {}, "1,000 cells. To have ten events in each cell, this sample allows only M = 2.7"),
        ("kde", {"bandwidth": 0.5}, "200 Gaussian kernels. The kernels' width, or bandwidth, is 0.5"),
        ("knn", {"n_neighbors": 9, "relevance": 1}, "among the 9 nearest"),
        (
            "svm",
            {"C": 2, "gamma": 0.5},
            "C = 2. Between events at a distance d, "
            "the kernel is exp(−γd²), with γ = 0.5. The machine is solved exactly",
        ),
        ("likelihood_ratio", {"log_ratio": "x2"}, "from log_ratio = x2. If that is right"),
    ],
)
def test_each_method_tells_what_it_chose(method, options, expected):
    assert expected in text(method, generated("arc", 100), **options)


@pytest.mark.parametrize("method", METHODS)
def test_features_that_are_all_constant(method):
    data = training_set(np.full((40, 2), 3.0), np.arange(40) % 2)
    assert auc_on(data, fit(data, method)) == 0.5
    assert "nan" not in text(method, data)


@pytest.mark.parametrize("method", METHODS)
def test_forty_events_with_one_feature_that_separates_them(method):
    y = np.arange(40) % 2
    data = training_set(np.random.default_rng(0).normal(10 * y)[:, None], y)
    fitted = fit(data, method)
    np.testing.assert_array_equal(fitted.model.predict(np.array([[0.0], [10]])) > fitted.cut, [False, True])
    assert "nan" not in text(method, data)


def test_empty_cells_deserve_attention():
    data = generated("arc", 100)
    assert method_attention("mine", "histogram", fit(data, "histogram").info) == []
    assert (
        "8,000 cells for 200"
        in method_attention("mine", "histogram", fit(data, "histogram", bins=20).info)[0]
    )
    assert method_blocks("mine", "fisher", {}, label) == method_attention("mine", "fisher", {}) == []
