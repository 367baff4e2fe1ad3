"""The results against closed forms, and in pseudo-experiments."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import xlogy
from scipy.stats import chi2, norm

from mvaflow.errors import InputError
from mvaflow.fitting import fit_workspace
from mvaflow.fitting.histfactory.profile import only_mu
from mvaflow.jsonfiles import plain
from tests.fitting.histfactory.workspaces import (
    counting,
    modifier,
    random_workspace,
    sample,
    signal,
    workspace,
)


def deviance(n, nu):
    return 2 * (nu - n + xlogy(n, n / nu))


@pytest.mark.parametrize(("s", "b", "n"), [(10, 100, 125), (1e-4, 100, 80), (1e6, 3, 9), (2, 1e8, 1.0003e8)])
def test_one_bin_with_a_known_background(s, b, n):
    fit = fit_workspace(counting(s, b, n))
    sigma = math.sqrt(n) / s
    assert (fit.mu.value, fit.mu.error) == pytest.approx(((n - b) / s, sigma), abs=1e-4 * sigma)
    assert [deviance(n, b + s * end) for end in (fit.mu.low, fit.mu.high)] == pytest.approx([1, 1], abs=1e-4)
    assert fit.observed.significance == pytest.approx(math.sqrt(deviance(n, b)) * (n > b), abs=1e-5)
    assert fit.expected.significance == pytest.approx(math.sqrt(deviance(s + b, b)), abs=1e-4)
    median = brentq(lambda events: deviance(b, b + events) - norm.ppf(0.975) ** 2, 0, 1e6) / s
    assert fit.expected.upper_limit[2] == pytest.approx(median, rel=1e-5)


def test_large_counts_give_the_limits_of_a_gaussian():
    fit = fit_workspace(counting(1e4, 1e8, 1e8 - 1e4))
    assert fit.expected.upper_limit == pytest.approx([1.052, 1.412, 1.960, 2.727, 3.656], abs=2e-3)
    assert fit.observed.upper_limit == pytest.approx(1.412, abs=2e-3)


def test_an_uncertain_background_gives_cowans_significance():
    s, b, v = 12, 30, 25
    fit = fit_workspace(counting(s, b, s + b, modifier("error", "shapesys", [5.0])))
    z2 = (s + b) * math.log((s + b) * (b + v) / (b * b + (s + b) * v)) - b * b / v * math.log1p(
        v * s / (b * (b + v))
    )
    assert fit.expected.significance == pytest.approx(math.sqrt(2 * z2), abs=1e-5)


def test_errors_pulls_impacts_and_bands_of_a_linear_model():
    """μ = (n − b − δα)/s, and the second bin measures α as well as its constraint does."""
    shift = modifier("shift", "histosys", {"hi_data": [1003000, 1001000], "lo_data": [997000, 999000]})
    fit = fit_workspace(counting([1000, 0], [1e6, 1e6], [1e6 + 4000, 1e6 + 2000], shift))
    close = {"abs": 0.01}
    pull, impact = fit.parameters["shift"].pull, fit.impacts["shift"]
    assert (pull.value, pull.error) == pytest.approx((1, 0.5**0.5), **close)
    assert (fit.mu.value, fit.mu.error) == pytest.approx((1, 5.5**0.5), **close)
    assert fit.estimate.statistical_interval == pytest.approx((0, 2), **close)
    assert list(vars(impact).values()) == pytest.approx([-(4.5**0.5), 4.5**0.5, -3, 3], **close)
    assert fit.correlation[0, 1] == pytest.approx(-((4.5 / 5.5) ** 0.5), **close)
    assert fit.prefit["SR"].error == pytest.approx([3000, 1000])
    assert fit.prefit["SR"].total.error == pytest.approx(4000)
    assert fit.postfit["SR"].error == pytest.approx([1000, 1000 / 2**0.5], rel=0.01)
    assert list(vars(fit.goodness_of_fit).values()) == pytest.approx([2, 1, chi2.sf(2, 1)], **close)
    scan = fit.estimate.scan()
    assert scan.delta_chi2 == pytest.approx(((scan.mu - fit.mu.value) / fit.mu.error) ** 2, abs=0.03)


def test_a_free_background_is_measured_in_its_control_region():
    free = modifier("top", "normfactor")
    channels = {"SR": ([signal([5]), sample("t", [1], free)], [40]), "CR": ([sample("t", [4], free)], [100])}
    fit = fit_workspace(workspace(channels))
    assert (fit.parameters["top"].value, fit.parameters["top"].error) == pytest.approx((25, 2.5), abs=1e-3)
    assert (fit.mu.value, fit.mu.error) == pytest.approx((3, math.sqrt(40 + 6.25) / 5), abs=1e-3)


def test_no_events_at_all():
    fit = fit_workspace(counting([3, 1], [2, 4], [0, 0]))
    assert (fit.mu.value, fit.mu.low, fit.mu.high) == pytest.approx((-4, -np.inf, -3.5), abs=1e-4)
    assert fit.observed.significance == 0
    assert 0 < fit.observed.upper_limit < fit.expected.upper_limit[2]


def test_a_bin_with_nothing_in_it_changes_nothing():
    errors = [modifier("stat", "staterror", each) for each in ([1.0, 2.0, 0.0], [1.0, 2.0])]
    padded = fit_workspace(counting([3, 1, 0], [5, 20, 0], [9, 17, 0], errors[0]))
    fit = fit_workspace(counting([3, 1], [5, 20], [9, 17], errors[1]))
    assert plain([padded.mu, padded.observed, padded.goodness_of_fit]) == plain(
        [fit.mu, fit.observed, fit.goodness_of_fit]
    )


def test_a_negative_template_only_lowers_its_bins():
    parts = [signal([4, -1]), sample("b", [12, 30]), sample("interference", [-2, -5])]
    fit = fit_workspace(workspace({"SR": (parts, [18, 23])}))
    assert (fit.mu.value, fit.goodness_of_fit.chi2) == pytest.approx((2, 0), abs=1e-4)


@pytest.mark.parametrize("b", [0, -0.5])
def test_an_event_that_no_background_can_give_is_infinitely_significant(b):
    fit = fit_workspace(counting([3, 0], [b, 10], [2, 12]))
    assert fit.mu.value == pytest.approx((2 - b) / 3, abs=1e-4)
    assert fit.observed.significance == fit.expected.significance == math.inf
    assert fit.mu.high < fit.observed.upper_limit < math.inf


def test_an_event_that_nothing_can_give_is_refused():
    with pytest.raises(InputError, match="bin 2 of channel 'SR' has 4 events, but the model can expect none"):
        _ = fit_workspace(counting([3, 0], [5, 0], [2, 4])).mu


def test_a_signal_that_a_free_background_mimics_has_no_error():
    fit = fit_workspace(counting([3, 6], [10, 20], [12, 25], modifier("free", "normfactor")))
    assert fit.mu.error == math.inf
    assert fit.observed.significance == pytest.approx(0, abs=1e-3)


def test_stated_bounds_hold_for_the_fit_and_never_cut_a_limit():
    bounds = [{"name": "mu", "bounds": [[0, 10]]}]
    fit, free = (fit_workspace(counting(0.1, 100, 90, settings=each)) for each in (bounds, []))
    assert (fit.mu.value, fit.mu.at_bound, free.mu.value) == (0, "lower", pytest.approx(-100, abs=0.01))
    assert fit.observed.upper_limit == pytest.approx(free.observed.upper_limit)
    assert fit.observed.upper_limit > 100
    assert fit_workspace(counting(0.1, 100, 90, settings=bounds), mu_bounds=(-np.inf, np.inf)).mu == free.mu


def test_a_blind_fit_uses_the_visible_bins_and_nothing_of_the_others():
    def results(n):
        spec = counting([10, 0], [20, 100], [n, 200], modifier("top", "normfactor"))
        fit = fit_workspace(spec, blind={"SR": [True, False]})
        everything = fit.parameters, fit.expected, fit.impacts, fit.postfit, fit.goodness_of_fit, fit.cls([1])
        return fit, plain([everything, fit.toys(100)])

    (fit, numbers), (_, other) = results(0), results(500)
    assert numbers == other
    assert fit.observed is fit.toys(100).observed is None
    assert (fit.mu.value, fit.parameters["top"].value) == pytest.approx((1, 2), abs=1e-4)
    as_if = fit_workspace(counting([10, 0], [20, 100], [50, 200], modifier("top", "normfactor")))
    assert fit.expected.significance == pytest.approx(as_if.observed.significance, abs=1e-4)


def test_without_visible_bins_the_nominal_model_is_expected():
    rate = modifier("rate", "normsys", {"hi": 1.2, "lo": 0.8})
    fit = fit_workspace(counting(10, 20, 77, rate), blind=True)
    with_signal, without = (fit_workspace(counting(10, 20, n, rate)).observed for n in (30, 20))
    assert fit.expected.significance == pytest.approx(with_signal.significance, abs=1e-5)
    assert fit.expected.upper_limit[2] == pytest.approx(without.upper_limit, rel=1e-4)
    assert fit.goodness_of_fit is None


def test_mu_is_unbiased_and_its_interval_covers():
    """Variations that are both large and asymmetric would bias any maximum of the likelihood a little."""
    likelihood = fit_workspace(random_workspace(4, n_sources=4, size=0.01, events=500)).likelihood
    truth = likelihood.parameters.start
    toys = likelihood.draw(truth, np.random.default_rng(1), 4000)
    free, held = (
        likelihood.descend(truth[:, None], only_mu(likelihood, each), toys) for each in (False, True)
    )
    assert abs(free.theta[0].mean() - 1) < 0.08 * free.theta[0].std()
    assert np.mean(held.chi2 - free.chi2 < 1) == pytest.approx(0.683, abs=0.02)
    assert free.chi2.mean() == pytest.approx(likelihood.n_points - len(truth), rel=0.05)
