import numpy as np
import pytest
from scipy.stats import norm, rankdata
from sklearn.decomposition import PCA
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from mvaflow.config.classifiers import Fisher, Tree
from mvaflow.learning.moments import mean_and_deviation, moments
from mvaflow.learning.preparation import prepare
from tests.learning.samples import generated, training_set

RNG = np.random.default_rng(0)
X = generated("gaussian", 5000).x * [1e-9, 1, 1e9] + [0, 1e6, 0]
WEIGHT = RNG.exponential(size=len(X))


def prepared(x, weight=None, method=Fisher, **options):
    result = prepare(training_set(x, np.zeros(len(x)), weight), method(**options))
    for transform in result.transforms:
        width, x = transform.check(x.shape[1]), transform.apply(x)
        assert x.shape[1] == width
    np.testing.assert_allclose(x, result.data.x, atol=1e-12)
    assert len(result.data.features) == x.shape[1]
    return result.data


def test_moments_equal_numpy_even_far_from_zero():
    summed = moments(X, WEIGHT)
    np.testing.assert_allclose(summed.mean, np.average(X, axis=0, weights=WEIGHT), rtol=1e-12)
    np.testing.assert_allclose(summed.scatter / summed.total, np.cov(X.T, aweights=WEIGHT, ddof=0), rtol=1e-9)


def test_means_skip_missing_values_and_a_constant_has_no_spread():
    x = np.column_stack([np.where(WEIGHT > 1, np.nan, X[:, 1]), np.full((len(X), 3), np.nan)])
    x[:, 1], x[7, 2] = 0.1, 1e12 / 3
    mean, deviation = mean_and_deviation(x, np.ones(len(x)))
    np.testing.assert_allclose(mean, [np.nanmean(x[:, 0]), 0.1, 1e12 / 3, 0], rtol=1e-14)
    np.testing.assert_allclose(deviation, [np.nanstd(x[:, 0]), 0, 0, 0], rtol=1e-9)


@pytest.mark.parametrize("spelling", ["standardise", "standardize"])
def test_standardise(spelling):
    expected = StandardScaler().fit(X, sample_weight=WEIGHT).transform(X)
    np.testing.assert_allclose(prepared(X, WEIGHT, transform=spelling).x, expected, atol=1e-7)


def test_decorrelate_gives_the_unit_matrix_and_keeps_each_feature_recognisable():
    z = prepared(X, WEIGHT, transform="decorrelate").x
    np.testing.assert_allclose(np.cov(z.T, aweights=WEIGHT, ddof=0), np.eye(3), atol=1e-9)
    assert min(np.corrcoef(z[:, j], X[:, j])[0, 1] for j in range(3)) > 0.9


def test_pca_equals_scikit_learn():
    expected = PCA().fit_transform(StandardScaler().fit_transform(X))
    np.testing.assert_allclose(prepared(X, transform="PCA").x, expected, atol=1e-7)


def test_pca_drops_directions_with_no_spread():
    assert prepared(np.column_stack([X, X[:, 0], np.ones(len(X))]), transform="pca").x.shape[1] == 3


def test_gaussianise_gives_the_normal_quantiles_of_the_ranks():
    x = np.column_stack(
        [np.exp(3 * X[:, 0] * 1e9), RNG.poisson(2, len(X)), np.maximum(X[:, 2], 0), np.ones(len(X))]
    )
    expected = norm.ppf((rankdata(x, axis=0) - 0.5) / len(x))
    np.testing.assert_allclose(prepared(x, transform="gaussianize").x, expected, atol=0.03)


def test_gaussianise_follows_the_weights():
    x = RNG.uniform(-4, 4, (20_000, 1))
    z = prepared(x, norm.pdf(x[:, 0]), transform="gaussianise").x
    np.testing.assert_allclose(z[abs(x) < 3], x[abs(x) < 3], atol=0.05)


def test_imputation_adds_one_indicator_for_features_that_are_missing_together():
    x = np.array([[1, np.nan, np.nan, 1], [2, 4, 1, np.nan], [3, 8, 5, 3]])
    data = prepared(x, np.array([1.0, 3.0, 1.0]))
    assert data.features == ("x1", "x2", "x3", "x4", "missing(x2)", "missing(x4)")
    np.testing.assert_array_equal(data.x, [[1, 5, 2, 1, 1, 0], [2, 4, 1, 2, 0, 1], [3, 8, 5, 3, 0, 0]])


@pytest.mark.parametrize(
    ("transform", "passes"),
    [("none", True), ("standardise", True), ("gaussianise", True), ("pca", False), ("decorrelate", False)],
)
def test_trees_get_missing_values_unless_features_are_mixed(transform, passes):
    x = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
    assert np.isnan(prepared(x, method=Tree, transform=transform).x).sum() == passes * np.isnan(x).sum()


def test_a_polynomial_has_every_product():
    data = prepared(X, basis={"polynomial": 3})
    expected = PolynomialFeatures(3, include_bias=False).fit_transform(StandardScaler().fit_transform(X))
    np.testing.assert_allclose(data.x, expected, atol=1e-6)
    assert data.features[2:5] == ("z(x3)", "z(x1)**2", "z(x1) * z(x2)")
