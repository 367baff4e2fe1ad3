from dataclasses import replace

import numpy as np
import pytest

from mvaflow.boosting.forest import Forest
from mvaflow.errors import InputError
from tests.boosting.twins import leaves

AWKWARD = [0.0, -0.0, 0.1, 1e-50, -1e-50, 1e-40, 1e300, -1e300, np.inf, -np.inf, 0.5, -0.5]


def random_forest(rng, depth, single):
    roots, left = [], []
    for _ in range(20):
        roots.append(len(left))
        depths = [0]
        for level in depths:
            splits = level < depth and rng.random() < 0.85
            left.append(roots[-1] + len(depths) if splits else -1)
            depths += [level + 1] * 2 * splits
    left, n = np.array(left, np.int32), len(left)
    threshold, value = (
        np.where(rng.random(n) < 0.3, rng.choice(AWKWARD, n), rng.normal(size=n)),
        rng.normal(size=n),
    )
    if single:
        with np.errstate(over="ignore"):
            threshold, value = (array.astype(np.float32).astype(float) for array in (threshold, value))
    feature = np.where(left < 0, -1, rng.choice([1, 2, 5], n)).astype(np.int32)
    return Forest(np.array(roots, np.int32), feature, threshold, rng.random(n) < 0.5, left, value, 0.25)


@pytest.mark.parametrize("depth", [0, 1, 2, 3, 4, 9])
@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_prediction_equals_a_walk_down_each_tree(depth, single, dtype):
    rng = np.random.default_rng(depth)
    forest = random_forest(rng, depth, single)
    near = [np.nextafter(forest.threshold, side) for side in (-np.inf, np.inf)]
    x = rng.choice(np.concatenate([forest.threshold, *near, AWKWARD]), (700, 6))
    x[300:][rng.random((400, 6)) < 0.2] = np.nan
    with np.errstate(over="ignore"):
        x = x.astype(dtype)
    expected = sum(forest.value[leaves(forest, x)].T, start=forest.offset)
    np.testing.assert_array_equal(forest.predict(x), expected)


def test_threads_layout_and_slices_change_nothing():
    rng = np.random.default_rng(0)
    forest, x = random_forest(rng, 5, True), rng.normal(size=(40_000, 6))
    expected = forest.predict(x)
    np.testing.assert_array_equal(forest.predict(np.asfortranarray(x), threads=3), expected)
    np.testing.assert_allclose(
        forest.head(7).predict(x) + forest.trees(7, 99).predict(x), expected, atol=1e-12
    )
    np.testing.assert_array_equal(forest.scaled(2).predict(x), 2 * expected)
    assert forest.predict(x[:0]).shape == (0,)
    assert forest.head(0).predict(x[:1]) == forest.offset


def test_arrays_that_would_lead_outside_memory_are_refused():
    forest = random_forest(np.random.default_rng(0), 3, True)
    for damage in (
        {"left": forest.left + 1},
        {"left": forest.left * 0},
        {"roots": forest.roots[::-1]},
        {"value": forest.value[1:]},
    ):
        with pytest.raises(InputError, match="do not describe decision trees"):
            replace(forest, **damage)
    with pytest.raises(InputError, match="need 6 features, and were given 5"):
        forest.predict(np.zeros((1, 5)))
