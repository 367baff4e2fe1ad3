"""Derivatives against differences, and the compiled descent against the general one."""

import numpy as np
import pytest

from mvaflow.fitting import fit_workspace
from mvaflow.fitting.descent import descend
from mvaflow.fitting.histfactory.profile import only_mu
from tests.fitting.histfactory.workspaces import counting, modifier, random_workspace


@pytest.mark.parametrize(("seed", "mu"), [(0, 1.3), (1, 0.7), (3, 0.0)])
def test_the_derivatives_are_exact(seed, mu):
    likelihood = fit_workspace(random_workspace(seed, n_sources=4)).likelihood
    known = likelihood.parameters
    scale = np.where(np.array(known.kinds) == "systematic", 1.2, 0.1)
    theta = known.start + scale * np.random.default_rng(seed).standard_normal(len(scale))
    theta[0] = mu

    def differences(function):
        return np.array([function(theta + h) - function(theta - h) for h in 1e-5 * np.eye(len(theta))]) / 2e-5

    def half_gradient(theta):
        columns = likelihood.linearise(theta[:, None])[..., 0]
        return -columns[:-1] @ columns[-1]

    assert pytest.approx(differences(likelihood.expected), abs=1e-6) == likelihood.jacobian(theta).T
    assert 2 * half_gradient(theta) == pytest.approx(
        differences(lambda t: likelihood.chi2(t[:, None])[0]), abs=1e-5
    )
    assert likelihood.hessian(theta) == pytest.approx(differences(half_gradient), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_general_descent_finds_the_same_minimum(seed):
    fit = fit_workspace(random_workspace(seed))
    general = descend(fit.likelihood, fit.likelihood.parameters.start[:, None], fit.estimate.errors[:, None])
    assert general.chi2[0] == pytest.approx(fit.estimate.point.chi2, abs=1e-5)


@pytest.mark.parametrize(("events", "size"), [(0.05, 0.2), (1, 0.3), (3, 0.5), (1e7, 0.1)])
def test_fits_converge_for_any_counts_and_any_scale_of_the_signal(events, size):
    for seed in range(15):
        fit = fit_workspace(random_workspace(seed, 1 + seed % 5, 4, 100.0 ** (seed % 7 - 3), events, size))
        assert fit.mu.low < fit.mu.value < fit.mu.high
        assert fit.cls([fit.observed.upper_limit]).observed[0] == pytest.approx(0.05, abs=1e-4)
        likelihood, theta = fit.likelihood.with_range(0, np.inf), np.append(0, fit.estimate.point.theta[1:])
        toys = likelihood.draw(theta, np.random.default_rng(seed), 20)
        assert likelihood.descend(theta[:, None], only_mu(likelihood, held=False), toys).converged.all()


def test_a_fit_leaves_the_saddle_of_a_variation_that_goes_up_on_both_sides():
    both_up = modifier("both", "histosys", {"hi_data": [100, 130], "lo_data": [100, 130]})
    fit = fit_workspace(counting([5, 0], [100, 100], [105, 130], both_up))
    alpha = np.linspace(0, 2, 401)
    scan = fit.likelihood.chi2(np.array([np.ones(len(alpha)), alpha]))
    assert fit.estimate.point.chi2 == pytest.approx(scan.min(), abs=1e-3)
    assert scan.min() < scan[0] - 5


def test_the_parameters_of_single_bins_share_their_columns():
    b = np.linspace(100, 10, 2000)
    spec = counting(b / 100, b, b, modifier("stat", "staterror", (b / 10).tolist()))
    likelihood = fit_workspace(spec).likelihood
    assert likelihood.layout.parameter_at.shape == (2000, 2)
    fit = likelihood.descend(likelihood.parameters.start[:, None], only_mu(likelihood, held=False))
    assert fit.theta[:, 0] == pytest.approx([0] + [1] * 2000, abs=1e-4)
