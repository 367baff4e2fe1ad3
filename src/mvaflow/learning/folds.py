"""Splits inside the training sample. They keep the rows of one collision together."""

import numpy as np

from mvaflow.errors import InputError
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.events.splits import inner_folds


def independent_events(data: TrainingSet, has_classes: bool) -> int:
    """The number of collisions that carry weight, in the smaller class if there are classes."""
    used = data.weight != 0
    parts = [used & (data.y == label) for label in (0, 1)] if has_classes else [used]
    return min(int(rows.sum()) if data.group is None else len(np.unique(data.group[rows])) for rows in parts)


def cross_validation_folds(data: TrainingSet, seed: int, has_classes: bool, k: int = 5) -> list[Fold]:
    """`k` folds, or fewer if a class has too few events to appear in each."""
    if (count := independent_events(data, has_classes)) < 2:
        where = "in each class" if has_classes else "with a weight"
        raise InputError(f"cross-validation needs at least two independent training events {where}")
    return inner_folds(data, min(k, count), seed, has_classes)
