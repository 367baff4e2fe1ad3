"""`auto` with its defaults, on the training half of a study of 20,000 events."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor

from mvaflow.metrics.resolution import merit
from mvaflow.models.base import predict
from tests.regressors.samples import fit, merit_on, showers

NOTES_MLP = {
    "hidden_layer_sizes": [10, 20, 20, 10],
    "max_iter": 200,
    "loss": "squared",
    "transform": "none",
    "scale_target": False,
    "early_stopping": False,
}
DATA, TEST = showers(10_000, 7), showers(20_000, 8)


@pytest.fixture(scope="module")
def auto():
    return fit(DATA, "auto")


def test_it_beats_the_notes_network_and_lightgbm(auto):
    mlp = merit_on(TEST, fit(DATA, "mlp", **NOTES_MLP))
    estimate = LGBMRegressor(n_jobs=1, verbose=-1).fit(DATA.x, DATA.y).booster_.predict(TEST.x, num_threads=1)
    assert mlp == pytest.approx(0.10, abs=0.006)
    assert merit_on(TEST, auto) < 0.98 * min(mlp, merit(estimate, TEST.y, TEST.weight, relative=True).value)


def test_its_bias_is_small_but_at_the_edges(auto):
    r = predict(auto.model, TEST.x) / TEST.y - 1
    tenth = (10 * np.log10(TEST.y / 20)).astype(int)
    bias = np.bincount(tenth, r) / np.bincount(tenth)
    assert np.abs(bias[1:-1]).max() < 0.02
    assert bias[-1] < 0 < bias[0]


def test_its_intervals_cover_overall_and_in_each_bin_of_the_estimate(auto):
    low, high = (predict(auto.companions[end], TEST.x) for end in ("low", "high"))
    covered = ((low <= TEST.y) & (TEST.y <= high))[np.argsort(predict(auto.model, TEST.x))]
    assert covered.mean() == pytest.approx(0.68, abs=0.02)
    assert covered.reshape(10, -1).mean(axis=1) == pytest.approx(0.68, abs=0.05)
