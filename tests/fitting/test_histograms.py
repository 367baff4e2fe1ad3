"""Fits to histograms, and the bias and coverage of fits in pseudo-experiments that are drawn here."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import ndtr

from benchmarks.cases.fits import batched_toys, histogram_study, minuit_toys
from mvaflow.errors import InputError
from mvaflow.fitting import Source, fit_curve, fit_histogram
from mvaflow.fitting.curves.toys import fit_toys
from tests.fitting.test_curves import column

PEAK = "n_sig*gauss(x, mu, sigma) + n_bkg*exponential(x, slope)"
EDGES = np.linspace(0, 10, 51)
SIGNAL, BACKGROUND = stats.norm(5, 0.4), stats.truncexpon(1, scale=10)
TWO_PEAKS = [(300, 115, 1.5), (900, 121, 2)]
N_TOYS = 3000


def shares(distribution, edges=EDGES):
    return np.diff(distribution.cdf(edges)) / np.ptp(distribution.cdf(edges))


def fitted_exactly(model, expected, **options):
    """The fit to counts that are so many that rounding them does no harm."""
    return fit_histogram(model, EDGES, np.rint(1e6 * expected), **options)


def assert_unbiased_and_covering(result, truth, observed):
    """Fits the columns of `observed` at once, as `result` was fitted."""
    profiler = replace(result._profiler, theta=np.array([[truth[name]] for name in result.parameters], float))
    with np.errstate(all="ignore"):
        fits = fit_toys(profiler, result._reported, observed.astype(float), estimated=False, profile=True)
    converged = np.isfinite(fits.chi2)
    assert converged.mean() > 0.995
    deviations = fits.deviations[:, converged]
    assert deviations.mean(axis=1) / deviations.std(axis=1) == approx(0, abs=0.1)
    assert fits.profile_covers[:, converged].mean(axis=1) == approx(0.683, abs=0.03)


def test_a_thousand_decays():
    counts = np.random.default_rng(0).poisson(1000 * shares(stats.expon(scale=2)), (N_TOYS, 50)).T
    result = fit_histogram("n*exponential(x, -1/tau)", EDGES, counts[:, 0], start={"tau": 1})
    assert_unbiased_and_covering(result, {"n": 1000, "tau": 2}, counts)


@pytest.mark.parametrize(("n_sig", "per_bin"), [(100, 2), (300, 20)])
def test_a_peak_on_few_events_a_bin(n_sig, per_bin):
    expected = n_sig * shares(SIGNAL) + 50 * per_bin * shares(BACKGROUND)
    counts = np.random.default_rng(1).poisson(expected, (N_TOYS, 50)).T
    truth = {"n_sig": n_sig, "mu": 5, "sigma": 0.4, "n_bkg": 50 * per_bin, "slope": -0.1}
    assert_unbiased_and_covering(fit_histogram(PEAK, EDGES, counts[:, 0]), truth, counts)


def test_a_common_normalisation_of_ten_per_cent():
    rng, x = np.random.default_rng(2), np.arange(12.0)[:, None]
    y = 100 * np.exp(-x / 20) * rng.normal(1, 0.1, N_TOYS) + rng.normal(0, 5, (12, N_TOYS))
    sources = {"stat": Source(5.0), "scale": Source(relative=0.1, correlation=1)}
    result = fit_curve("a*exp(k*x)", x[:, 0], y[:, 0], sources=sources, start={"k": -0.1})
    assert_unbiased_and_covering(result, {"a": 100, "k": -0.05}, y)


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda rng, n: rng.exponential(0.5, n), 0.5),
        (lambda rng, n: rng.choice([2.0, -2.0], n, p=[0.8, 0.2]), 1.2),
    ],
)
def test_weighted_counts_cover(draw, mean):
    rng, edges, pulls = np.random.default_rng(3), EDGES[::2], []
    for _ in range(150):
        x = np.append(rng.normal(5, 0.4, rng.poisson(150)), rng.uniform(0, 10, rng.poisson(250)))
        w = draw(rng, len(x))
        counts, variances, absolute = (np.histogram(x, edges, weights=each)[0] for each in (w, w**2, abs(w)))
        result = fit_histogram("s*gauss(x, 5, 0.4) + b/10", edges, counts, variances, absolute=absolute)
        pulls.append((column(result, "value") - mean * np.array([150, 250])) / column(result, "error"))
    assert np.mean(pulls) == approx(0, abs=0.17)
    assert np.std(pulls, axis=0) == approx(1, abs=0.14)


def test_equal_weights_only_scale_the_yields():
    counts = np.random.default_rng(4).poisson(80 * shares(SIGNAL) + 100 * shares(BACKGROUND))
    plain, scaled = (
        fit_histogram(PEAK, EDGES, counts),
        fit_histogram(PEAK, EDGES, 0.3 * counts, 0.09 * counts),
    )
    for field in "value", "error", "low", "high":
        assert column(scaled, field) == approx(column(plain, field) * [0.3, 1, 1, 0.3, 1], rel=1e-4)


@pytest.mark.parametrize("width", [0.4, 0.05])
def test_any_formula_is_integrated_as_a_shape_is(width):
    edges = np.append(np.linspace(0, 4, 3), np.linspace(4.9, 10, 52))
    counts = np.rint(1e5 * shares(stats.norm(5, width), edges) + 1e4 * np.diff(edges))
    start = {"mu": 5.01, "sigma": 1.1 * width}
    written = fit_histogram("n*TMath::Gaus(x, mu, sigma, 1) + b", edges, counts, start=start)
    shape = fit_histogram("n*gauss(x, mu, sigma) + b", edges, counts, start=start)
    assert column(shape, "value") == approx([5, width, 1e5, 1e4], rel=1e-3)
    assert (column(written, "value") - column(shape, "value")) / column(shape, "error") == approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("model", "expected", "truth"),
    [
        (
            "a*gauss(x, m1, w) + b*gauss(x, m2, w) + c*gauss(x, m3, w) + d*exponential(x, k)",
            sum(n * shares(stats.norm(m, 0.25)) for n, m in [(1, 3), (0.3, 5), (0.15, 6.2)])
            + 5 * shares(BACKGROUND),
            [1, 3, 0.25, 0.3, 5, 0.15, 6.2, 5, -0.1],
        ),
        (
            "s*crystal_ball(x, m, w, alpha, n) + b*chebyshev(x, c)",
            shares(stats.crystalball(1.2, 4, 7, 0.5)) + 0.02,
            [1, 7, 0.5, 1.2, 4, 1, 0],
        ),
        (
            "s*breit_wigner(x, m, w) + b*argus(x, end, c)",
            shares(stats.cauchy(8, 0.2)) + 3 * shares(stats.argus(2, scale=9.3)),
            [1, 8, 0.4, 3, 9.3, -2],
        ),
    ],
)
def test_shapes_need_no_start(model, expected, truth):
    result = fitted_exactly(model, expected)
    units = [1e6 if value > 1e4 else 1 for value in column(result, "value")]
    assert column(result, "value") / units == approx(truth, rel=2e-3, abs=1e-4)


def test_a_background_of_no_events_has_the_length_of_its_interval_as_its_error():
    result = fit_histogram("n*(x < 1) + b", [0, 1, 2], [30, 0])
    b = result.parameters["b"]
    assert (b.value, b.high, b.error) == approx((0, 0.5, 0.5), abs=1e-3)


def test_a_peak_does_not_leave_the_range_to_mimic_the_background():
    counts = np.rint(1e4 * shares(stats.norm(-20, 10)) + 100 * shares(SIGNAL))
    assert fit_histogram(PEAK, EDGES, counts).parameters["mu"].value == approx(5, abs=1.5)


def test_a_peak_that_shrinks_into_one_bin_is_explained():
    with pytest.raises(InputError, match="do not resolve the curve"):
        fit_histogram(PEAK, EDGES, 20 + 30 * (np.arange(50) == 25) - (np.abs(np.arange(50) - 25) == 1))


@pytest.mark.parametrize(
    ("seed", "peaks"), [(1, [(500, 101, 2)]), (0, TWO_PEAKS), (2, TWO_PEAKS), (5, TWO_PEAKS)]
)
def test_peaks_that_overlap_or_lie_at_the_edge_are_found_and_named_from_the_left(seed, peaks):
    edges = np.linspace(100, 160, 61)
    expected = 3000 * shares(stats.expon(scale=33), edges)
    expected += sum(n * shares(stats.norm(mu, sigma), edges) for n, mu, sigma in peaks)
    terms = [f"n{i}*gauss(x, mu{i}, sigma{i})" for i in range(len(peaks))]
    counts = np.random.default_rng(seed).poisson(expected)
    result = fit_histogram(" + ".join([*terms, "b*exponential(x, slope)"]), edges, counts)
    for i, (n, mu, _) in enumerate(peaks):
        assert result.parameters[f"mu{i}"].value == approx(mu, abs=1)
        assert result.parameters[f"n{i}"].value == approx(n, rel=0.3)


def test_a_lifetime_a_shifted_position_and_a_fraction_need_no_start():
    model = "n*(f*gauss(x, 3 + shift, fwhm/2.5) + (1 - f)*exponential(x, -1/tau))"
    result = fitted_exactly(model, 20 * shares(SIGNAL) + 80 * shares(BACKGROUND))
    values = {name: parameter.value for name, parameter in result.parameters.items()}
    assert values == approx({"n": 1e8, "f": 0.2, "shift": 2, "fwhm": 1, "tau": 10}, rel=1e-4)


def test_batched_toys_agree_with_minuit():
    def cdf(x, n_sig, mu, sigma, n_bkg, slope):
        return n_sig * ndtr((x - mu) / sigma) + n_bkg * np.expm1(slope * x) / np.expm1(slope * 10)

    study = histogram_study(30)
    errors = column(study["result"], "error")
    assert (batched_toys(study, 1) - minuit_toys(study, 1, cdf)) / errors == approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": [1, 2.5, 3]}, r"bin 2 \(1 to 2\) holds 2.5, which is no count"),
        ({"counts": [0, 0, 0]}, "holds 0 events"),
        ({"variances": [1, 0, 1]}, "bin 2 .* with a variance of 0"),
        ({"edges": [0, 2, 1, 3]}, "each above the one before"),
        ({"edges": [0, 1, 2]}, "edges has 3 entries"),
        ({"model": "f*gauss(x, mu, 1) + (1 - f)*chebyshev(x)"}, "area of 1, .* Multiply it by a yield"),
        ({"model": "n*argus(x, 1.5, -1)"}, r"expects no count, or a negative one, in bin 3"),
    ],
)
def test_bad_input_names_the_culprit(arguments, message):
    with pytest.raises(InputError, match=message):
        fit_histogram(**{"model": "a + b*x", "edges": [0, 1, 2, 3], "counts": [1, 2, 3], **arguments})
