"""Trains any method once in each category, and joins the results into one model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.config.learning import MethodOptions
from mvaflow.errors import InputError, blamed_on
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.held_out import HeldOut
from mvaflow.models.base import Model
from mvaflow.models.categories import Categorised, Select
from mvaflow.models.composite import Blend, Pipeline
from mvaflow.wording import listed, ticked


@dataclass(frozen=True)
class _Category:
    name: str
    rows: IntArray
    columns: IntArray
    """The features that its model gets."""
    lacking: list[str]

    @contextmanager
    def events(self, data: TrainingSet) -> Iterator[TrainingSet]:
        own = data.take(self.rows)
        features = tuple(data.features[j] for j in self.columns)
        with blamed_on(f"in the category {self.name}"):
            yield replace(own, features=features, x=own.x.take(self.columns, axis=1), categories=())


def _categories(data: TrainingSet, options: MethodOptions) -> list[_Category]:
    has_formulas = options.raw_features or isinstance(getattr(options, "basis", None), list)
    found = []
    for name, rows in zip(data.categories, data.category_rows(), strict=True):
        lacking = [f for j, f in enumerate(data.features) if np.isnan(data.x[rows, j]).all()]
        if len(lacking) + 1 == len(data.features):
            raise InputError(f"categories.{name}: none of its training events has a value in any feature.")
        unused = [CATEGORY] if has_formulas else [CATEGORY, *lacking]
        columns = np.array([j for j, feature in enumerate(data.features) if feature not in unused])
        found.append(_Category(name, rows, columns, lacking))
    return found


def _joined(data: TrainingSet, categories: Sequence[_Category], models: Sequence[Model]) -> Model:
    members = (Pipeline((Select(c.columns),), model) for c, model in zip(categories, models, strict=True))
    return Categorised(data.features.index(CATEGORY), tuple(members))


def _joined_held_out(data: TrainingSet, categories: Sequence[_Category], parts: Sequence[HeldOut]) -> HeldOut:
    number = np.empty(len(data.y), np.int8)
    for category, part in zip(categories, parts, strict=True):
        number[category.rows] = part.number
    models = [
        _joined(data, categories, [part.models[i % len(part.models)] for part in parts])
        for i in range(max(len(part.models) for part in parts))
    ]
    return HeldOut(models, number)


def moved(model: Model, offset: float) -> Model:
    return Blend((model,), np.ones(1), offset) if offset else model


def train_categories(
    data: TrainingSet, options: MethodOptions, train: Callable[[TrainingSet], Fitted]
) -> Fitted:
    """`train` in each category, or on all events if there are none.

    Where a method learns its default cut, each category's score is moved so that all have the same cut.
    """
    if not data.categories:
        return train(data)
    categories, parts = _categories(data, options), []
    for category in categories:
        with category.events(data) as own:
            notes = [
                f"No training event of this category has a value in {listed(map(ticked, category.lacking))}."
            ]
            parts.append(train(own).noting(*notes * bool(category.lacking)))
    first = parts[0]
    offsets = [(first.cut or 0.0) - (part.cut or 0.0) for part in parts]
    held = [part.held_out for part in parts if part.held_out]
    held_out = _joined_held_out(data, categories, held) if len(held) == len(parts) else None
    return Fitted(
        _joined(data, categories, list(map(moved, (part.model for part in parts), offsets))),
        cut=first.cut,
        probability=first.probability and not any(offsets),
        info={
            "by_category": {c.name: part.info for c, part in zip(categories, parts, strict=True)},
            **({"score_offsets": dict(zip(data.categories, offsets, strict=True))} if any(offsets) else {}),
        },
        out_of_fold=held_out.scores(data.x, held_out.number) if held_out else None,
        held_out=held_out,
        companions={
            name: _joined(data, categories, [part.companions[name] for part in parts])
            for name in first.companions
        },
    )


def hold_out_categories(
    data: TrainingSet,
    options: MethodOptions,
    info: Mapping[str, Any],
    train: Callable[[TrainingSet, Mapping[str, Any]], HeldOut],
) -> HeldOut:
    """As `train_categories`, whose `info` this takes. `train` is given the category's part of that."""
    if not data.categories:
        return train(data, info)
    categories, parts = _categories(data, options), []
    for category in categories:
        with category.events(data) as own:
            part = train(own, info["by_category"][category.name])
        offset = info.get("score_offsets", {}).get(category.name, 0.0)
        parts.append(replace(part, models=[moved(model, offset) for model in part.models]))
    return _joined_held_out(data, categories, parts)
