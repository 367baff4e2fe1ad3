import numpy as np
import pytest
from scipy import stats

from tests.learning.samples import auc_on, best_auc, fit, generated, training_set

N = 30_000


def two_classes(signal, background):
    rng = np.random.default_rng(0)
    x = np.r_[signal.rvs(N, random_state=rng), background.rvs(N, random_state=rng)]
    return training_set(x[:, None].astype(float), np.repeat([1, 0], N))


@pytest.mark.parametrize(
    ("signal", "background", "points"),
    [
        (stats.norm(1), stats.norm(), [-1, 0, 1, 2]),
        (stats.expon(), stats.expon(scale=2), [0.01, 1, 4]),
        (stats.lognorm(4, scale=50), stats.lognorm(4), [1e-2, 1, 1e3]),
        (stats.cauchy(125, 0.1), stats.cauchy(125, 2), [122, 124.8, 125, 126]),
        (stats.poisson(3), stats.poisson(2), [0, 1, 2, 3, 5]),
    ],
)
def test_one_feature_gives_its_true_log_ratio(signal, background, points):
    log = "logpmf" if hasattr(signal.dist, "pmf") else "logpdf"
    expected = getattr(signal, log)(points) - getattr(background, log)(points)
    found = fit(two_classes(signal, background), "naive_bayes").model.predict(
        np.array(points, float)[:, None]
    )
    np.testing.assert_allclose(found, expected, atol=0.15)


def test_a_missing_value_is_evidence_and_a_copy_is_not():
    data = two_classes(stats.norm(1), stats.norm())
    x = data.x.copy()
    x[: N // 2], x[-N // 10 :] = np.nan, np.nan
    fitted = fit(training_set(np.hstack([x, np.exp(x)]), data.y), "naive_bayes")
    assert fitted.info["features"][1]["copy_of"] == "x1"
    assert fitted.model.predict(np.full((1, 2), np.nan))[0] == pytest.approx(np.log(5), abs=0.01)


def test_decorrelation_reaches_the_limit_for_gaussians_that_differ_in_correlation_alone():
    def sample(seed):
        rng = np.random.default_rng(seed)
        x = [rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 4000) for rho in (0.8, -0.8)]
        return training_set(np.vstack(x), np.repeat([1, 0], 4000))

    test = sample(1)
    limit = stats.mannwhitneyu(*test.x.prod(axis=1).reshape(2, -1)).statistic / 4000**2
    assert auc_on(test, fit(sample(0), "naive_bayes")) < 0.6
    assert auc_on(test, fit(sample(0), "naive_bayes", decorrelate=True)) > limit - 0.003


def test_a_few_heavy_events_do_not_get_bins_of_their_own():
    test = generated("gaussian", 1000, seed=99)
    areas = [
        auc_on(test, fit(generated("gaussian", 20, 3000, seed=seed), "naive_bayes")) for seed in range(6)
    ]
    assert 0.68 < min(areas) < best_auc(test)
