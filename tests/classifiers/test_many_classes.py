"""What every classifier promises for `classes`, against Gaussians whose probabilities are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mvaflow.config.classifiers import CLASSIFIERS
from mvaflow.errors import InputError
from mvaflow.learning.class_calibration import calibration_curves
from mvaflow.models.base import predict, predict_outputs
from mvaflow.models.columns import named_columns
from mvaflow.models.forest import Forest
from mvaflow.models.storage import StoredModel, load_model, save_model
from tests.learning.samples import blobs, excess_log_loss, fit, true_densities

TRAINING, TEST = blobs([250, 500, 350], seed=1), blobs([1000] * 3, seed=2)
METHODS = [method for method, options in CLASSIFIERS.items() if not options.knows_densities]
QUICK = {
    "estimator": {"estimator": "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis"},
    "svm": {"C": 1.0, "gamma": 0.3},
    "adaboost": {"n_estimators": 60, "max_depth": 2},
}
# Guessing has an excess of 0.65.
MOST_EXCESS = {"auto": 0.02, "mlp": 0.02, "estimator": 0.02, "tree": 0.11, "cuts": 0.11}


@cache
def trained(method):
    return fit(TRAINING, method, **QUICK.get(method, {}))


def saved(fitted, folder):
    first, *others = named_columns(fitted.model, TRAINING.classes).items()
    save_model(folder, StoredModel(first[1], TRAINING.features, output=first[0], companions=dict(others)))
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("method", METHODS)
def test_probabilities_sum_to_one_are_near_the_truth_and_are_stored(method, tmp_path):
    fitted = trained(method)
    p = predict(fitted.model, TEST.x)
    assert (fitted.probability, fitted.cut) == (True, None)
    np.testing.assert_allclose(p.sum(axis=1), 1, rtol=1e-12)
    assert excess_log_loss(TEST, p) < MOST_EXCESS.get(method, 0.07)
    np.testing.assert_allclose(p.mean(axis=0), 1 / 3, atol=0.03)
    saved(fitted, tmp_path)
    loaded = predict_outputs(load_model(tmp_path, trust=True).outputs, TEST.x)
    np.testing.assert_array_equal(np.column_stack([loaded[name] for name in TRAINING.classes]), p)
    odd = np.array([[np.nan, 0], [np.nan, np.nan], [1e12, -1e12]])
    np.testing.assert_allclose(predict(fitted.model, odd).sum(axis=1), 1)
    assert predict(fitted.model, odd[:0]).shape == (0, 3)


@pytest.mark.parametrize("method", ["fisher", "gradient_boosting", "mlp", "naive_bayes"])
def test_threads_and_the_scale_of_the_weights_change_no_byte(method, tmp_path):
    other = fit(replace(TRAINING, weight=TRAINING.weight * 3.7e-9), method, threads=3)
    assert saved(other, tmp_path / "other") == saved(trained(method), tmp_path / "first")


@pytest.mark.parametrize("method", ["fisher", "gradient_boosting", "mlp", "naive_bayes"])
def test_negative_weights_cancel_what_they_should(method):
    """The first class gets further events that look like the second's, and as many of negative weight."""
    data = blobs([1200] * 3, seed=3)
    extra = blobs([500] * 3, seed=4).x[500:1000]
    x, y = np.vstack([data.x, extra]), np.append(data.y, np.zeros(500, np.int8))
    signed = replace(data, x=x, y=y, weight=np.append(data.weight, np.resize([1.0, -1.0], 500)))
    region = TEST.take(np.flatnonzero(TEST.y == 1))
    plain, cancelled, added = (
        predict(fit(each, method).model, region.x)[:, 0].mean()
        for each in (data, signed, replace(signed, weight=np.abs(signed.weight)))
    )
    assert abs(cancelled - plain) < 0.3 * (added - plain)


@pytest.mark.parametrize("method", ["fisher", "gradient_boosting", "mlp", "naive_bayes"])
def test_two_named_classes(method):
    test = blobs([1000] * 2, seed=2)
    assert excess_log_loss(test, predict(fit(blobs([400, 900]), method).model, test.x)) < 0.06


def test_fisher_is_linear_discriminant_analysis():
    data = blobs([300] * 4)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(data.x, data.y).predict_proba(TEST.x)
    np.testing.assert_allclose(predict(fit(data, "fisher").model, TEST.x), expected, rtol=1e-9)


def test_search_goes_by_the_log_loss():
    search = fit(TRAINING, "fisher", search={"basis.polynomial": [1, 2]}).info["search"]
    linear, _ = (trial["loss"]["value"] for trial in search["trials"])
    own = predict(trained("fisher").model, TRAINING.x)[np.arange(1100), TRAINING.y]
    assert search["loss"] == "log loss"
    assert linear == pytest.approx(-np.average(np.log(own), weights=TRAINING.weight), rel=0.03)


def test_a_class_without_weight_and_known_densities_are_refused():
    with pytest.raises(InputError, match="the class b has no positive sum of weights"):
        fit(replace(TRAINING, weight=np.where(TRAINING.y == 1, 0, TRAINING.weight)), "fisher")
    with pytest.raises(InputError, match="takes no classes"):
        fit(TRAINING, "likelihood_ratio", log_ratio="x1")


def test_stored_classes_walk_each_forest_once(tmp_path, monkeypatch):
    saved(trained("gradient_boosting"), tmp_path)
    walked, original = [], Forest.predict
    monkeypatch.setattr(Forest, "predict", lambda self, x: walked.append(self) or original(self, x))
    predict_outputs(load_model(tmp_path).outputs, TEST.x)
    assert len(walked) == 3


def test_a_stored_row_cannot_stand_where_a_number_is_needed(tmp_path):
    save_model(tmp_path, StoredModel(trained("fisher").model, TRAINING.features))
    with pytest.raises(InputError, match=r"is damaged: .* only models that give one number"):
        load_model(tmp_path)


def test_wide_weights_are_evened_in_each_class():
    """Each class is drawn from a wide Gaussian, and weighted to its own."""
    y = np.arange(6000, dtype=np.int8) % 3
    x = np.random.default_rng(5).normal(0, 1.5, (6000, 2))
    data = replace(TRAINING, x=x, y=y)
    weight = true_densities(data)[np.arange(6000), y] * np.exp((x**2).sum(axis=1) / 4.5)
    fitted = fit(replace(data, weight=weight), "gradient_boosting", learning_rate=0.2, max_depth=3)
    assert any("span several powers of ten" in note for note in fitted.info["notes"])
    assert excess_log_loss(TEST, predict(fitted.model, TEST.x)) < 0.03


def test_calibrated_probabilities_do_not_follow_the_rounding_of_the_scores():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 3
    votes = np.round(rng.normal(y[:, None] == np.arange(3), 1)) / 3
    rounded = np.where(rng.random(votes.shape) < 0.5, votes, np.nextafter(votes, 9))
    curves = calibration_curves(rounded, y, np.ones(len(y)))
    assert curves.apply(rounded) == pytest.approx(curves.apply(votes), abs=1e-12)
