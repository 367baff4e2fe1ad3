"""With `for_each`, a given yield fixes the collisions and leaves their rows to fluctuate."""

import awkward as ak
import numpy as np
import pytest
from scipy.sparse import eye_array

from mvaflow.events.sample import Events, Normalisation
from mvaflow.metrics.binned import cell_covariance
from mvaflow.metrics.classes import equalised
from mvaflow.metrics.selection import Expectation, measure_selection
from mvaflow.studies.shared.events.rows import WeightedRows
from tests.closure.harness import run_study
from tests.events.jets import write

YIELDS, MEANS, N_COLLISIONS = np.array([50.0, 300.0, 100.0]), np.array([2.0, 0.0, 1.0]), 300


def jets(rng):
    """A signal and two backgrounds. A collision has a weight, and one to three jets of correlated scores."""
    n = len(YIELDS) * N_COLLISIONS
    n_jets = rng.integers(1, 4, n)
    group = np.repeat(np.arange(n), n_jets)
    sample, raw = group // N_COLLISIONS, rng.uniform(0.5, 1.5, n)[group]
    counted = raw / n_jets[group]
    score = MEANS[sample] + 0.7 * (rng.normal(size=n)[group] + rng.normal(size=len(group)))
    return Events(
        features=("score",),
        x=score[:, None],
        y=(sample == 0).astype(np.int8),
        weight=raw * (YIELDS / np.bincount(sample, counted))[sample],
        sample=sample,
        sample_names=("signal", "light", "charm"),
        group=group,
        weights_are_yields=True,
        normalisation=Normalisation(raw, counted, YIELDS, np.zeros(3)),
    )


@pytest.mark.parametrize("every", [1, 2])
def test_the_uncertainties_are_the_spread_of_pseudo_experiments(every):
    rng, found = np.random.default_rng(0), []
    for _ in range(500):
        events = jets(rng)
        test = WeightedRows(events, np.flatnonzero(events.group % every == 0), [True] * 3)
        expected = Expectation(yields=tuple(events.weight[events.y == label].sum() for label in (1, 0)))
        passed = test.features()[:, 0] > 0.3
        figures = measure_selection(passed, test.is_signal, test.sampling, expected, test.others)
        keys = "signal_yield", "background_yield", "background_efficiency", "purity"
        found.append([(figures[key].value, figures[key].error) for key in keys])
    values, errors = np.transpose(found, (2, 0, 1))
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.1)


def test_many_cells_at_once_fluctuate_as_each_does_alone():
    events = jets(np.random.default_rng(1))
    sampling = WeightedRows(events, np.arange(len(events.y)), [True, True, False]).sampling
    cell = np.digitize(events.x[:, 0], [0, 1])
    alone = [sampling.variance(sampling.weight * (cell == number)) for number in range(3)]
    np.testing.assert_allclose(np.diag(cell_covariance(cell, eye_array(3), sampling)), alone)


def test_a_class_of_one_sample_has_a_fixed_total_once_it_is_equalised():
    events = jets(np.random.default_rng(2))
    physical = WeightedRows(events, np.arange(len(events.y)), [True] * 3).sampling
    for sampling, is_fixed in (physical, False), (equalised(events.y, physical), True):
        assert (sampling.variance(sampling.weight * events.y) < 1e-20) == is_fixed


def test_two_independent_jets_in_each_collision_give_a_binomial_uncertainty(tmp_path):
    rng, n = np.random.default_rng(3), 2000
    for name, mean in ("signal", 2.5), ("background", 0):
        write(tmp_path / f"{name}.root", {"Jet_tag": ak.unflatten(rng.normal(mean, 1, 2 * n), 2)})
    options = {
        "signal": {"files": "signal.root", "yield": 100},
        "background": {"files": "background.root", "yield": 100},
        "for_each": "Jet_tag",
        "features": ["Jet_tag"],
        "classifiers": {"fisher": {"method": "fisher"}},
    }
    figures = run_study(tmp_path, options, {}).summary["classifiers"]["fisher"]
    efficiency, n_tested = figures["signal_efficiency"]["value"], n
    assert figures["signal_yield"]["value"] == pytest.approx(200 * efficiency)
    binomial = 200 * (efficiency * (1 - efficiency) / n_tested) ** 0.5
    assert figures["signal_yield"]["error"] == pytest.approx(binomial, rel=0.07)
