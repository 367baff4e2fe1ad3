import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss, mean_pinball_loss, roc_auc_score

from mvaflow.boosting import nodes
from mvaflow.boosting.gradient import fit_gradient_boosting
from mvaflow.errors import InputError
from tests.boosting.twins import assert_same_forest, events, leaves, tree_values

LOSSES = ["log_loss", "squared_error", "absolute_error", "huber", "relative", "quantile"]


def fit(x, y, weight=None, **options):
    defaults = {"n_estimators": 100, "max_depth": 3, "learning_rate": 0.1, "quantile": 0.8}
    return fit_gradient_boosting(x, y, weight, **defaults | options)


def events_for(loss, n, **options):
    x, label, target, w = events(n, **options)
    return x, label if loss == "log_loss" else target + 20, w


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "relative"])
@pytest.mark.parametrize(("n_features", "depth", "min_leaf", "l2"), [(3, 6, 4, 0.0), (17, 2, 60, 30.0)])
def test_equals_the_slow_twin(loss, n_features, depth, min_leaf, l2):
    x, y, weight = events_for(loss, 700, n_features=n_features, levels=6, missing=0.1)
    options = {"max_depth": depth, "min_samples_leaf": min_leaf, "l2_regularization": l2}
    forest = fit(x, y, weight, loss=loss, n_estimators=4, **options).forest
    w = weight / y**2 if loss == "relative" else weight
    w, mean = w / w.mean(), np.average(y, weights=w)
    score = np.full(len(y), np.log(mean / (1 - mean)) if loss == "log_loss" else mean)
    for _ in range(4):
        f, curvature = (expit(score), expit(score) * expit(-score)) if loss == "log_loss" else (score, 1)
        score += 0.1 * tree_values(x, w * (y - f), w * curvature, depth, min_leaf, l2)
    np.testing.assert_allclose(forest.predict(x), score, atol=2e-6)


@pytest.mark.parametrize("n", [4000, 30_000])
def test_is_as_good_as_scikit_learn(n):
    (x, y, _, w), (x_new, y_new, _, _) = events(n, missing=0.05), events(30_000, seed=1, missing=0.05)
    theirs = HistGradientBoostingClassifier(max_depth=3, early_stopping=False).fit(x, y, w)
    ours = expit(fit(x, y, w).forest.predict(x_new))
    assert log_loss(y_new, ours) < log_loss(y_new, theirs.predict_proba(x_new)) + 0.003


@pytest.mark.parametrize(("loss", "level"), [("absolute_error", 0.5), ("quantile", 0.8)])
def test_a_leaf_moves_to_its_weighted_quantile(loss, level):
    rng = np.random.default_rng(0)
    x, w = rng.integers(0, 2, (1001, 1)), rng.uniform(1, 9, 1001)
    y = rng.standard_cauchy(1001) + 20 * x[:, 0]
    forest = fit(x, y, w, loss=loss, n_estimators=1, learning_rate=1).forest
    expected = [
        np.quantile(y[side], level, weights=w[side], method="inverted_cdf")
        for side in (x.T[0] == 0, x.T[0] == 1)
    ]
    np.testing.assert_allclose(forest.predict([[0], [1]]), expected, atol=1e-5)


def test_quantiles_cover_and_robust_losses_ignore_outliers():
    rng = np.random.default_rng(0)
    x = rng.random((20_000, 1))
    y = 5 * x[:, 0] + (0.2 + x[:, 0]) * rng.normal(size=20_000)
    upper = fit(x, y, loss="quantile").forest.predict(x)
    assert np.std(upper - 5 * x[:, 0] - 0.8416 * (0.2 + x[:, 0])) < 0.08
    assert np.mean(y < upper) == pytest.approx(0.8, abs=0.01)
    y[:200] = 1e9
    for loss in ("huber", "absolute_error"):
        assert np.sqrt(np.mean((fit(x, y, loss=loss).forest.predict(x) - 5 * x[:, 0]) ** 2)) < 0.1


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n", [4000, 20_000])
def test_threads_batches_and_the_scale_of_the_weights_change_nothing(loss, n, monkeypatch):
    x, y, w = events_for(loss, n, n_features=9, missing=0.05)
    w[::9] *= -1
    options = {"loss": loss, "n_estimators": 12, "max_depth": 5, "subsample": 0.8, "max_features": 0.6}
    expected = fit(x, y, w, **options).forest
    assert_same_forest(fit(x, y, w * 3e-120, **options).forest, expected, rtol=1e-9)
    monkeypatch.setattr(nodes, "_NODES_PER_BATCH", 5 * 63)
    assert_same_forest(fit(x, y, w, **options, threads=3).forest, expected)
    assert not np.array_equal(fit(x, y, w, **options, seed=1).forest.feature, expected.feature)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "quantile"])
def test_early_stopping_ends_at_the_lowest_validation_loss(loss):
    x, y, w = validation = events_for(loss, 1500, seed=1, missing=0.1)
    options = {"loss": loss, "n_estimators": 2000, "max_depth": 6, "n_iter_no_change": 7}
    result = fit(*events_for(loss, 1000, missing=0.1), validation=validation, **options)
    assert result.forest.n_trees == np.argmin(result.validation_loss) + 1 == len(result.validation_loss) - 7
    f = result.forest.predict(x)
    expected = {
        "log_loss": lambda: log_loss(y, expit(f), sample_weight=w),
        "squared_error": lambda: np.average((y - f) ** 2 / 2, weights=w),
        "quantile": lambda: mean_pinball_loss(y, f, sample_weight=w, alpha=0.8),
    }[loss]()
    assert result.validation_loss.min() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("n", "min_leaf"), [(3000, 50), (40_000, 20), (40_000, 4000)])
def test_leaves_keep_their_minimum_size_and_can_come_close_to_it(n, min_leaf):
    x, y, _, _ = events(n)
    forest = fit(x, y, n_estimators=10, max_depth=16, min_samples_leaf=min_leaf).forest
    assert min_leaf <= np.unique(leaves(forest, x), return_counts=True)[1].min() < 1.5 * min_leaf


def test_subsampling_takes_its_share_of_features_and_events():
    x, _, y, _ = events(3000)
    options = {"loss": "squared_error", "max_depth": 1, "n_estimators": 400, "learning_rate": 1e-4}
    assert fit(x, y, **options).importances[0] == 1
    forest = fit(x, y, **options, max_features=0.25).forest
    assert np.mean(forest.feature[forest.roots] == 0) == pytest.approx(0.25, abs=0.07)
    steps = fit(0 * x, y, **options, subsample=0.2).forest.value / 1e-4
    assert steps.std() == pytest.approx(y.std() * np.sqrt(1 / 600 - 1 / 3000), rel=0.15)


@pytest.mark.parametrize("n", [4000, 40_000])
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_events_lighter_by_nine_orders_of_magnitude_are_learnt(loss, n):
    x = np.random.default_rng(0).random((n, 3)).round(2)
    light = x[:, 0] > 0.5
    x[:, 0] = light
    y = np.where(light, x[:, 1] > 0.3, x[:, 2] > 0.5)
    y = y + 2 * light if loss == "squared_error" else y
    f = fit(x, y, np.where(light, 1e-5, 1e4), loss=loss, n_estimators=200, max_depth=4).forest.predict(x)
    assert roc_auc_score(x[light, 1] > 0.3, f[light]) > 0.995


@pytest.mark.parametrize("n", [4096, 2**16 - 1])
@pytest.mark.parametrize("heavy", [1, 2000])
def test_sums_do_not_overflow_when_a_few_events_hold_all_the_weight(n, heavy):
    y = np.arange(n) % 2
    x = np.column_stack([np.random.default_rng(0).random(n), y])
    result = fit(x, y, np.where(np.arange(n) <= heavy, 1e30, 1), n_estimators=30, max_depth=1)
    np.testing.assert_array_equal(result.forest.predict(x[: heavy + 1]) > 0, y[: heavy + 1])
    assert heavy == 1 or result.importances.tolist() == [0, 1]


@pytest.mark.parametrize("where", ["peak", "tail"])
def test_a_rare_signal_is_resolved_far_below_the_width_of_a_bin(where):
    rng = np.random.default_rng(0)
    signal = rng.normal(1, 1e-4, 200) if where == "peak" else rng.uniform(9, 12, 200)
    x, y = np.append(signal[:100], rng.exponential(size=100_000))[:, None], np.arange(100_100) < 100
    forest = fit(x, y, n_estimators=50).forest
    cut = np.quantile(forest.predict(signal[100:, None]), 0.1)
    # An even bin would hold 0.4% of the background.
    assert np.mean(forest.predict(x[100:]) >= cut) < 0.0005


def test_the_size_of_features_and_targets_does_not_matter():
    x, _, y, _ = events(2000)
    expected = fit(x, y, loss="squared_error").forest.predict(x)
    odd = np.column_stack([np.ones(2000), x * [1e-12, 1e12, 1e-200, 1e200], x[:, 0], np.full(2000, np.nan)])
    for scale, shift in [(1, 0), (2.0**-300, 0), (2.0**300, 0), (1, 1e7)]:
        result = fit(odd, y * scale + shift, loss="squared_error")
        np.testing.assert_allclose((result.forest.predict(odd) - shift) / scale, expected, atol=1e-4)
        assert result.importances[[0, 5, 6]].tolist() == [0, 0, 0]
    assert fit(x, np.full(2000, 0.1), loss="huber").forest.predict(x[:1]) == 0.1


@pytest.mark.parametrize("loss", LOSSES[:4])
def test_negative_weights_subtract_and_do_not_run_away(loss):
    rng = np.random.default_rng(0)
    # In x > 0, a third of the events have y raised; as many again, of negative weight, take them back.
    x, w = rng.normal(size=(15_000, 2)), np.tile([1, 1, 1, 1, -1], 3000)
    raised = (np.arange(15_000) % 5 >= 3) & (x[:, 0] > 0)
    y = (rng.random(15_000) < 0.5 + 0.4 * raised) if loss == "log_loss" else rng.normal(raised * 1.0)
    short = fit(x, y, w, loss=loss, max_depth=1).forest.predict(x)
    assert abs(np.mean(short[x[:, 0] > 0])) < 0.08
    long = fit(x[:2000], y[:2000], w[:2000], loss=loss, n_estimators=1000, max_depth=6).forest.predict(x)
    assert np.abs(long).max() < (60 if loss == "log_loss" else 30)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "hubert"}, "Did you mean 'huber'"),
        ({"loss": "relative"}, "positive target"),
        ({"loss": "quantile", "quantile": None}, "needs a quantile"),
        ({"max_depth": 17}, "max_depth must be a whole number from 1 to 16"),
        ({"max_depth": None}, "max_depth must be a whole number"),
        ({"subsample": 0}, "subsample must be above 0"),
        ({"learning_rate": np.nan}, "learning_rate must be above 0"),
        ({"loss": "squared_error", "learning_rate": 9, "n_estimators": 999}, "diverged"),
        ({"n_estimators": 10**12}, "to 10,000,000"),
        ({"y": np.zeros(100)}, "one class"),
        ({"y": np.arange(100)}, "1 for signal and 0 for background"),
        ({"weight": np.full(100, np.nan)}, "finite"),
        ({"weight": -np.ones(100)}, "positive sum"),
        ({"weight": np.ones(99)}, "100 events"),
        ({"validation": (np.eye(2), [0, 1], None)}, "Training has 4 features"),
    ],
)
def test_bad_input(change, message):
    x, y, _, _ = events(100)
    with pytest.raises(InputError, match=message):
        fit(**{"x": x, "y": y} | change)


def test_work_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("mvaflow.memory.memory_limit", lambda: 20 * 2**20)
    with pytest.raises(InputError, match=r"GB of memory.*Lower max_depth"):
        fit(*events(4000, 100)[:2], max_depth=12)


def three_classes(n, **kind):
    x, _, target, weight = events(n, **kind)
    return x, np.digitize(target, [-0.7, 0.6]), weight


def logits(boosted, x):
    return np.column_stack([forest.predict(x) for forest in boosted.forests])


def test_many_classes_take_newton_steps_in_turn():
    x, y, w = three_classes(300, levels=6, missing=0.05)
    w /= w.mean()
    options = {"n_estimators": 3, "max_depth": 2, "learning_rate": 0.5, "l2_regularization": 1.0}
    boosted = fit_gradient_boosting(x, y, w, n_classes=3, validation=(x, y, w), **options)
    f, losses = np.tile(np.log(np.bincount(y, w)), (300, 1)), []
    for _ in range(3):
        for k in range(3):
            pull = (y == k) - softmax(f, axis=1)[:, k]
            hessian = w * np.abs(pull) * np.maximum(1 - np.abs(pull), 0.1)
            f[:, k] += 0.5 * tree_values(x, w * pull, hessian, 2, 20, 1.0)
        losses.append(-np.average(np.log(softmax(f, axis=1)[np.arange(300), y]), weights=w))
    np.testing.assert_allclose(softmax(logits(boosted, x), axis=1), softmax(f, axis=1), rtol=1e-4)
    np.testing.assert_allclose(boosted.validation_loss, losses, rtol=1e-5)


def test_many_classes_stop_after_the_best_round_whatever_the_threads():
    (x, y, w), validation = three_classes(12_000), three_classes(500, seed=1)
    options = {"n_estimators": 500, "max_depth": 5, "learning_rate": 0.5, "subsample": 0.8, "n_classes": 3}
    first, second = (
        fit_gradient_boosting(x, y, w - 0.5, validation=validation, n_iter_no_change=4, threads=n, **options)
        for n in (1, 3)
    )
    assert first.n_rounds == np.argmin(first.validation_loss) + 1 == len(first.validation_loss) - 4
    for one, other in zip(first.forests, second.forests, strict=True):
        assert_same_forest(one, other)


def test_classes_that_do_not_overlap_stay_finite_at_any_rate():
    x, y = np.arange(300.0)[:, None], np.arange(300) // 100
    boosted = fit_gradient_boosting(x, y, n_classes=3, n_estimators=200, max_depth=2, learning_rate=50.0)
    np.testing.assert_array_equal(logits(boosted, x).argmax(axis=1), y)
