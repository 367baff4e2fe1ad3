"""Splits inside the training sample. They keep the rows of one collision together."""

import numpy as np

from mvaflow.errors import InputError
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.events.splits import folds_from_numbers, random_fold_numbers


def independent_events(data: TrainingSet, has_classes: bool) -> int:
    """The number of collisions that carry weight, in the smallest class if there are classes."""
    strata = data.strata(has_classes)
    return min(len(rows if data.group is None else np.unique(data.group[rows])) for rows in strata)


def _most_folds(data: TrainingSet, has_classes: bool, purpose: str) -> int:
    if (count := independent_events(data, has_classes)) < 2:
        where = "in each class" if has_classes else "with a weight"
        raise InputError(f"{purpose} needs at least two independent training events {where}")
    return count


def _fold_numbers(data: TrainingSet, k: int, seed: int, has_classes: bool) -> np.ndarray:
    """Deals out each kind of collision in turn, so that every fold has weight in each class."""
    strata = data.strata(has_classes)
    stratum = np.full(len(data.y), unused := 2 * len(strata), np.int16)
    for place, rows in enumerate(reversed(strata)):
        if data.group is not None:
            rows = np.flatnonzero(np.isin(data.group, data.group[rows]))
        # Collisions that also have a later class follow those with one, so each class is one run of the deal.
        stratum[rows] = np.where(stratum[rows] == unused, 2 * place, stratum[rows] | 1)
    return random_fold_numbers(len(stratum), k, seed, data.group, stratum)


def cross_validation_folds(data: TrainingSet, seed: int, has_classes: bool, k: int = 5) -> list[Fold]:
    """`k` folds, or fewer if a class has too few events to appear in each."""
    k = min(k, _most_folds(data, has_classes, "cross-validation"))
    return folds_from_numbers(_fold_numbers(data, k, seed, has_classes), k)


def hold_out(data: TrainingSet, fraction: float, seed: int, has_classes: bool) -> Fold:
    """About `fraction` of each class, and at least one event, as the test part of a fold."""
    k = min(_most_folds(data, has_classes, "early stopping"), 1000)
    n_held = max(1, round(fraction * k))
    held = _fold_numbers(data, k, seed, has_classes) * n_held % k < n_held  # Evenly spread over the deal.
    return Fold(train=np.flatnonzero(~held), test=np.flatnonzero(held))
