"""`uniform_by: quantiles`: any method's score, made flat afterwards.

The method is trained as it is, and again on features without their trends. The better of the two gets its
quantiles flattened, and the strength is that score's share in a blend with the plain one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import ClassifierOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.events.splits import folds_from_numbers
from mvaflow.learning.classification import CLASSIFICATION
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.training import train, train_held_out
from mvaflow.learning.uniform.goal import Goal, scored_at_points
from mvaflow.learning.uniform.quantiles import even_scale, flattened
from mvaflow.learning.uniform.trends import fit_trends
from mvaflow.metrics.records import UniformTraining
from mvaflow.metrics.roc import auc
from mvaflow.metrics.uniformity import efficiencies_of, passing, spread
from mvaflow.models.base import BLOCK, Model, Transform
from mvaflow.models.categories import Select
from mvaflow.models.columns import Scores
from mvaflow.models.composite import Pipeline
from mvaflow.models.linear import Linear
from mvaflow.models.transforms import Interpolate, Project
from mvaflow.models.uniform import Flattened
from mvaflow.parallel import blocks

_TOLERANCE = 0.04
"""The spread that the plain score's share may add at any cut. The transformation's own errors come on top."""
_SHOWN = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class _Trained:
    """The method, as a model of the features and the spectators."""

    fitted: Fitted
    held_out: HeldOut
    scores: list[FloatArray]
    """Out of fold, at each point of a parameter."""


def train_transformed(
    goal: Goal, options: ClassifierOptions, points: Sequence[float], seed: int, threads: int
) -> tuple[Fitted, UniformTraining]:
    """`goal.data` has the spectators among its features, and the method gets the others."""
    data, goals = goal.data, [part for part, _ in goal.at_points(points)]

    def trained(transforms: Sequence[Transform], like: HeldOut | None) -> _Trained:
        fitted, held_out = _train_behind(transforms, like, data, options, seed, threads)
        return _Trained(fitted, held_out, scored_at_points(goal, points, held_out, threads))

    plain = trained([], None)
    trends = fit_trends(goal, kept={*data.spectators, *data.categorical, *data.features[-1:] * bool(points)})
    candidates = [trained([trends], plain.held_out)] if trends else []
    # A score that has seen the spectator, or a gap in it, changes too abruptly to be flattened.
    if not trends or not (goal.gap or not trends.factor.any(axis=0).all()):
        candidates.append(plain)
    flat = [_flatten(candidate, goals, points) for candidate in candidates]
    areas = [sum(auc(g.data.y, s, g.data.weight) for g, s in zip(goals, own, strict=True)) for _, own in flat]
    best = int(np.argmax(areas))
    chosen, (model, scores) = candidates[best], flat[best]

    blender, strength = _Blender(plain.scores, scores), options.uniform_strength
    if strength is None:
        strength = (
            1.0 if goal.gap else max(map(partial(_least_strength, blender), goals, plain.scores, scores))
        )
    central = (len(goals) - 1) // 2
    costs = [
        goals[central].cost(s, blender.scores(plain.scores[central], scores[central], s))
        for s in sorted({*_SHOWN, strength})
    ]
    models = [
        blender.model(own, replace(model, model=other), strength)
        for own, other in zip(plain.held_out.models, chosen.held_out.models, strict=True)
    ]
    held_out = HeldOut(models, plain.held_out.number)
    moved = [data.features[j] for j in trends.moved] if trends and chosen is not plain else []
    fitted = Fitted(
        blender.model(plain.fitted.model, model, strength),
        cut=(chosen if strength == 1 else plain).fitted.cut,
        info=chosen.fitted.info,
        held_out=held_out,
        out_of_fold=None if points else blender.scores(plain.scores[0], scores[0], strength),
    )
    return fitted, UniformTraining("quantiles", strength, costs, moved, goal.gap)


def _train_behind(
    transforms: Sequence[Transform],
    like: HeldOut | None,
    data: TrainingSet,
    options: ClassifierOptions,
    seed: int,
    threads: int,
) -> tuple[Fitted, HeldOut]:
    """The held-out models have the folds of `like`, so that those of one fold can be blended."""
    columns = np.array([j for j, name in enumerate(data.features) if name not in data.spectators])
    x = data.x
    for transform in transforms:
        x = np.concatenate([transform.apply(x[block]) for block in blocks(len(x), BLOCK)])
    features = tuple(data.features[j] for j in columns)
    seen = replace(data, features=features, x=x.take(columns, axis=1), spectators={})
    fitted = train(seen, options, seed, threads, CLASSIFICATION)
    held_out = fitted.held_out
    if not held_out or (like and not np.array_equal(held_out.number, like.number)):
        folds = folds_from_numbers(like.number, len(like.models)) if like else None
        held_out = train_held_out(seen, options.as_trained(fitted.info), seed, threads, CLASSIFICATION, folds)
    before = (*transforms, Select(columns))
    models = [Pipeline(before, model) for model in held_out.models]
    return replace(fitted, model=Pipeline(before, fitted.model)), replace(held_out, models=models)


def _flatten(
    trained: _Trained, goals: Sequence[Goal], points: Sequence[float]
) -> tuple[Flattened, list[FloatArray]]:
    """The model, and its out-of-fold scores."""
    model = flattened(trained.fitted.model, goals, trained.scores, points)
    return model, [
        np.concatenate([model.moved(score[block], goal.data.x[block]) for block in blocks(len(score), BLOCK)])
        for goal, score in zip(goals, trained.scores, strict=True)
    ]


class _Blender:
    """Mixes the plain and the flat score on their even scales, which do not squeeze the tails."""

    def __init__(self, plain: Sequence[FloatArray], flat: Sequence[FloatArray]) -> None:
        knots, even = zip(*(even_scale(np.concatenate(scores)) for scores in (plain, flat)), strict=True)
        self._to_even, self._back = Interpolate(knots, even), Interpolate(even[:1], knots[:1])

    def model(self, plain: Model, flat: Model, strength: float) -> Model:
        if strength in (0, 1):
            return flat if strength else plain
        mixed = (Scores((plain, flat)), *self._mixing(strength))
        return Pipeline(mixed, Linear(np.ones(1), 0.0))

    def scores(self, plain: FloatArray, flat: FloatArray, strength: float) -> FloatArray:
        if strength in (0, 1):
            return flat if strength else plain
        return reduce(lambda x, step: step.apply(x), self._mixing(strength), np.column_stack([plain, flat]))[
            :, 0
        ]

    def _mixing(self, strength: float) -> tuple[Transform, ...]:
        return self._to_even, Project(np.array([[1 - strength], [strength]])), self._back


def _least_strength(blender: _Blender, goal: Goal, plain: FloatArray, flat: FloatArray) -> float:
    """The least at which each cut's efficiency is surely near that of the flat score, in all bins.

    Most events pass both cuts or neither, so the difference is far better known than either efficiency.
    """
    plain, flat, weight = plain[goal.rows], flat[goal.rows], goal.sampling.weight
    efficiencies = efficiencies_of(goal.side)
    reference = passing(flat, weight, efficiencies)

    def is_flat(strength: float) -> bool:
        change = passing(blender.scores(plain, flat, strength), weight, efficiencies) - reference
        spreads = (spread(column[:, None], goal.bins, goal.sampling) for column in change.T[::-1])
        return all(each.value + each.error <= _TOLERANCE for each in spreads)

    too_weak, enough = -1, 50
    while enough - too_weak > 1:
        middle = (too_weak + enough) // 2
        too_weak, enough = (too_weak, middle) if is_flat(middle / 50) else (middle, enough)
    return enough / 50
