import subprocess
import sys

import pytest
from pydantic import TypeAdapter, ValidationError

from mvaflow.config.classifiers import CLASSIFIERS, Classifier, Estimator, Fisher, GradientBoosting
from mvaflow.config.learning import Range
from mvaflow.pipeline.step import Step
from mvaflow.studies.shared.training.plan import train_steps


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_options_survive_being_stored(method):
    options = TypeAdapter(Classifier).validate_python({"method": method})
    assert type(options) is CLASSIFIERS[method]
    assert type(options).model_validate(options.dump()) == options


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"low": 2, "high": 4}, [2, 3, 4]),
        ({"low": 0.0, "high": 1, "steps": 3}, [0, 0.5, 1]),
        ({"low": 0.001, "high": 1, "steps": 4, "log": True}, [0.001, 0.01, 0.1, 1]),
    ],
)
def test_ranges(given, values):
    assert Range(**given).values() == values


def test_a_range_between_whole_numbers_has_fractions_where_the_option_does():
    options = GradientBoosting(
        search={"l2_regularization": {"low": 0, "high": 1}, "max_depth": {"low": 2, "high": 3}}
    )
    assert sorted({choice["l2_regularization"] for choice in options.choices()}) == [0, 0.25, 0.5, 0.75, 1]
    assert sorted({choice["max_depth"] for choice in options.choices()}) == [2, 3]


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"max_dept": [2]}, "no option 'max_dept' to search. Did you mean 'max_depth'"),
        ({"cut": [0.1, 0.2]}, "no option 'cut'"),
        ({"max_depth": [3, 0]}, "cannot try max_depth: 0"),
        ({"max_depth": []}, "at least 1 item"),
        ({"max_depth": {"low": 5, "high": 2}}, "low must be less"),
        ({"subsample": {"low": 0, "high": 1, "log": True}}, "above zero"),
        (
            {name: {"low": 0.1, "high": 1, "steps": 40} for name in ("subsample", "max_features")},
            "1,600 combinations",
        ),
    ],
)
def test_a_bad_search_is_refused_before_training(search, message):
    with pytest.raises(ValidationError, match=message):
        GradientBoosting(search=search)


def test_search_reaches_an_estimators_parameters():
    options = Estimator(parameters={"a": 1}, search={"parameters.b": [2, 3]})
    assert [options.choose(choice).parameters for choice in options.choices()] == [
        {"a": 1, "b": 2},
        {"a": 1, "b": 3},
    ]


@pytest.mark.parametrize(
    ("path", "message"), [("SVC", "no import path"), ("no_such_package.A", "not installed")]
)
def test_a_bad_estimator_is_refused_before_training(path, message):
    with pytest.raises(ValidationError, match=message):
        Estimator(estimator=path)


def test_the_cut_does_not_reach_training_and_the_estimators_library_does():
    def step(options):
        return train_steps("name", options, Step("events", "", ""), 1, 0)[0]

    assert step(Fisher(cut=1.5)).options == step(Fisher()).options != step(Fisher(transform="pca")).options
    assert "sklearn.svm" in step(Estimator(estimator="sklearn.svm:SVC")).modules


def test_planning_imports_no_numerical_library():
    script = "import sys, mvaflow.config.classifiers as c, mvaflow.studies.shared.training.plan as t\n"
    script += "t.train_steps('a', c.Estimator(), None, 1, 0); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
