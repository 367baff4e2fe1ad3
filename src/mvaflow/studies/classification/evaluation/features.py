"""The features as they are, and as a model uses them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray, thinned
from mvaflow.errors import InputError, suggest
from mvaflow.metrics.classes import log_likelihood
from mvaflow.metrics.distributions import correlations, histogram, separation
from mvaflow.metrics.edges import class_edges, even_grid
from mvaflow.metrics.importance import permutation_importance
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.roc import measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.classification.curves import Boundary, ClassShape, FeatureDistribution, Features
from mvaflow.studies.shared.events.rows import WeightedRows

MOST_FEATURES = 120
"""Of more features than this, only those that separate best are drawn and shuffled."""
_GRID = 50

Predict = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class Assessment:
    """assessment.json: how a classifier's first model uses the features."""

    boundary: Boundary | None
    importance: dict[str, Measurement]


def by_separation(training: WeightedRows) -> tuple[IntArray, FloatArray]:
    """The leading features' columns, best first, and every feature's separation."""
    few = training.thinned(max(500_000 // len(training.events.features), 1000))
    columns = map(few.events.binnable, few.events.features, few.features().T)
    values = np.array([separation(column, few.y, few.sampling.weight) for column in columns])
    return np.argsort(-values, kind="stable")[:MOST_FEATURES], values


def describe_features(training: WeightedRows, everything: WeightedRows) -> Features:
    """Each class's distributions and correlations, from up to 100,000 of its events."""
    leading, separations = by_separation(training)
    columns = np.sort(leading)
    few = everything.thinned(100_000)
    x = few.events.x[few.rows[:, None], columns] if len(columns) < len(separations) else few.features()
    classes = {name: (among, Sampling(few.sampling.weight[among])) for name, among in few.classes.items()}
    distributions = []
    for column, values in zip(columns, np.ascontiguousarray(x.T), strict=True):
        feature = few.events.features[column]
        levels, values = few.events.categorical.get(feature), few.events.binnable(feature, values)
        edges = levels.edges if levels else class_edges(values, few.y)
        shapes = {name: _shape(values[among], sampling, edges) for name, (among, sampling) in classes.items()}
        distributions.append(
            FeatureDistribution(feature, separations[column], edges, shapes, levels.shown if levels else [])
        )
    x[:, [bool(each.levels) for each in distributions]] = 0  # Names have no correlation.
    matrices = {name: correlations(x[among], s.weight).round(4) for name, (among, s) in classes.items()}
    return Features(distributions, matrices)


def _shape(values: FloatArray, sampling: Sampling, edges: FloatArray) -> ClassShape:
    missing = sampling.weight[np.isnan(values)].sum() / sampling.weight.sum()
    return ClassShape(histogram(values, sampling, edges).share, missing)


def importances(
    predict: Predict, test: WeightedRows, columns: IntArray, seed: int, threads: int
) -> dict[str, Measurement]:
    """Permutation importance, on few enough test events that the slowest methods can afford it."""
    few = test.thinned(int(np.clip(50_000 // len(columns), 1000, 5000)))
    columns = np.sort(columns)
    figure = log_likelihood if test.events.classes else measure_auc
    falls = permutation_importance(
        predict, few.features(), few.y, few.sampling, list(columns), seed, threads, figure
    )
    return {test.events.features[column]: fall for column, fall in zip(columns, falls, strict=True)}


def boundary_columns(features: Sequence[str], named: Sequence[str] | None, leading: IntArray) -> list[int]:
    for name in named or []:
        if name not in features:
            raise InputError(f"boundary: {name!r} is no feature. {suggest(name, features)}")
    return [features.index(name) for name in named] if named else sorted(leading[:2])


def boundary(predict: Predict, training: WeightedRows, columns: Sequence[int]) -> Boundary | None:
    """The scores on a grid in two features, with the others at their medians, and events to show on it."""
    if len(columns) < 2:
        return None
    few = training.thinned(2000)
    x = few.features()
    centre = [np.median(known) if len(known := column[~np.isnan(column)]) else np.nan for column in x.T]
    for name, levels in few.events.categorical.items():
        centre[few.events.features.index(name)] = levels.codes[0] if levels.names else np.nan
    axes = [even_grid(x[:, column], few.y, _GRID) for column in columns]
    grid = np.tile(np.array(centre, dtype=np.float64), (_GRID**2, 1))
    grid[:, columns] = np.stack([axis.ravel() for axis in np.meshgrid(*axes)], axis=1)
    shown = np.clip(x[:, columns].astype(float), -1e300, 1e300)  # The span of an axis must be finite.
    scores = predict(grid).argmax(axis=1) if few.events.classes else np.clip(predict(grid), -1e300, 1e300)
    return Boundary(
        features=[few.events.features[column] for column in columns],
        axes=axes,
        scores=scores.reshape(_GRID, _GRID),
        events={name: thinned(shown[among], 250).T for name, among in few.classes.items()},
    )
