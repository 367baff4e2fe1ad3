"""`python -m tests.metrics.test_sculpting` prints the rate of false alarms."""

import numpy as np
import pytest

from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.sculpting import shape_change
from mvaflow.metrics.weighted import shares_below
from tests.metrics.toys import KINDS, draw_class


def measured(values, passed, sampling):
    return shape_change(shares_below(values, sampling.weight), passed, sampling)


def p_values(kind, n_experiments):
    """Of a mass that is independent of the score, and that the rows of a collision share."""
    rng = np.random.default_rng(0)
    found = []
    for _ in range(n_experiments):
        score, weight, group = draw_class(rng, 1800, 0, kind)
        mass = rng.exponential(size=1800)[group]
        sampling = Sampling(
            weight * (1 + (kind == "weighted") * mass), group if kind == "collisions" else None
        )
        found.append(measured(mass, score > rng.uniform(0, 2), sampling).p_value)
    return np.array(found)


@pytest.mark.parametrize("kind", KINDS)
def test_the_p_value_is_uniform_if_the_shape_is_kept(kind):
    found = p_values(kind, 500)
    assert np.mean(found < 0.5) == pytest.approx(0.5, abs=0.07)
    assert np.mean(found < 0.05) == pytest.approx(0.05, abs=0.03)


def test_an_efficiency_that_rises_linearly_has_the_spread_of_a_uniform_distribution():
    rng = np.random.default_rng(1)
    mass = rng.random(100_000)
    change = measured(mass**3, rng.random(100_000) < 0.1 * (0.5 + mass), Sampling(np.ones(100_000)))
    assert change.value == pytest.approx(12**-0.5, abs=3 * change.error)
    assert change.error == pytest.approx(0.01, rel=0.2)
    assert change.p_value < 1e-50
    assert (change.lowest_efficiency, change.highest_efficiency) == pytest.approx((0.0525, 0.1475), abs=0.012)


@pytest.mark.parametrize("values", [[1.0, np.nan], ["barrel", "endcap"], [False, True]])
def test_missing_values_and_categories_are_bins(values):
    passed = np.arange(1000) % 10 < np.repeat([1, 3], 500)
    change = measured(np.repeat(values, 500), passed, Sampling(np.ones(1000)))
    assert (change.lowest_efficiency, change.highest_efficiency) == pytest.approx((0.1, 0.3))
    assert change.value == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("values", "n_passing"),
    [(np.ones(50), 20), (np.full(50, np.nan), 20), (np.arange(50), 0), (np.arange(50), 50)],
)
def test_nothing_to_compare_is_no_sculpting(values, n_passing):
    change = measured(values, np.arange(50) < n_passing, Sampling(np.full(50, 0.1)))
    assert (change.value, change.p_value) == (0, 1)


if __name__ == "__main__":
    for kind in KINDS:
        found = p_values(kind, 5000)
        print(kind, {level: float(np.mean(found < level)) for level in (0.05, 0.01, 0.001)})
