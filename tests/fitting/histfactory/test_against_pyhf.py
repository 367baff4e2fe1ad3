"""The likelihood and the results against pyhf, and against what ATLAS's published workspaces give."""

import json

import numpy as np
import pyhf
import pytest

from mvaflow.fitting import fit_workspace
from tests.fitting.histfactory.workspaces import (
    counting,
    modifier,
    random_workspace,
    sample,
    signal,
    workspace,
)

pytestmark = pytest.mark.filterwarnings("ignore:jsonschema.RefResolver is deprecated")  # Within pyhf.


class Oracle:
    def __init__(self, spec, fit):
        checked = pyhf.Workspace(spec)
        self.model = checked.model()
        self.data = np.array(checked.data(self.model))
        self.order = [fit.likelihood.names.index(name) for name in self.model.config.par_names]

    def twice_nll(self, theta):
        return -2 * self.model.logpdf(theta[self.order], self.data)[0]

    def settings(self, mu):
        bounds, start = self.model.config.suggested_bounds(), self.model.config.suggested_init()
        bounds[self.model.config.poi_index], start[self.model.config.poi_index] = (0, 10 * mu), mu
        return {"par_bounds": bounds, "init_pars": start}


@pytest.fixture(autouse=True)
def precise_pyhf():
    pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer(tolerance=1e-11))
    yield
    pyhf.set_backend("numpy", "scipy")


def with_settings():
    """Every setting, errors of 0, a negative bin, and a staterror that two channels share."""
    shared = modifier("stat", "staterror", [2.0, 0.0])
    shape = modifier("shape", "shapesys", [3.0, 0.0])
    rate, fixed = modifier("rate", "normsys", {"hi": 1.3, "lo": 1.1}), modifier("fixed", "normfactor")
    channels = {
        "B": ([signal([4, 2]), sample("b", [20, 30], shared, rate, fixed, shape)], [31, 40]),
        "A": ([sample("b", [40, 9], shared, rate), sample("fakes", [-2, 3], fixed)], [35, 14]),
    }
    settings = [
        {"name": "fixed", "inits": [1.2], "fixed": True},
        {"name": "rate", "auxdata": [0.4], "bounds": [[-3, 3]]},
        {"name": "stat", "sigmas": [0.2, 1, 0.05, 1], "auxdata": [1.1, 1, 0.9, 1]},
        {"name": "shape", "factors": [30, 1], "auxdata": [25, 1]},
    ]
    return workspace(channels, settings)


@pytest.mark.parametrize("spec", [random_workspace(0), random_workspace(1), with_settings()])
def test_the_likelihood_is_pyhfs_inside_and_outside_the_variations(spec):
    fit = fit_workspace(spec)
    likelihood, oracle, known = fit.likelihood, Oracle(spec, fit), fit.likelihood.parameters
    scale = np.where(np.array(known.kinds) == "systematic", 1.2, 0.1) * ~known.fixed
    thetas = known.start + scale * np.random.default_rng(0).standard_normal((8, len(scale)))
    differences = likelihood.chi2(thetas.T) - [oracle.twice_nll(theta) for theta in thetas]
    assert np.ptp(differences) < 1e-8


@pytest.mark.parametrize(
    ("spec", "scale"),
    [
        (random_workspace(2, n_bins=2), 1),
        (random_workspace(5, n_bins=1, strength=30), 30),
        (counting(0.05, 50, 68, modifier("rate", "normsys", {"hi": 1.1, "lo": 0.85})), 400),
        (counting(6, 12, 5, modifier("error", "shapesys", [2.0])), 1),
    ],
)
def test_pyhf_finds_the_same_cls_at_the_limit_and_the_same_significance(spec, scale):
    fit = fit_workspace(spec)
    oracle, limit = Oracle(spec, fit), fit.observed.upper_limit
    arguments = oracle.data, oracle.model
    cls, band = pyhf.infer.hypotest(limit, *arguments, return_expected_set=True, **oracle.settings(scale))
    assert float(cls) == pytest.approx(0.05, abs=1e-4)
    assert np.array(band) == pytest.approx(fit.cls([limit]).expected[:, 0], abs=1e-4)
    assert np.diag(fit.cls(fit.expected.upper_limit).expected) == pytest.approx(0.05, abs=1e-6)

    _, free = pyhf.infer.mle.fit(*arguments, return_fitted_val=True, **oracle.settings(scale))
    _, null = pyhf.infer.mle.fixed_poi_fit(0, *arguments, return_fitted_val=True)
    assert fit.observed.significance**2 == pytest.approx(float(null - free), abs=1e-4)
    assert oracle.twice_nll(fit.estimate.point.theta) < float(free) + 1e-7


def test_the_expected_significance_is_that_of_pyhfs_asimov_data():
    spec = counting([8, 3], [20, 60], [19, 71], modifier("rate", "normsys", {"hi": 1.2, "lo": 0.85}))
    fit = fit_workspace(spec)
    oracle = Oracle(spec, fit)
    _, p_value = pyhf.infer.hypotest(0, oracle.data, oracle.model, test_stat="q0", return_expected=True)
    assert pyhf.tensorlib.normal_cdf(-fit.expected.significance) == pytest.approx(float(p_value), rel=1e-3)


def test_the_sbottom_workspaces_give_their_cls(reference_data):
    folder = reference_data / "reference/workspaces"
    for name, known in json.loads((folder / "cls.json").read_text()).items():
        fit = fit_workspace(folder / name)
        assert fit.observed.cls == pytest.approx(known["cls"], abs=2e-5)
        assert fit.expected.cls == pytest.approx(known["expected_cls"], abs=2e-5)


def test_four_top_quarks_give_the_signal_strength_of_root(reference_data):
    spec = json.loads((reference_data / "reference/workspaces/tttt.json").read_text())
    fit = fit_workspace(spec)
    # The minimum that pyhf 0.7.6 finds, in a minute.
    assert Oracle(spec, fit).twice_nll(fit.estimate.point.theta) <= 575.02460924
    # ROOT's fit, as NextStat quotes it with the workspace.
    assert (fit.mu.value, fit.mu.error) == pytest.approx((2.020, 0.565), abs=0.003)
