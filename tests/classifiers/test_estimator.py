from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from mvaflow.errors import InputError
from mvaflow.models.storage import StoredModel, load_model, save_model
from tests.learning.samples import auc_on, fit, generated

ARC, UNEQUAL = generated("arc", 200), generated("arc", 100, 400)
LDA = "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"


def test_parameters_and_weights_reach_the_estimator():
    data = replace(ARC, weight=np.resize([0.5, 1.5], 400))
    ours = fit(data, "estimator", estimator="sklearn.linear_model.LogisticRegression", parameters={"C": 0.01})
    theirs = LogisticRegression(C=0.01).fit(data.x, data.y, data.weight)
    np.testing.assert_array_equal(ours.model.predict(data.x), theirs.predict_proba(data.x)[:, 1])


def test_without_probabilities_the_score_is_the_decision_function():
    ours = fit(ARC, "estimator", estimator="sklearn.svm.LinearSVC")
    assert (ours.cut, ours.probability) == (0, False)
    np.testing.assert_allclose(
        ours.model.predict(ARC.x), LinearSVC().fit(ARC.x, ARC.y).decision_function(ARC.x)
    )


def test_a_class_that_takes_no_weights_refuses_weighted_events():
    with pytest.raises(InputError, match="takes no sample_weight"):
        fit(replace(ARC, weight=np.resize([0.5, 1.5], 400)), "estimator", estimator=LDA)


def test_but_it_takes_classes_of_unequal_size_and_gets_the_balanced_prior():
    odds = np.exp(LinearDiscriminantAnalysis().fit(UNEQUAL.x, UNEQUAL.y).decision_function(ARC.x)) * 4
    np.testing.assert_allclose(
        fit(UNEQUAL, "estimator", estimator=LDA).model.predict(ARC.x), odds / (1 + odds)
    )


def test_missing_values_are_imputed_for_a_class_that_refuses_them():
    data = replace(ARC, x=np.where(np.arange(3) == 2, np.where(ARC.y[:, None], np.nan, ARC.x), ARC.x))
    assert auc_on(data, fit(data, "estimator", estimator="sklearn.linear_model.LogisticRegression")) == 1


@pytest.mark.parametrize(
    ("path", "quiet"), [("xgboost.XGBClassifier", {}), ("lightgbm.LGBMClassifier", {"verbose": -1})]
)
def test_other_libraries_work_and_load_only_with_trust(path, quiet, tmp_path):
    pytest.importorskip(path.partition(".")[0])
    fitted = fit(UNEQUAL, "estimator", estimator=path, parameters={"n_estimators": 10, **quiet})
    assert auc_on(ARC, fitted) > 0.9
    save_model(tmp_path, StoredModel(fitted.model, ARC.features))
    with pytest.raises(InputError, match="trust"):
        load_model(tmp_path)
    np.testing.assert_array_equal(
        load_model(tmp_path, trust=True).model.predict(ARC.x), fitted.model.predict(ARC.x)
    )


def test_its_warnings_become_notes():
    fitted = fit(
        ARC, "estimator", estimator="sklearn.neural_network.MLPClassifier", parameters={"max_iter": 1}
    )
    assert "Maximum iterations (1)" in fitted.info["notes"][0]


@pytest.mark.parametrize(
    ("path", "parameters", "message"),
    [
        ("sklearn.svm.SCV", {}, "no class SCV with a fit"),
        ("sklearn.nothing.SVC", {}, "cannot import sklearn.nothing"),
        ("sklearn.svm.SVR", {}, "is a regressor"),
        ("sklearn.preprocessing.StandardScaler", {}, "gives no score"),
        ("sklearn.svm.SVC", {"c": 1}, "unexpected keyword argument 'c'"),
        ("sklearn.svm.SVC", {"C": -1}, "failed in training.*'C' parameter"),
    ],
)
def test_mistakes_are_named(path, parameters, message):
    with pytest.raises(InputError, match=message):
        fit(ARC, "estimator", estimator=path, parameters=parameters)
