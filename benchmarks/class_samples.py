"""Events of many classes, split in half at random, and the figures that compare classifiers on them.

The real files need MVAFLOW_REFERENCE_DATA to name the folder that holds data/.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvaflow.config.classifiers import classifier_options
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.classification import train_classifier
from mvaflow.models.base import predict
from mvaflow.models.composite import softmax

OPAL_FEATURES = ["Ncharged", "Pcharged", "E_ecal", "E_hcal", "cos_thru", "cos_thet"]


@dataclass(frozen=True)
class Halves:
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def halves(classes):
    x = np.vstack(classes).astype(np.float32)
    y = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    training, test = np.split(np.random.RandomState(0).permutation(len(y)), [len(y) // 2])
    return Halves(x[training], y[training], x[test], y[test])


def balanced(y):
    weight = 1 / np.bincount(y)[y]
    return weight / weight.mean()


def log_loss(data, probabilities):
    own = probabilities[np.arange(len(data.y_test)), data.y_test]
    return np.average(-np.log(np.maximum(own, 1e-15)), weights=balanced(data.y_test))


def error_rate(data, probabilities):
    return np.average(probabilities.argmax(axis=1) != data.y_test, weights=balanced(data.y_test))


def train(data, method, threads=1, **options):
    """A function from features to probabilities."""
    features, classes = (tuple(map(str, range(n))) for n in (data.x.shape[1], data.y.max() + 1))
    events = TrainingSet(features, data.x, data.y, balanced(data.y), classes=classes)
    model = train_classifier(events, classifier_options({"method": method, **options}), 0, threads).model
    return lambda x: predict(model, x, None, threads)


def _folder(name):
    if "MVAFLOW_REFERENCE_DATA" not in os.environ:
        raise ImportError(f"{name}, in MVAFLOW_REFERENCE_DATA")
    return Path(os.environ["MVAFLOW_REFERENCE_DATA"], "data", name)


def alice():
    import pandas as pd

    return halves(
        [pd.read_parquet(file).to_numpy() for file in sorted(_folder("alice_pid").glob("*.parquet"))]
    )


def opal():
    import uproot

    classes = []
    for name in ("ee", "mm", "tt", "qq"):
        columns = uproot.open(_folder("opal") / f"{name}.root")["myTTree"].arrays(OPAL_FEATURES, library="np")
        x = np.column_stack([columns[feature] for feature in OPAL_FEATURES])
        classes.append(np.where(x == 999, np.nan, x))
    return halves(classes)


_RNG = np.random.default_rng(7)
_CENTRES, _WIDTHS = _RNG.normal(0, 1.5, (6, 2, 4)), _RNG.uniform(0.6, 1.4, (6, 2, 4))
"""Classes × clusters × features."""


def clusters(n):
    """Six classes of two Gaussians each in four features, beside four useless ones. About n events train."""
    rng, classes = np.random.default_rng(1), []
    for centres, widths in zip(_CENTRES, _WIDTHS, strict=True):
        which, x = rng.integers(2, size=n // 3), rng.normal(size=(n // 3, 8))
        x[:, :4] = centres[which] + widths[which] * x[:, :4]
        classes.append(x)
    return halves(classes)


def true_probabilities(x):
    """Of `clusters`."""
    pulls = (x[:, None, None, :4] - _CENTRES) / _WIDTHS
    return softmax(np.logaddexp.reduce(-(pulls**2 / 2 + np.log(_WIDTHS)).sum(axis=3), axis=2))
