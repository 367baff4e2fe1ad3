import numba
import numpy as np
import pytest

from mvaflow.compiled import kernel
from mvaflow.learning.matrices import multiply, multiply_rows


@kernel
def products(weights, inputs, deltas, outputs, passed, gradient):
    multiply(weights, inputs, outputs)
    multiply(weights.T, deltas, passed)
    multiply_rows(deltas, inputs, gradient)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_out", "n_in", "n"), [(1, 1, 16), (3, 7, 48), (8, 4, 64), (13, 66, 208)])
def test_the_products_are_numpys_and_stay_inside_their_arrays(dtype, n_out, n_in, n):
    rng = np.random.default_rng(0)
    weights, inputs, deltas = (  # Whole numbers, so that nothing rounds.
        rng.integers(-9, 10, shape).astype(dtype) for shape in ((n_out, n_in), (n_in, n), (n_out, n))
    )
    expected = weights @ inputs, weights.T @ deltas, deltas @ inputs.T
    framed = [np.full((len(each) + 8, each.shape[1]), np.nan, dtype) for each in expected]
    products(weights, inputs, deltas, *(frame[4:-4] for frame in framed))
    for frame, each in zip(framed, expected, strict=True):
        np.testing.assert_array_equal(frame, np.pad(each, [(4, 4), (0, 0)], constant_values=np.nan))


def test_the_small_tiles_of_other_processors_give_the_same_bits(monkeypatch):
    a, b = np.random.default_rng(0).normal(size=(2, 13, 80)).astype(np.float32)
    square, found, expected = b[:, :13].copy(), [], []
    for results, sizes in ((expected, (4, 4)), (found, (1, 1))):
        monkeypatch.setattr("mvaflow.learning.matrices._VECTORS", sizes[0])
        monkeypatch.setattr("mvaflow.learning.matrices._PARTNERS", sizes[1])
        results += [np.empty_like(a), np.empty_like(square)]
        numba.njit(multiply.py_func)(square, a, results[0])
        numba.njit(multiply_rows.py_func)(a, b, results[1])
    assert [each.tobytes() for each in found] == [each.tobytes() for each in expected]
