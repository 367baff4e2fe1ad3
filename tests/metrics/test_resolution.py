import numpy as np
import pytest

from mvaflow.metrics.resolution import measure, rests_on_few, statistics
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import quantiles


def showers(rng, n):
    truth = 10 ** rng.uniform(1, 2, n)
    return truth * rng.lognormal(-0.3, 0.15, n), truth


def values(estimate, truth, weight, relative=True):
    return {name: found.value for name, found in statistics(estimate, truth, weight, relative).items()}


def test_the_definitions():
    estimate, truth = showers(np.random.default_rng(0), 1000)
    r = (estimate - truth) / truth
    low, high = np.quantile(r, [0.16, 0.84], method="hazen")
    assert values(estimate, truth, np.ones(1000)) == pytest.approx(
        {
            "bias": r.mean(),
            "resolution": r.std(),
            "scaled_resolution": r.std() / (1 + r.mean()),
            "half_width": (high - low) / 2,
            "rmse": np.sqrt(np.mean((estimate - truth) ** 2)),
            "mean_ratio": estimate.sum() / truth.sum(),
        },
        rel=1e-10,
    )


def test_absolute_residuals_have_keys_of_their_own():
    truth = np.linspace(-1, 1, 101)
    found = values(truth + np.linspace(1, 3, 101), truth, np.ones(101), relative=False)
    assert set(found) == {"mean_residual", "residual_std", "residual_half_width", "rmse"}
    assert found["mean_residual"] == pytest.approx(2)
    assert found["rmse"] ** 2 == pytest.approx(4 + found["residual_std"] ** 2)


def test_a_low_scale_flatters_the_resolution_and_not_the_scaled_one():
    estimate, truth = showers(np.random.default_rng(0), 1000)
    full, half = (values(factor * estimate, truth, np.ones(1000)) for factor in (1, 0.5))
    assert half["resolution"] == pytest.approx(full["resolution"] / 2)
    assert half["scaled_resolution"] == pytest.approx(full["scaled_resolution"])
    assert np.isnan(values(-estimate, truth, np.ones(1000))["scaled_resolution"])


def test_whole_weights_count_as_repeats_and_their_scale_does_not_matter():
    rng = np.random.default_rng(1)
    (estimate, truth), counts = showers(rng, 5000), rng.integers(0, 4, 5000)
    repeated = values(estimate.repeat(counts), truth.repeat(counts), np.ones(counts.sum()))
    assert values(estimate, truth, 1e-9 * counts) == pytest.approx(repeated, rel=2e-4)


def test_negative_weights_cancel_in_quantiles():
    rng = np.random.default_rng(2)
    sample = np.concatenate([rng.normal(size=100_000), rng.normal(1, 0.3, 40_000)])
    weight = np.repeat([1.0, -1.0], [120_000, 20_000])
    assert quantiles(sample, weight, np.array([0.1587, 0.8413])) == pytest.approx([-1, 1], abs=0.02)


def test_a_perfect_estimate_has_no_width_and_no_error():
    truth = np.arange(1.0, 20)
    for name, found in measure(truth, truth, Sampling(np.ones(19)), True).items():
        assert (found.value, found.error) == (1 if name == "mean_ratio" else 0, 0)


@pytest.mark.parametrize("kind", ["unweighted", "weighted", "negative", "grouped"])
def test_errors_match_the_spread_of_pseudo_experiments(kind):
    rng = np.random.default_rng(3)

    def experiment():
        estimate, truth = showers(rng, 1000)
        sampling = Sampling(np.ones(1000))
        if kind == "weighted":
            sampling = Sampling(rng.exponential(size=1000))
        elif kind == "negative":
            sampling = Sampling(np.where(rng.random(1000) < 0.2, -1.0, 1.0))
        elif kind == "grouped":
            group = np.arange(1000) // 4
            estimate, truth, sampling = estimate[group], truth[group], Sampling(np.ones(1000), group)
        return [(found.value, found.error) for found in measure(estimate, truth, sampling, True).values()]

    value, error = np.array([experiment() for _ in range(1000)]).T
    assert error.mean(axis=1) == pytest.approx(value.std(axis=1), rel=0.1)


def test_the_paired_difference_has_its_own_error():
    rng = np.random.default_rng(4)

    def experiment():
        estimate, truth = showers(rng, 500)
        other, weight = estimate * rng.lognormal(0, 0.03, 500), np.ones(500)
        a, b = (statistics(e, truth, weight, True)["scaled_resolution"] for e in (other, estimate))
        difference = (a - b).measure(Sampling(weight))
        return difference.value, difference.error

    value, error = np.array([experiment() for _ in range(400)]).T
    assert error.mean() == pytest.approx(value.std(), rel=0.12)


def test_a_root_mean_square_covers_or_is_known_to_rest_on_few_events():
    rng, weight = np.random.default_rng(1), np.ones(3000)
    # What lies beyond a regressor's reach on a spectrum E^−4.5 has the mean square 2·100²·5^−3.5/3.75.
    beyond = np.maximum(20 * rng.random((200, 3000)) ** (-1 / 3.5) - 100, 0)
    samples, true = rng.normal(beyond, 3), np.sqrt(9 + 2e4 * 5**-3.5 / 3.75)
    found = [measure(r, 0 * r, Sampling(weight), relative=False)["rmse"] for r in samples]
    far_off = np.array([abs(rmse.value - true) > 3 * rmse.error for rmse in found])
    flagged = np.array([rests_on_few(r, weight) for r in samples])
    assert far_off.mean() > 0.25
    assert (far_off & ~flagged).mean() < 0.05
    assert not any(rests_on_few(r, weight) for r in rng.normal(size=(100, 3000)))
    assert np.mean([rests_on_few(r, weight) for r in rng.laplace(size=(200, 3000))]) < 0.05
