import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC, SVR

from mvaflow.learning.proximity import machines, newton_steps, nystroem
from mvaflow.learning.proximity.exact import ExactSolver, Problem
from mvaflow.learning.proximity.nystroem import NystroemSolver
from tests.learning.samples import auc_on, best_auc, fit, generated, training_set

DATA = generated("arc", 400)
Z, SIGN = DATA.x.astype(np.float32), 2.0 * DATA.y - 1
WEIGHT = np.random.default_rng(0).uniform(0.2, 2, len(Z))
TARGET = np.sin(DATA.x[:, 0]) + DATA.x[:, 2] + np.random.default_rng(1).normal(0, 0.2, len(Z))


def classification(cost):
    return Problem(SIGN, cost * WEIGHT * (DATA.y - 1), cost * WEIGHT * DATA.y, 0.0)


def regression(cost):
    return Problem(TARGET, -cost * WEIGHT, cost * WEIGHT, 0.1)


def values(solution):
    return np.exp(-0.5 * cdist(Z, solution.centres, "sqeuclidean")) @ solution.coefficients + solution.offset


@pytest.mark.parametrize("cost", [0.05, 1, 30])
def test_the_exact_machine_equals_libsvm(cost):
    solver, options = ExactSolver(Z, 0.5), {"C": cost, "gamma": 0.5, "tol": 1e-6}
    found = solver.solve(classification(cost))
    np.testing.assert_allclose(
        values(found), SVC(**options).fit(Z, SIGN, WEIGHT).decision_function(Z), atol=0.01
    )
    np.testing.assert_allclose(found.fitted, values(found), atol=1e-3)
    expected = SVR(epsilon=0.1, **options).fit(Z, TARGET, WEIGHT).predict(Z)
    np.testing.assert_allclose(values(solver.solve(regression(cost))), expected, atol=0.01)


@pytest.mark.parametrize("problem", [classification, regression])
def test_landmarks_follow_the_exact_machine_whatever_the_threads(problem):
    exact = ExactSolver(Z, 0.5).solve(problem(1))
    one, three = (NystroemSolver(Z, WEIGHT, 0.5, 0, n).solve(problem(1), threads=n) for n in (1, 3))
    assert len(one.centres) < len(Z) / 2
    assert np.std(values(one) - exact.fitted) < 0.05 * np.std(exact.fitted)
    np.testing.assert_allclose(one.fitted, values(one), atol=1e-3)
    np.testing.assert_array_equal(one.coefficients, three.coefficients)


@pytest.mark.parametrize("width", [40, 300])
def test_newtons_step_solves_its_equations_whatever_the_threads(width, monkeypatch):
    monkeypatch.setattr(newton_steps, "_VALUES", 100 * width)
    monkeypatch.setattr(newton_steps, "_TOLERANCE", 1e-5)
    monkeypatch.setattr(newton_steps, "_MOST_ITERATIONS", width)
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(900, width)) + rng.normal(size=(900, 1))).astype(np.float32)
    pull, curvature = rng.uniform(size=(2, 900)) * (rng.uniform(size=(2, 900)) < 0.6)
    w = rng.normal(size=width)
    for given in (curvature, np.zeros(900)):
        expected = np.linalg.solve(np.eye(width) + features.T * given @ features, pull @ features - w)
        one, three = (newton_steps.newton_step(features, pull, given, w, threads) for threads in (1, 3))
        np.testing.assert_allclose(one, expected, atol=1e-3 * abs(expected).max())
        np.testing.assert_array_equal(one, three)


def test_a_large_sample_reaches_the_limit_and_is_calibrated():
    fitted, test = (
        fit(generated("arc", machines.EXACT_EVENTS), "svm", threads=2),
        generated("arc", 10_000, seed=1),
    )
    assert not fitted.info["exact"]
    assert auc_on(test, fitted) > best_auc(test) - 0.002
    p = fitted.model.predict(test.x)
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        inside = (p > low) & (p <= low + 0.2)
        assert test.y[inside].mean() == pytest.approx(p[inside].mean(), abs=0.05)


def test_given_options_rank_events_as_scikit_learn_does():
    fitted = fit(DATA, "svm", C=2, gamma=0.4, relevance=0)
    machine = fitted.model.model.model.members[0]
    z = machine.metric.apply(DATA.x)
    expected = SVC(C=2, gamma=0.4).fit(z, DATA.y).decision_function(z)
    np.testing.assert_allclose(machine.predict(DATA.x), expected, atol=0.01)
    assert (fitted.info["C"], fitted.info["gamma"], fitted.info["exact"]) == (2, 0.4, True)


def test_the_whole_sample_overrules_a_choice_that_misses_an_interaction(monkeypatch):
    def sample(n, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(n, 6))
        log_odds = 3 * np.sin(1.5 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2 - 1 + x.sum(axis=1) / 4
        return training_set(x, (rng.logistic(size=n) < log_odds).astype(np.int8))

    monkeypatch.setattr(machines, "_SEARCH_EVENTS", 100)
    data, test = sample(2000, 0), sample(2000, 1)
    default = roc_auc_score(test.y, SVC().fit(data.x, data.y).decision_function(test.x))
    assert auc_on(test, fit(data, "svm")) > default - 0.005


def test_events_are_thinned_where_the_landmarks_leave_no_room(monkeypatch):
    full = NystroemSolver(Z, WEIGHT, 0.5, 0, 1).solve(classification(0.1))
    monkeypatch.setattr(nystroem, "_MOST_VALUES", 500 * len(full.centres))
    thinned = NystroemSolver(Z, WEIGHT, 0.5, 0, 1).solve(classification(0.1))
    np.testing.assert_allclose(thinned.fitted, values(thinned), atol=1e-3)
    assert 0 < np.std(thinned.fitted - full.fitted) < 0.1 * np.std(full.fitted)
