"""Noise is taken out of a variation, and a real change survives."""

import numpy as np
import pytest
from scipy import stats

from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.template_fits.effects import Varied, effect, effects
from mvaflow.studies.template_fits.repairs import repaired, unseen_in_bins
from mvaflow.studies.template_fits.smoothing import Comparison, Entries

EDGES = np.array([-np.inf, -1, -0.5, 0, 0.5, 1, 1.4, 1.8, 2.2, np.inf])
N = 5000


def entries(x, weight=1.0, first=0):
    return Entries(np.searchsorted(EDGES, x) - 1, weight * np.ones(len(x)), first + np.arange(len(x)))


def found(nominal, up, down=None):
    sides = [side and Comparison(nominal, side, len(EDGES) - 1) for side in (up, down)]
    counts = next(filter(None, sides)).nominal
    return effect(Varied(counts, *sides)), counts, sides


def signs(rng):
    return rng.choice([1.0, -1.0], N, p=[0.85, 0.15])


NOISE = {
    "other events": lambda rng, x, w: entries(rng.normal(size=rng.poisson(N)), w.mean(), first=N),
    "jitter that keeps the distribution": lambda rng, x, w: entries(
        0.995 * x + np.sqrt(1 - 0.995**2) * rng.normal(size=N), w
    ),
    "random weights": lambda rng, x, w: entries(x, w * rng.normal(1, 0.3, N)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_seldom_leaves_a_shape_or_a_rate(kind):
    rng, kept = np.random.default_rng(1), []
    for _ in range(80):
        x, w = rng.normal(size=N), signs(rng)
        result, *_ = found(entries(x, w), NOISE[kind](rng, x, w))
        assert result.has_shape != ("shape" in result.noise)
        kept.append((result.has_shape, result.up.rate != 1))
    assert (np.mean(kept, axis=0) < 0.08).all()


@pytest.mark.parametrize(("shift", "first"), [(0.05, 0), (0.2, N)], ids=["the same events", "other events"])
def test_a_real_shape_survives_and_comes_closer_to_the_truth(shift, first):
    rng, true = (
        np.random.default_rng(2),
        np.diff(stats.norm.cdf(EDGES - shift)) / np.diff(stats.norm.cdf(EDGES)),
    )
    smoothed, raw = [], []
    for _ in range(40):
        x = rng.normal(size=N)
        result, counts, (up, _) = found(
            entries(x), entries((rng.normal(size=N) if first else x) + shift, first=first)
        )
        smoothed.append(result.up.rate * result.up.shape / counts)
        raw.append(up.varied / counts)
    assert np.mean(smoothed, axis=0) - 1 == pytest.approx(true - 1, abs=0.15 * (true[-1] - 1))
    assert np.mean(np.square(smoothed - true)) < 0.5 * np.mean(np.square(raw - true))


def test_a_factor_on_one_bin_is_kept_as_it_is():
    x = np.random.default_rng(3).normal(size=N)
    result, counts, _ = found(entries(x), entries(x, np.where((x > 1.4) & (x <= 1.8), 1.2, 1)))
    assert result.up.rate * result.up.shape / counts == pytest.approx([1] * 6 + [1.2, 1, 1], abs=1e-3)


def test_a_rate_is_exact_even_from_one_event_and_a_missing_side_mirrors():
    result, *_ = found(entries([0.3]), None, entries([0.3], 0.9))
    assert (result.up.rate, result.down.rate) == pytest.approx((1.1, 0.9))
    assert not result.has_shape and not result.noise
    assert found(entries([0.3]), entries([0.3]))[0] is None


def test_a_mirrored_shape_is_opposite_and_a_large_one_stays_positive():
    x = np.random.default_rng(4).normal(size=N)
    small, counts, _ = found(entries(x), entries(x, 1 + 0.05 * x))
    assert small.up.shape + small.down.shape == pytest.approx(2 * counts)
    large, *_ = found(entries(x), entries(x, 3 * np.exp(x)))
    assert large.down.rate > 0 and (large.down.shape > 0).all()


def test_a_process_that_only_a_variation_brings_in_is_added():
    result, *_ = found(entries([]), entries([0.3] * 30), entries([]))
    assert result.up.shape.tolist() == [0, 0, 0, 30, 0, 0, 0, 0, 0] and not result.down.shape.any()


def summed_shift(samples, varied):
    """The relative change of the sum of 20 small samples."""
    processes = []
    for i, (x, shifted) in enumerate(zip(samples, varied, strict=True)):
        comparison = Comparison(entries(x, first=N * i), entries(shifted, first=N * i), len(EDGES) - 1)
        processes.append(Varied(comparison.nominal, comparison, None))
    after = sum(
        each.counts if not e else e.up.rate * (each.counts if e.up.shape is None else e.up.shape)
        for each, e in zip(processes, effects(processes), strict=True)
    )
    return after / sum(each.counts for each in processes) - 1


def test_a_change_that_only_the_sum_of_small_samples_shows_is_kept():
    rng = np.random.default_rng(1)
    samples = rng.normal(size=(20, 300))
    truth = np.diff(stats.norm.cdf(EDGES - 0.03)) / np.diff(stats.norm.cdf(EDGES)) - 1
    assert summed_shift(samples, samples + 0.03) == pytest.approx(truth, rel=0.3, abs=0.006)
    assert summed_shift(samples, samples[:, :-3]) == pytest.approx(-0.01, abs=1e-4)


def test_the_sum_of_small_samples_makes_no_shape_of_their_noise():
    rng = np.random.default_rng(2)
    samples = rng.normal(size=(10, 8, 300))
    jittered = 0.995 * samples + np.sqrt(1 - 0.995**2) * rng.normal(size=samples.shape)
    assert sum(summed_shift(*pair).any() for pair in zip(samples, jittered, strict=True)) <= 3


@pytest.mark.parametrize(("mean", "least", "most"), [(0, 0.5, 1.5), (-2, 0, 0.1)])
def test_heavy_events_that_a_rich_bin_happens_to_lack_count_in_its_error(mean, least, most):
    """The last two bins expect 1.4 of the 40 heavy events if those are like the light ones, and else none."""
    rng, signal, added = np.random.default_rng(3), np.diff(stats.norm.cdf(EDGES - 2)), []
    weight = np.repeat([0.1, 20], [N, 40])
    for _ in range(20):
        x = np.append(
            rng.normal(size=N), stats.truncnorm.rvs(-9, 1.8 - mean, mean, size=40, random_state=rng)
        )
        added.append(unseen_in_bins(signal, entries(x).bin, Sampling(weight))[-2:].sum() / 20**2)
    assert least <= np.mean(added) <= most
    assert not unseen_in_bins(signal, entries(x).bin, Sampling(np.ones(len(x)))).any()


def test_repairs_keep_the_sums_and_leave_no_bin_without_background():
    counts = np.array([[-1.0, 2, 3, 0], [6, 5, -2, 0], [3, -1, 1, 0], [-3, 0, 0, 0]])
    is_signal, variance = np.array([True, False, False, False]), np.abs(counts) * 3
    used, errors, repairs = repaired(
        counts, variance, is_signal, "sabc", ["mu", None, None, None], np.array([9, 0.5, 9, 9])
    )
    assert used == pytest.approx(np.array([[0, 1.6, 2.4, 0], [4, 4, 3, 0.5], [2, 0, 0, 0], [0, 0, 0, 0]]))
    assert errors[1:].sum(axis=0).tolist() == [36, 18, 9, 0.25]
    assert not errors[3].any()  # It has no yield, and so is not in a datacard.
    assert [(r.bin, r.process, r.simulated, r.used) for r in repairs] == [
        (1, "s", -1, 0),
        (1, "c", -3, 0),
        (2, "b", -1, 0),
        (3, None, -1, 3),
        (4, None, 0, 0.5),
    ]
    used, *_ = repaired(counts, variance, is_signal, "sabc", ["mu", "a", None, None], np.ones(4))
    assert used[1:, :2].tolist() == [[6, 4], [0, 0], [0, 0]]
