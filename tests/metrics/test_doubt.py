import numpy as np
import pytest

from benchmarks.unfolding_toys import Experiment
from mvaflow.metrics.doubt import compare_doubt


def test_data_that_follow_the_simulation_have_unit_pulls():
    experiment, rng, pulls = Experiment(((1500, 200, 500),), 1500, negative=0.1), np.random.default_rng(0), []
    for _ in range(150):
        (nominal, varied), data = experiment.simulation(rng), experiment.data(rng)
        unfolding = experiment.unfolded(nominal, varied, data)
        excess = compare_doubt(data, nominal, [], unfolding.weights, unfolding.yields).excess
        pulls.append(excess.value / excess.error)
    assert (np.mean(pulls), np.std(pulls)) == pytest.approx((0, 1), abs=0.17)
