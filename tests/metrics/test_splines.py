import numpy as np
import pytest
from scipy.interpolate import BSpline

from mvaflow.metrics.splines import SplineBasis


@pytest.mark.parametrize(("edges", "degree"), [([], 1), ([], 2), ([1001.0, 1001.5, 1004.0], 2)])
def test_values_slopes_and_sums_equal_scipy(edges, degree):
    rng = np.random.default_rng(0)
    place, weight = np.append(rng.uniform(1000, 1005, 200), edges), rng.normal(1, 1, 200 + len(edges))
    knots = [*[place.min()] * (degree + 1), *edges, *[place.max()] * (degree + 1)]
    splines, basis = (
        BSpline(knots, np.eye(len(edges) + degree + 1), degree),
        SplineBasis(place, edges, degree),
    )
    c, rows = rng.normal(size=len(splines.c)), np.arange(0, len(place), 2)
    for polynomials, design in ((basis.values, splines(place)), (basis.slopes, splines(place, 1))):
        np.testing.assert_allclose(basis.at(polynomials @ c, rows), design[rows] @ c, atol=1e-12)
        sums = basis.sums(polynomials, weight[rows], rows)
        np.testing.assert_allclose(sums, weight[rows] @ design[rows], atol=1e-10)
    np.testing.assert_allclose(basis.gram(weight), splines(place).T * weight @ splines(place), atol=1e-10)
