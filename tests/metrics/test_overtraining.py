"""`python -m tests.metrics.test_overtraining` prints how often the test fires when it should not."""

import numpy as np
import pytest
from scipy import stats

from mvaflow.metrics.overtraining import overtraining
from mvaflow.metrics.sampling import Sampling
from tests.metrics.toys import KINDS, draw


def p_values(kind, tied, n_experiments, gain=0.0):
    """The combined and the signal's p-value, where training events are `gain` further apart."""
    rng = np.random.default_rng(0)
    found = []
    for _ in range(n_experiments):
        y, score, sampling = draw(rng, 600, 900, 1.5, kind)
        is_training = (rng.random(1500) < 0.7)[np.arange(1500) if sampling.group is None else sampling.group]
        score = score + gain * is_training * (y - 0.5)
        result = overtraining(np.clip(score.round(), 0, 2) if tied else score, y, is_training, sampling)
        found.append((result.p_value, result.signal_p_value))
    return np.array(found).T


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_p_value_is_uniform_for_one_distribution(kind, tied):
    for p in p_values(kind, tied, 300):
        assert stats.kstest(p, "uniform").pvalue > 0.003
        assert 0.015 < np.mean(p < 0.05) < 0.09


def test_it_finds_overtraining_and_not_its_opposite():
    assert np.median(p_values("weighted", False, 20, gain=0.6)[0]) < 1e-3
    assert np.median(p_values("weighted", False, 20, gain=-0.6)[0]) > 0.99


def test_equal_weights_give_the_mann_whitney_test():
    y, score, sampling = draw(np.random.default_rng(1), 2000, 2000, 1.0, "unweighted")
    score, is_training = score.round(), np.arange(4000) % 2 == 0
    expected = stats.mannwhitneyu(score[y & is_training], score[y & ~is_training], use_continuity=False)
    assert overtraining(score, y, is_training, sampling).signal_p_value == pytest.approx(
        expected.pvalue, rel=2e-3
    )


def test_a_constant_score_is_not_overtrained():
    rows = np.arange(40)
    assert overtraining(np.zeros(40), rows < 20, rows % 2 == 0, Sampling(np.ones(40))).p_value == 1


if __name__ == "__main__":
    for kind in KINDS:
        for tied in (False, True):
            p = p_values(kind, tied, 5000)[0]
            print(kind, tied, np.mean(p < 0.05), np.mean(p < 0.01), stats.kstest(p, "uniform").pvalue)
