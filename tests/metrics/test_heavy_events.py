"""Many light events and a few heavy ones. `python -m tests.metrics.test_heavy_events` runs more."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.heavy_events import unseen_variance
from mvaflow.metrics.roc import auc_difference, measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import Expectation, measure_selection
from mvaflow.metrics.significance import significance
from mvaflow.metrics.untested import UntestedRows
from mvaflow.metrics.working_points import candidates, choose_cut

SIGNAL, LIGHT, HEAVY, DISTANCE = 60, 2000, 20_000, 2.12
CUT = np.array([2.5])


def draw(rng, heavy_mean, n_heavy, n_light):
    """Unit Gaussians, of which the light background's lies at 0."""
    sizes = [n_light // 4, n_light, n_heavy]
    score = rng.normal(np.repeat([DISTANCE, 0, heavy_mean], sizes))
    weight = np.repeat(np.array([SIGNAL, LIGHT, HEAVY]) / np.maximum(sizes, 1), sizes)
    return np.arange(len(score)) < sizes[0], score, Sampling(weight)


def experiments(heavy_mean, n_experiments, simulation_statistics, n_heavy=200, n_light=10_000):
    """The quoted significance, the true one at the chosen cut, and the pulls of that and of b."""
    rng, heavy = np.random.default_rng(0), HEAVY * (n_heavy > 0)
    expected = Expectation(None, (SIGNAL, LIGHT + heavy), simulation_statistics=simulation_statistics)
    found = []
    for _ in range(n_experiments):
        training, (y, score, sampling) = (draw(rng, heavy_mean, n_heavy, n_light) for _ in range(2))
        cut = choose_cut(WorkingPoint(maximise="asimov"), candidates(*training), expected).cut
        figures = measure_selection(score > cut, y, sampling, expected, margin=score - cut)
        quoted, b = figures["quoted_significance"], figures["background_yield"]
        true_b = LIGHT * norm.sf(cut) + heavy * norm.sf(cut - heavy_mean)
        true = significance("asimov", SIGNAL * norm.sf(cut - DISTANCE), true_b)
        found.append([quoted.value, true, (quoted.value - true) / quoted.error, (b.value - true_b) / b.error])
    return np.array(found).T


@pytest.mark.parametrize("simulation_statistics", [True, False])
@pytest.mark.parametrize("heavy_mean", [0, -1.5])
def test_no_cut_profits_from_heavy_events_that_happen_to_fail(heavy_mean, simulation_statistics):
    *_, of_significance, of_b = experiments(heavy_mean, 120, simulation_statistics)
    assert np.mean(of_significance > 3) < 0.02
    assert np.mean(of_b < -3) < 0.02


def test_heavy_events_far_from_the_signal_cost_little():
    with_them, without = (experiments(-2, 60, True, n_heavy)[:2].mean(axis=1) for n_heavy in (200, 0))
    assert (with_them > 0.9 * without).all()


def test_the_allowance_is_the_weight_that_should_have_passed():
    rng = np.random.default_rng(1)
    errors = []
    for _ in range(100):
        score = rng.normal(size=20_050)
        if score[:50].max() < CUT:
            errors.append(
                unseen_variance(score, Sampling(np.repeat([100.0, 1.0], [50, 20_000])), CUT)[0] ** 0.5
            )
    assert np.median(errors) == pytest.approx(100 * 50 * norm.sf(CUT[0]), rel=0.2)


def test_neither_the_scale_of_the_scores_matters_nor_ties():
    score, sampling = (
        np.random.default_rng(2).normal(size=20_050),
        Sampling(np.repeat([100.0, 1.0], [50, 20_000])),
    )
    score[:50] = np.minimum(score[:50], 2.4)
    plain = unseen_variance(score, sampling, CUT)
    assert plain == unseen_variance(np.exp(score), sampling, np.exp(CUT))
    two_values = unseen_variance(1.0 * (score > CUT), sampling, np.array([0.5]))
    assert two_values**0.5 == pytest.approx(100 * 50 * np.mean(score > CUT), rel=0.1)


@pytest.mark.parametrize("weight", [np.ones(1000), np.resize([1.0, 1.0, -1.0, 0.0], 1000)])
def test_weights_of_one_size_get_no_allowance(weight):
    assert not unseen_variance(np.arange(1000.0), Sampling(weight), np.arange(0.5, 1001)).any()


def test_copies_get_the_allowance_of_one_event_with_their_weight():
    score, copies = np.random.default_rng(2).normal(size=5050), np.repeat([100, 1], [50, 5000])
    score[:50] = np.minimum(score[:50], 2.4)
    group = np.repeat(np.arange(5050), copies)
    as_rows = unseen_variance(score[group], Sampling(np.ones(len(group)), group), CUT)
    assert as_rows == pytest.approx(unseen_variance(score, Sampling(1.0 * copies), CUT))
    assert as_rows > 100


def test_rows_that_pass_one_by_one_do_not_make_a_collision_heavy():
    rng = np.random.default_rng(4)
    group = np.repeat(np.arange(3000), rng.geometric(0.2, 3000))
    score, cuts = rng.normal(size=len(group)), np.linspace(2, 3, 20)
    unseen = unseen_variance(score, Sampling(np.ones(len(group)), group), cuts)
    assert (unseen < 0.25 * (score[:, None] > cuts).sum(axis=0)).all()


@pytest.mark.parametrize(("width", "most"), [(0, 0), (1, 0.1)])
def test_training_events_like_the_tested_ones_add_little(width, most):
    rng, is_tested, ratios = np.random.default_rng(5), np.arange(4000) < 2000, []
    for _ in range(200):
        passed, sampling = rng.random(4000) < 0.05, Sampling(rng.lognormal(0, width, 4000))
        error = efficiency(passed[is_tested], sampling.take(is_tested)).error
        ratios.append(
            np.hypot(
                error,
                UntestedRows(is_tested, sampling).efficiency_variance(passed - 0.5, np.zeros(1))[0] ** 0.5,
            )
            / error
        )
    assert np.mean(ratios) <= 1 + most


def test_a_training_event_counts_where_it_outweighs_the_tested_ones_on_its_side():
    score, weight = np.array([1, 2, 3, 4, 1.2, 3.7]), np.array([20.0, 1, 1, 1, 1, 10])
    cuts = np.array([0, 1.5, 3.5, 3.8, 5])
    found = UntestedRows(np.arange(6) < 4, Sampling(weight)).efficiency_variance(score, cuts)
    assert found**0.5 == pytest.approx(10 / 34 * np.array([0, 20 / 23, 22 / 23, 0, 0]))


def test_figures_that_rest_on_one_event_have_errors_that_show_it():
    rng = np.random.default_rng(3)
    y, weight = np.arange(1000) < 500, np.append(np.ones(999), 1e6)
    covered = []
    for _ in range(200):
        score, sampling = rng.normal(1.5 * y), Sampling(weight)
        area = measure_auc(y, score, sampling)
        passing = efficiency(score[~y] > 0.75, sampling.take(~y), score[~y] - 0.75)
        assert area.auc.high - area.auc.low >= 0.49
        assert abs(passing.value - norm.sf(0.75)) < 2 * passing.error
        covered.append(area.auc.low <= norm.cdf(1.5 / 2**0.5) <= area.auc.high)
    assert np.mean(covered) > 0.68
    other = measure_auc(y, score + rng.normal(size=1000), sampling)
    assert auc_difference(area, other, sampling).error > 0.4
    assert auc_difference(area, replace(area), sampling).error == 0


if __name__ == "__main__":
    for included in (True, False):
        without = experiments(0, 200, included, 0, 20_000)[:2].mean(axis=1)
        for heavy_mean in (0, -0.5, -1, -1.5, -2, -3):
            quoted, true, of_significance, of_b = experiments(heavy_mean, 500, included, n_light=20_000)
            print(
                f"simulation_statistics {included}, heavy events at {heavy_mean}:",
                f"Z three errors too high {np.mean(of_significance > 3):.1%},",
                f"b three errors too low {np.mean(of_b < -3):.1%}, within one {np.mean(abs(of_b) < 1):.0%};",
                f"of Z without them, quoted {quoted.mean() / without[0]:.1%},",
                f"true {true.mean() / without[1]:.1%}",
            )
