"""One cut gives one figure, whether it is measured alone or along a curve."""

import numpy as np
import pytest

from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import Expectation, OtherEvents, measure_selection
from mvaflow.metrics.selection_curve import selection_curve


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("given", [None, "rows", "collisions"])
@pytest.mark.parametrize("prior", [None, 0.1])
def test_the_curve_equals_one_selection_per_cut(grouped, given, prior):
    rng = np.random.default_rng(0)
    y, group = rng.random(900) < 0.3, np.arange(900) // 3
    score, weight = y + rng.normal(size=300)[group] + rng.normal(size=900), rng.lognormal(0, 1.5, 300)[group]
    stratum = np.where(y, 1, 2 * (group % 2)) if given else None
    counts_for = 1 / np.bincount(2 * group + y)[2 * group + y] if given == "collisions" else None
    sampling = Sampling(weight, group if grouped else None, stratum, 1.2, counts_for)
    expected, cuts = Expectation(prior, (30, 500)), np.linspace(-8, 3, 12)
    others = [OtherEvents(0.4, (2.0, 300.0), tuple(rng.uniform(0, 1e-3, 2))) for _ in cuts]
    systematic = rng.uniform(0, 0.2, len(cuts))
    curve = selection_curve(score, y, sampling, cuts, expected, others, systematic)
    for cut, found, other, relative in zip(cuts, curve, others, systematic, strict=True):
        alone = measure_selection(
            score > cut, y, sampling, expected, other, Measurement(relative, 0), score - cut
        )
        for key in found.keys() - {"significance"}:
            pairs = [(figures[key].value, figures[key].error) for figures in (found, alone)]
            assert pairs[0] == pytest.approx(pairs[1], rel=1e-6, abs=1e-6), (cut, key)
