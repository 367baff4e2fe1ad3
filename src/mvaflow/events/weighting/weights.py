"""The weights of a part of the events. Each function sees the weights of the given rows and no others."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray, ratio_or_zero
from mvaflow.events.categories import balanced_in_categories
from mvaflow.events.columns import narrowest_float
from mvaflow.events.parameter import with_parameter
from mvaflow.events.sample import Events, Fold, Normalisation, TrainingSet


def sample_scales(normalisation: Normalisation, sample: IntArray, rows: IntArray | slice) -> FloatArray:
    """Each sample's total / (rest + Σ counted), with the sum estimated from `rows`."""
    n_samples, in_part = len(normalisation.total), sample[rows]
    counted = np.bincount(in_part, normalisation.counted[rows], n_samples)
    denominator = normalisation.rest + counted * _inverse_fractions(sample, in_part, n_samples)
    return ratio_or_zero(normalisation.total, denominator)


def whole_scales(events: Events) -> FloatArray:
    """By sample, the factor from `Events.raw_weight` to `Events.weight`."""
    if events.normalisation is None:
        return np.ones(len(events.sample_names))
    return sample_scales(events.normalisation, events.sample, slice(None))


def _inverse_fractions(stratum: IntArray, in_part: IntArray, n_strata: int) -> FloatArray:
    return _counts(stratum, n_strata) / np.maximum(_counts(in_part, n_strata), 1)


def _counts(stratum: IntArray, n_strata: int) -> IntArray:
    if n_strata > 30:  # Comparing the bytes once for each stratum is then slower.
        return np.bincount(stratum, minlength=n_strata)
    return np.array([np.count_nonzero(stratum == number) for number in range(n_strata)])


def _scale_up(events: Events, rows: IntArray) -> FloatArray:
    """For each of `rows`, (all events)/(events in `rows`) in its stratum."""
    stratum = events.sample if events.weights_are_yields else _classes(events)
    in_part = stratum[rows]
    return _inverse_fractions(stratum, in_part, int(stratum.max()) + 1).take(in_part)


def _classes(events: Events) -> IntArray:
    return events.y.astype(np.int8, copy=False) if events.labels else np.zeros(len(events.y), np.int8)


def physical_weights(events: Events, rows: IntArray) -> FloatArray:
    """The signed weights of `rows`, scaled up to stand for all events: the weights to evaluate with.

    The factor is (all events)/(events in `rows`), for each sample where the weights are yields, and
    otherwise for each class. So a sample with a `yield` sums to it in every part.
    """
    if (normalisation := events.normalisation) is None:
        return events.weight[rows] * _scale_up(events, rows)
    scales = sample_scales(normalisation, events.sample, rows)
    return normalisation.raw[rows] * scales.take(events.sample[rows]) * _scale_up(events, rows)


def part_shares(events: Events, rows: IntArray) -> FloatArray:
    """By sample, the share of all events that `rows` are taken to be. A sample without rows gets the mean."""
    shares = np.full(len(events.sample_names), len(rows) / len(events.y))
    shares[events.sample[rows]] = 1 / _scale_up(events, rows)
    return shares


def part_factors(events: Events, rows: IntArray) -> FloatArray:
    """By sample, `physical_weights` over `events.weight`: the factor that varied events get in this part."""
    factors = 1 / part_shares(events, rows)
    if events.normalisation is None:
        return factors
    return factors * sample_scales(events.normalisation, events.sample, rows) / whole_scales(events)


def balanced_weights(events: Events, rows: IntArray, physical: FloatArray | None = None) -> FloatArray:
    """The weights to train with, and to count errors with.

    A class's weights are divided by their mean in `rows` and by the class's number of events before the
    split, and all are then scaled to a mean of 1. With separate test files nothing was split, and the number
    is that in `rows`. Without classes, the weights are scaled to a mean of 1. `physical` spares computing
    the rows' `physical_weights` again.
    """
    weight = physical_weights(events, rows) if physical is None else physical.copy()
    classes = _classes(events)
    in_part = classes[rows]
    for label in events.labels.values() or [0]:
        if n_in_part := len(members := np.flatnonzero(in_part == label)):
            n_before = n_in_part if events.has_test_files else np.count_nonzero(classes == label)
            weight[members] = (own := weight[members]) / (own.mean() * n_before)
    weight /= weight.mean()
    # Keeping 32 bits sheds the rounding errors above: equal weights are exactly 1, and a common factor
    # on all weights cannot tip a tie between two splits of a tree.
    mantissa, exponent = np.frexp(weight)
    return np.ldexp(np.rint(mantissa * 2.0**32), exponent - 32)


def training_set(events: Events, fold: Fold) -> TrainingSet:
    rows = fold.train
    x = events.x.take(rows, axis=0)
    data = TrainingSet(
        features=events.features,
        x=x.astype(narrowest_float([x]), copy=False),  # Not even the type may depend on a test event.
        y=events.y[rows],
        weight=balanced_weights(events, rows),
        group=None if events.group is None else events.group[rows],
        generator=events.generator,
        classes=events.classes,
        categories=events.categories,
        categorical=events.categorical,
    )
    data = balanced_in_categories(data) if data.categories else data
    return with_parameter(data, events.sample[rows], events.parameter) if events.parameter else data
