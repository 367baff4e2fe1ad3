"""The checks and the training weights of a study with `categories`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.categories import CATEGORY, misplaced
from mvaflow.errors import InputError
from mvaflow.events.sample import Events, TrainingSet, VariedEvents


def require_one_category(events: Events) -> None:
    if events.categories:
        _refuse_misplaced(events, events.column(CATEGORY), events.sample, "categories")


def require_one_category_under(events: Events, variations: Mapping[str, VariedEvents]) -> None:
    for name, varied in variations.items() if events.categories else ():
        if CATEGORY in varied.columns:
            _refuse_misplaced(events, varied.columns[CATEGORY], events.sample, f"variations.{name}")
        if new := varied.incoming:
            codes = new.x[:, events.features.index(CATEGORY)]
            _refuse_misplaced(events, codes, new.sample, f"variations.{name}")


def _refuse_misplaced(events: Events, codes: FloatArray, sample: IntArray, key: str) -> None:
    for row in np.flatnonzero(~np.isin(codes, range(len(events.categories))))[:1]:
        n_alike = np.count_nonzero((codes == codes[row]) & (sample == sample[row]))
        remedy = "Add a category for them, or remove them with the study's selection"
        if codes[row] < -1:
            remedy = "Make the conditions exclude each other"
        raise InputError(
            f"{key}: {n_alike:,} of the selected events of {events.sample_names[sample[row]]} are "
            f"{misplaced(codes[row], events.categories)}. {remedy}."
        )


def balanced_in_categories(data: TrainingSet) -> TrainingSet:
    """Within each category, the classes have the same weight, as they would in a study of its own."""
    weight, labels = data.weight.copy(), data.y.astype(np.intp)
    for rows in data.category_rows():
        totals = np.bincount(labels[rows], weight[rows])
        if not (totals > 0).all():
            raise InputError(
                "categories: negative weights outweigh the others in a class of a category. Use fewer "
                "categories, or more events."
            )
        weight[rows] *= (totals.mean() / totals)[labels[rows]]
    return replace(data, weight=weight)
