import numpy as np
import pytest
from scipy.stats import norm
from sklearn.neural_network import MLPClassifier, MLPRegressor

from mvaflow.config.learning import NetworkOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import Fold
from mvaflow.learning.backpropagation import ACTIVATIONS, LOSSES
from mvaflow.learning.losses import Loss
from mvaflow.learning.network import _Descent, _draws, fit_network
from mvaflow.models.composite import Pipeline
from tests.learning.samples import auc_on, best_auc, fit, generated, training_set

ARC = generated("arc", 165)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize("weighted", [False, True])
def test_without_early_stopping_it_is_scikit_learn(activation, weighted):
    weight = np.resize([0.5, 1.0, 1.5], len(ARC.y)) if weighted else None
    options = {"hidden_layer_sizes": [5, 3], "activation": activation, "random_state": 4, "alpha": 0.1}
    options |= {"early_stopping": False, "learning_rate_init": 0.03, "tol": 0.005, "n_iter_no_change": 3}
    theirs = MLPClassifier(**options).fit(ARC.x, ARC.y, sample_weight=weight)
    ours = fit(training_set(ARC.x, ARC.y, weight), "mlp", transform="none", **options)
    assert ours.info["iterations"] == theirs.n_iter_
    np.testing.assert_allclose(ours.model.predict(ARC.x), theirs.predict_proba(ARC.x)[:, 1], atol=1e-10)


def test_so_is_a_regression():
    options = {"hidden_layer_sizes": [4], "random_state": 0, "early_stopping": False, "tol": 0.01}
    x, y = ARC.x[:, :2], ARC.x[:, 2]
    ours = fit_network(training_set(x, y), NetworkOptions(**options), Loss("squared"), 0)
    np.testing.assert_allclose(
        ours.network.predict(x), MLPRegressor(**options).fit(x, y).predict(x), atol=1e-10
    )


@pytest.mark.parametrize("embedding", [0, 2])
@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize(
    ("activation", "name"), [*zip(ACTIVATIONS * 2, LOSSES, strict=False), ("silu", "logistic")]
)
def test_the_compiled_gradient_is_that_of_the_stored_network(activation, name, single, embedding):
    loss, weight = Loss(name, 0.3), np.linspace(0, 2, len(ARC.y))
    layers = {"hidden_layer_sizes": [3, 2], "activation": activation, "embedding": embedding}
    options = NetworkOptions(**layers, alpha=0, batch_size=999, early_stopping=single)
    descent = _Descent(ARC, options, loss, np.random.RandomState(1))
    start = descent.parameters.astype(np.float64)

    def slow(parameters):
        model = Pipeline(descent.embedding(parameters), descent.network(parameters))
        return loss.mean(model.predict(ARC.x), ARC.y, weight)

    assert descent.run(np.arange(len(ARC.y)), weight, 0.001) == pytest.approx(slow(start), rel=1e-5)
    slopes = [(slow(start + step) - slow(start - step)) / 2e-7 for step in 1e-7 * np.eye(len(start))]
    np.testing.assert_allclose(descent.state[1], slopes, atol=2e-5 if single else 1e-7)


@pytest.mark.parametrize(
    ("loss", "offset"),
    [
        (Loss("squared"), 0),
        (Loss("absolute"), 0),
        (Loss("huber", 0.3), 0),
        (Loss("relative_in_log"), -1.5 * 0.4**2),
    ]
    + [(Loss("quantile", q), 0.4 * norm.ppf(q)) for q in (0.16, 0.9)],
)
def test_each_loss_finds_its_own_minimum(loss, offset):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (6000, 1))
    data = training_set(x, np.sin(x[:, 0]) + rng.normal(0, 0.4, len(x)))
    network = fit_network(data, NetworkOptions(hidden_layer_sizes=[32]), loss, 0).network
    residual = network.predict(x) - np.sin(x[:, 0])
    assert residual.mean() == pytest.approx(offset, abs=0.03)
    assert residual.std() < 0.1  # sin(x) has 0.77.


def test_held_out_events_are_not_trained_on():
    fold = Fold(np.arange(0, 330, 2), np.arange(1, 330, 2))
    options = NetworkOptions(hidden_layer_sizes=[4], max_iter=10)  # One check, so there is nothing to choose.
    other = training_set(ARC.x.copy(), ARC.y)
    other.x[fold.test] += 1
    first, second = (fit_network(data, options, Loss("logistic"), 0, fold) for data in (ARC, other))
    np.testing.assert_array_equal(first.network.weights[0], second.network.weights[0])
    assert first.losses != second.losses


def test_events_are_drawn_as_often_as_their_weights_say():
    weight = np.array([9, 0, 0.1, 1, 2.9])
    draws = _draws(np.arange(1, 5), weight, 20_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(next(draws)) / 5000, [0, 0, 0.1, 1, 2.9], atol=0.02)


def test_the_default_comes_close_to_the_limit():
    test = generated("arc", 5000, seed=1)
    assert auc_on(test, fit(generated("arc", 3000), "mlp")) > best_auc(test) - 0.003


def test_the_default_gets_past_a_flat_start_and_useless_features():
    x = np.random.default_rng(0).uniform(0, 4, (6000, 4))
    board = training_set(x, (x[:, :2].astype(int).sum(axis=1) % 2).astype(np.int8))
    assert auc_on(board.take(np.arange(4000, 6000)), fit(board.take(np.arange(4000)), "mlp")) > 0.95


def test_curves_follow_edges_that_a_small_network_cannot():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(0, 8, 4000), rng.integers(2, size=4000), np.ones(4000)])
    stripes = training_set(x, (x[:, 0].astype(int) % 2).astype(np.int8))
    training, test = stripes.take(np.arange(2000)), stripes.take(np.arange(2000, 4000))
    plain, embedding = (fit(training, "mlp", hidden_layer_sizes=[], embedding=n) for n in (0, 1))
    assert auc_on(test, plain) < 0.7
    assert auc_on(test, embedding) > 0.95


def test_running_out_of_passes_is_reported():
    assert "max_iter = 2" in fit(ARC, "mlp", max_iter=2, early_stopping=False).info["notes"][0]


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        fit(training_set(ARC.x * 1e37, ARC.y), "mlp", transform="none", max_iter=50)


def test_a_network_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("mvaflow.memory.memory_limit", lambda: 1000 * 2**20)
    with pytest.raises(InputError, match="Shrink hidden_layer_sizes"):
        fit(ARC, "mlp", hidden_layer_sizes=[10_000] * 3)
