"""Trains a class that follows scikit-learn's interface, as a classifier or as a regressor."""

import warnings
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from mvaflow.config.learning import EstimatorOptions
from mvaflow.errors import InputError, describe, suggest
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.preparation import Prepared, impute
from mvaflow.models.composite import Pipeline
from mvaflow.models.estimator import Estimator, skops_io
from mvaflow.models.transforms import Impute
from mvaflow.wording import ticked


def fit_estimator(data: TrainingSet, options: EstimatorOptions, seed: int, has_classes: bool) -> Fitted:
    """Missing values reach the estimator if its tags allow them, and are imputed otherwise."""
    skops_io()
    name, estimator = options.estimator, build_estimator(options, seed)
    tags = get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
    wanted = "classifier" if has_classes else "regressor"
    if tags and tags.estimator_type not in (wanted, None):
        raise InputError(f"{name} is a {tags.estimator_type}, and a {wanted} is needed")
    responses = ("predict_proba", "decision_function") if has_classes else ("predict",)
    if not (response := next((method for method in responses if hasattr(estimator, method)), None)):
        raise InputError(f"{name} has no {' or '.join(responses)}, so it gives no score")
    prepared = Prepared(data)
    if not (tags and tags.input_tags.allow_nan):
        prepared = impute(prepared)
    elif (
        empty := np.isnan(data.x).all(axis=0)
    ).any():  # Some that take NaN fail on a column of nothing else.
        prepared = prepared.then(Impute(np.where(empty, 0.0, np.nan), np.empty(0, np.int64)), data.features)

    weighted, notes, odds = np.ptp(data.weight) > 0, [], 1.0
    if weighted and not has_fit_parameter(estimator, "sample_weight"):
        weighted, odds = False, _class_weight_ratio(data, name, has_classes)
        if response == "decision_function":
            notes.append(
                f"{ticked(name)} takes no weights, so the classes were not balanced for its training."
            )
    arguments = {"sample_weight": data.weight} if weighted else {}
    labels = data.y.astype(np.int64 if has_classes else np.float64)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            estimator.fit(np.array(prepared.data.x, np.float64), labels, **arguments)
        model = Estimator.of(estimator, response, odds)
    except Exception as error:
        raise InputError(f"{name} failed in training or saving: {describe(error)}") from error
    said = (str(warning.message).strip().partition("\n")[0] for warning in caught)
    notes += [f"{ticked(name)} warned: {message}" for message in dict.fromkeys(said)]
    probability = response == "predict_proba"
    return Fitted(
        Pipeline(prepared.transforms, model),
        cut=(0.5 if probability else 0.0) if has_classes else None,
        probability=probability,
        info={"notes": notes},
    )


def build_estimator(options: EstimatorOptions, seed: int) -> Any:
    module_name, _, class_name = options.estimator.rpartition(".")
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise InputError(f"estimator: cannot import {module_name}: {error}") from None
    cls = getattr(module, class_name, None)
    if not (isinstance(cls, type) and hasattr(cls, "fit")):
        known = [name for name in dir(module) if name[0].isupper() and name != class_name]
        raise InputError(
            f"estimator: {module_name} has no class {class_name} with a fit. {suggest(class_name, known)}"
        )
    try:
        estimator = cls(**options.parameters)
    except TypeError as error:
        raise InputError(f"parameters: {error}") from None
    own = estimator.get_params() if hasattr(estimator, "get_params") else {}
    # Left to itself it would draw another seed in each run, and take every core of the machine.
    for key, value in (("random_state", seed % 2**31), ("n_jobs", 1)):
        if key in own and own[key] is None and (key != "n_jobs" or not cls.__module__.startswith("sklearn.")):
            estimator.set_params(**{key: value})
    return estimator


def _class_weight_ratio(data: TrainingSet, name: str, has_classes: bool) -> float:
    """Weights that only balance the classes need not reach the estimator. Any others must."""
    classes = [data.weight[rows] for rows in data.class_rows(has_classes)]
    if not has_classes or any(np.ptp(weight) > 0 for weight in classes):
        raise InputError(
            f"the events are weighted, and the fit of {name} takes no sample_weight. Ignoring the weights "
            "would learn the wrong densities, so choose another estimator or method."
        )
    background, signal = classes
    return float(signal[0] / background[0])
