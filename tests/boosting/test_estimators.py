import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.utils.estimator_checks import check_estimator

from mvaflow.boosting import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor
from tests.boosting.twins import events

KINDS = [AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor]


@pytest.mark.parametrize(
    "estimator", [*(kind() for kind in KINDS), AdaBoostClassifier(max_depth=3)], ids=repr
)
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("kind", KINDS)
def test_every_tree_is_trained_and_staged(kind):
    x, y, _, _ = events(12_000)
    model = kind(n_estimators=300, n_jobs=1).fit(x, y)
    stages = list(model.staged_predict(x[:50]))
    assert len(stages) == 300
    np.testing.assert_array_equal(stages[-1], model.predict(x[:50]))
    np.testing.assert_array_equal(stages[9], kind(n_estimators=10, n_jobs=-1).fit(x, y).predict(x[:50]))


def test_adaboost_can_stand_in_for_scikit_learn():
    x, y, _, w = events(300)
    labels = np.array(["noise", "signal"])[y.astype(int)]
    ours, theirs = AdaBoostClassifier().fit(x, labels, w), ensemble.AdaBoostClassifier().fit(x, labels, w)
    np.testing.assert_array_equal(ours.predict(x), theirs.predict(x))
    np.testing.assert_allclose(list(ours.staged_predict_proba(x)), list(theirs.staged_predict_proba(x)))
    np.testing.assert_allclose(list(ours.staged_score(x, labels, w)), list(theirs.staged_score(x, labels, w)))


@pytest.mark.parametrize("kind", KINDS[1:])
def test_each_way_to_ask_for_early_stopping(kind):
    (x, y, _, _), (x_new, y_new, _, _) = events(1000), events(500, seed=1)
    for model in (
        kind(999, early_stopping=True).fit(x, y),
        kind(999, n_iter_no_change=5).fit(x, y),
        kind(999).fit(x, y, X_val=x_new, y_val=y_new),
    ):
        assert len(model.validation_loss_) == model.n_estimators_ + (model.n_iter_no_change or 20) < 999


@pytest.mark.parametrize(("form", "fraction"), [(1, 0.1), ("sqrt", 0.3), ("log2", 0.3), (None, 1.0)])
def test_max_features_takes_the_forms_of_scikit_learn(form, fraction):
    x, y, _, _ = events(300, 10)
    first, second = (GradientBoostingRegressor(9, max_features=f).fit(x, y) for f in (form, fraction))
    np.testing.assert_array_equal(first.predict(x), second.predict(x))


def test_the_core_does_not_import_scikit_learn():
    modules = "sys, mvaflow.boosting.gradient, mvaflow.boosting.scan, mvaflow.boosting.tree"
    subprocess.run(
        [sys.executable, "-c", f"import {modules}; assert 'sklearn' not in sys.modules"], check=True
    )
