"""What every classifier in the registry promises, with no option given."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from mvaflow.config.classifiers import CLASSIFIERS
from mvaflow.jsonfiles import write_json
from mvaflow.metrics.roc import auc
from mvaflow.models.base import predict
from mvaflow.models.storage import StoredModel, load_model, save_model
from tests.learning.samples import auc_on, best_auc, fit, generated, training_set

TRAINING, TEST = generated("gaussian", 400, seed=1), generated("gaussian", 1500, seed=2)
every_method = pytest.mark.parametrize("method", CLASSIFIERS)
LEARNERS = [method for method, options in CLASSIFIERS.items() if not options.raw_features]
every_learner = pytest.mark.parametrize("method", LEARNERS)
# The limit is an AUC of 0.88, and the best single feature gives 0.76.
SOUND = 0.79


def with_uneven_weights(data):
    return replace(data, weight=data.weight * np.random.default_rng(3).uniform(0.5, 1.5, len(data.y)))


@cache
def trained(method):
    return fit(with_uneven_weights(TRAINING), method)


def stored_bytes(fitted, folder):
    save_model(folder, StoredModel(fitted.model, TRAINING.features))
    write_json(folder / "info.json", fitted.info)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@every_method
def test_signal_scores_higher_and_the_default_cut_separates(method):
    fitted = trained(method)
    scores = fitted.model.predict(TEST.x)
    assert scores.shape == TEST.y.shape
    assert scores.dtype == np.float64
    assert SOUND < auc(TEST.y, scores) < best_auc(TEST) + 0.003
    assert np.mean((scores > fitted.cut) == TEST.y) > 0.7
    if fitted.probability:
        assert fitted.cut == 0.5
        assert scores.min() >= 0
        assert scores.max() <= 1
        assert scores.mean() == pytest.approx(0.5, abs=0.04)


@every_method
def test_the_stored_model_gives_the_same_scores(method, tmp_path):
    stored_bytes(trained(method), tmp_path)
    loaded = load_model(tmp_path, trust=method == "estimator").model
    np.testing.assert_array_equal(loaded.predict(TEST.x), trained(method).model.predict(TEST.x))


@every_method
def test_threads_and_the_scale_of_the_weights_change_no_byte(method, tmp_path):
    data = with_uneven_weights(TRAINING)
    other = fit(replace(data, weight=data.weight * 3.7e-9), method, threads=3)
    assert stored_bytes(other, tmp_path / "other") == stored_bytes(trained(method), tmp_path / "first")


@every_method
def test_a_score_depends_on_its_own_event_alone(method):
    model, x = trained(method).model, TEST.x.astype(np.float32)
    x.flags.writeable = False
    scores, rows = model.predict(x.astype(np.float64)), np.arange(2999, 0, -7)
    np.testing.assert_allclose(predict(model, x, rows, threads=2), scores[rows], rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(model.predict(x[:1]), scores[:1], rtol=1e-9, atol=1e-12)
    assert predict(model, x[:0]).shape == (0,)


@every_learner
def test_values_unlike_any_in_training_get_a_finite_score(method):
    x = np.array([[np.nan, 0, 0], [np.nan] * 3, [1e12, -1e12, 0], [0, 0, 1e-300]])
    assert np.isfinite(trained(method).model.predict(x)).all()


@every_learner
def test_constant_repeated_tiny_and_huge_features(method):
    def awkward(data):
        x1, x2, x3 = data.x.T
        return training_set(np.column_stack([np.full_like(x1, 0.1), x1 * 1e-12, x2 * 1e12, x3, x3]), data.y)

    assert auc_on(awkward(TEST), fit(awkward(TRAINING), method)) > SOUND


@every_learner
def test_learns_from_weights_and_from_what_is_missing(method):
    """x1 tells the classes apart only through the weights, and x2 only by being missing: each gives 0.75."""

    def sample(n, seed):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(n, 3)), np.arange(n, dtype=np.int8) % 2
        x[rng.random(n) < np.where(y, 0.75, 0.25), 1] = np.nan
        x[:, 2] = np.nan
        return training_set(x, y, np.where((x[:, 0] > 0) == y, 1.5, 0.5))

    assert auc_on(sample(4000, 2), fit(sample(1000, 1), method)) > 0.78


@every_learner
def test_clustered_negative_weights_leave_the_density_unchanged(method):
    data = generated("gaussian", 1500, seed=3, negative_fraction=0.2)
    fitted = fit(data, method)
    assert fitted.info["negative_weights"] == (
        "signed" if CLASSIFIERS[method].signed_weights else "reweighted"
    )
    assert auc_on(TEST, fitted) > SOUND
    if fitted.probability:  # In the cluster the truth is 0.78, and absolute weights would give under 0.6.
        cluster = TEST.x[np.linalg.norm(TEST.x - [1, -0.5, 0.25], axis=1) < 0.8]
        assert fitted.model.predict(cluster).mean() > 0.63


# How well `estimator` does here is up to its class.
@pytest.mark.parametrize("method", [method for method in LEARNERS if method != "estimator"])
def test_twenty_events_against_a_hundred_thousand(method):
    assert auc_on(TEST, fit(generated("gaussian", 20, 100_000, seed=4), method)) > 0.68
