"""Checks what a training is given, before compiled code reads it unchecked."""

from numbers import Integral, Real

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError

MAX_TREES = 10_000_000
MAX_CLASSES = 127

Sample = tuple[FloatArray, FloatArray, FloatArray | None]
"""x, y and the weights, if any."""


def as_features(x: FloatArray) -> FloatArray:
    """Events × features as float32 or float64, without a copy if it is that already."""
    x = np.asarray(x)
    if x.ndim != 2 or not x.shape[1]:
        raise InputError(f"The features must be a table of events × features, not of shape {x.shape}.")
    return x if x.dtype == np.float32 else x.astype(np.float64, copy=False)


def checked(sample: Sample, classes: bool, n_classes: int = 2) -> tuple[FloatArray, FloatArray, FloatArray]:
    x, y = as_features(sample[0]), np.asarray(sample[1], np.float64)
    weight = np.ones(len(x)) if sample[2] is None else np.asarray(sample[2], np.float64)
    if not y.shape == weight.shape == (len(x),):
        raise InputError(f"{len(x)} events have targets of shape {y.shape} and weights of {weight.shape}.")
    if not (np.isfinite(y).all() and np.isfinite(weight).all()):
        raise InputError("Targets and weights must be finite.")
    if classes and not np.array_equal(y, np.clip(np.rint(y), 0, n_classes - 1)):
        wanted = "1 for signal and 0 for background" if n_classes == 2 else f"from 0 to {n_classes - 1}"
        raise InputError(f"The labels must be {wanted}.")
    if not weight.any():
        raise InputError("There are no events, or all sample weights are zero.")
    return x, y, weight


def unit_weights(weight: FloatArray) -> FloatArray:
    """Weights whose magnitudes average 1 where they are not 0, so that their overall scale cannot matter."""
    weight = weight / np.abs(weight).max()
    return weight * (np.count_nonzero(weight) / np.abs(weight).sum())


def require_count(name: str, value: int, low: int, high: float = np.inf) -> None:
    if not (isinstance(value, Integral) and low <= value <= high):
        limits = f"from {low} to {high:,}" if np.isfinite(high) else f"of at least {low}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")


def require_fraction(name: str, value: float) -> None:
    if not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise InputError(f"{name} must be above 0 and at most 1, not {value!r}.")


def require_boosting_options(
    n_estimators: int, max_depth: int, learning_rate: float, min_samples_leaf: int
) -> None:
    require_count("n_estimators", n_estimators, 1, MAX_TREES)
    require_count("max_depth", max_depth, 1)
    require_count("min_samples_leaf", min_samples_leaf, 1)
    if not (isinstance(learning_rate, Real) and 0 < float(learning_rate) < np.inf):
        raise InputError(f"learning_rate must be above 0, not {learning_rate!r}.")
