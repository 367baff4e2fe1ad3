"""The training set of a study with a `parameter`."""

from dataclasses import replace
from itertools import product

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.parameter import Parameter
from mvaflow.errors import InputError
from mvaflow.events.columns import narrowest_float
from mvaflow.events.sample import TrainingSet


def with_parameter(data: TrainingSet, sample: IntArray, parameter: Parameter) -> TrainingSet:
    """Adds the parameter as the last feature, such that alone it separates nothing.

    Each background event is given one of the points. Each class then has the same weight at every point,
    within each category if there are any.
    """
    values = np.array(list(parameter.points.values()))
    point = np.searchsorted(values, [value or 0.0 for value in parameter.of_sample])[sample]
    weight = data.weight.copy()
    for label, in_category in product((0, 1), data.category_rows()):
        name, rows = ("background", "signal")[label], in_category[data.y[in_category] == label]
        if name == "background":
            point[rows] = _dealt(sample[rows], weight[rows], len(values))
        totals = np.bincount(point[rows], weight[rows], len(values))
        if not (totals > 0).all():
            where = f"{parameter.name} = {list(parameter.points)[totals.argmin()]}"
            raise InputError(
                f"parameter: the training sample{' of a category' * bool(data.categories)} has too few "
                f"{name} events for {where}: their weights do not sum to more than zero."
            )
        weight[rows] *= (totals.mean() / totals)[point[rows]]
    x = np.empty((len(point), len(data.features) + 1), narrowest_float([data.x, values]))
    x[:, :-1], x[:, -1] = data.x, values[point]
    return replace(data, features=(*data.features, parameter.name), x=x, weight=weight)


def _dealt(sample: IntArray, weight: FloatArray, n_points: int) -> IntArray:
    """Deals the events out like cards, in order of weight, so that each point gets its share of each sample.

    Each round is shuffled, so an event is as likely to get one point as any other.
    """
    rng = np.random.default_rng(0)
    order = np.lexsort((rng.random(len(weight)), weight, sample))
    rounds = np.tile(np.arange(n_points), (len(weight) // n_points + 1, 1))
    point = np.empty(len(weight), np.intp)
    point[order] = rng.permuted(rounds, axis=1).ravel()[: len(weight)]
    return point
