import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from mvaflow.errors import InputError
from mvaflow.metrics.ranks import rank
from mvaflow.metrics.roc import auc, auc_difference, measure_auc
from mvaflow.metrics.sampling import Sampling
from tests.metrics.toys import draw


def wins(is_signal, score):
    signal, background = score[is_signal, None], score[~is_signal]
    return (signal > background) + (signal == background) / 2


@given(st.lists(st.floats(allow_nan=False) | st.integers(0, 9).map(lambda k: 1 + k * 2.0**-52), min_size=1))
def test_ranking_is_a_stable_argsort(values):
    ranking = rank(np.array(values))
    assert ranking.order.tolist() == np.argsort(values, kind="stable").tolist()
    assert ranking.values.tolist() == np.unique(values).tolist()


@pytest.mark.parametrize("decimals", [0, 12])
def test_area_and_curve_equal_scikit_learn(decimals):
    y, score, sampling = draw(np.random.default_rng(0), 300, 500, 1.0, "weighted")
    score, weight = score.round(decimals), sampling.weight
    assert auc(y, score, weight) == pytest.approx(metrics.roc_auc_score(y, score, sample_weight=weight))
    assert auc(y.astype(int), score) == pytest.approx(metrics.roc_auc_score(y, score))
    background, signal, _ = metrics.roc_curve(y, score, sample_weight=weight, drop_intermediate=False)
    curve = measure_auc(y == 1, score, sampling).curve
    np.testing.assert_allclose(curve.signal_efficiency[::-1], signal, atol=1e-12)
    np.testing.assert_allclose(curve.background_efficiency[::-1], background, atol=1e-12)


def test_negative_weights_keep_their_sign():
    y, score, sampling = draw(np.random.default_rng(1), 200, 200, 1.0, "negative")
    score, w = score.round(1), sampling.weight
    area = measure_auc(y, score, sampling)
    assert area.auc.value == pytest.approx(w[y] @ wins(y, score) @ w[~y] / w[y].sum() / w[~y].sum())
    by_definition = [w[~y & (score > cut)].sum() / w[~y].sum() for cut in area.curve.cuts]
    np.testing.assert_allclose(area.curve.background_efficiency, by_definition, atol=1e-12)
    assert (np.diff(area.curve.background_efficiency) > 0).any()


def test_errors_equal_delong():
    rng = np.random.default_rng(2)
    y, first, sampling = draw(rng, 120, 180, 1.0, "unweighted")
    first, second = first.round(1), first + rng.normal(0, 0.5, len(y))

    def delong(pairs):
        return np.sqrt(pairs.mean(axis=1).var() / 120 + pairs.mean(axis=0).var() / 180)

    areas = [measure_auc(y, score, sampling) for score in (first, second)]
    assert areas[0].auc.error == pytest.approx(delong(wins(y, first)))
    difference = auc_difference(*areas, sampling)
    assert difference.error == pytest.approx(delong(wins(y, first) - wins(y, second)))
    assert difference.value == pytest.approx(auc(y, first) - auc(y, second))


def test_copies_of_a_collision_add_no_precision():
    y, score, sampling = draw(np.random.default_rng(3), 100, 100, 1.0, "weighted")
    rows = np.repeat(np.arange(200), 3)
    copied = measure_auc(y[rows], score[rows], Sampling(sampling.weight[rows], rows * 10**12)).auc
    assert vars(copied) == pytest.approx(vars(measure_auc(y, score, sampling).auc))


def test_perfect_separation_keeps_an_uncertainty():
    y = np.arange(120) < 20
    measured = measure_auc(y, y.astype(float), Sampling(np.ones(120))).auc
    assert vars(measured) == pytest.approx({"value": 1, "error": 1 / 21, "low": 20 / 21, "high": 1})


@pytest.mark.parametrize(
    ("score", "weight", "message"),
    [
        ([0, np.nan, 1], [1, 1, 1], "row 1 is NaN"),
        ([0, 1, 2], [1, -1, 1], "signal events' weights sum to 0"),
        ([0, 1], [1, 1], "differ in length"),
    ],
)
def test_bad_input_is_named(score, weight, message):
    with pytest.raises(InputError, match=message):
        auc(np.array([1, 1, 0]), np.array(score), np.array(weight))
