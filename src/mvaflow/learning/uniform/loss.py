"""`uniform_by: loss`: boosted trees that learn to be flat, and then need no spectator to score."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mvaflow.boosting.flatness import Flatness
from mvaflow.config.classifiers import GradientBoosting
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import FIXED_RATE, fit_boosted
from mvaflow.learning.classification import CLASSIFICATION
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.training import Task, fit_prepared, train, train_held_out
from mvaflow.learning.uniform.goal import Goal
from mvaflow.metrics.records import UniformityCost, UniformTraining

_STRENGTHS = (0.0, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
_FLAT = 0.03
"""A non-uniformity at which even the tightest of its cuts is flat within about 5%."""
_POINT = ""
"""The name, which no spectator can have, of the number of an event's point of a parameter."""
_FEWEST_TREES, _LEAST_DEPTH = 100, 3
"""Flatness takes trees of its own, and stumps cannot let one feature make up for another."""


class _SignedBoosting(GradientBoosting):
    """Positive weights would be right in the features alone, and not in the spectators."""

    signed_weights = True


def train_with_loss(
    goal: Goal, options: GradientBoosting, points: Sequence[float], seed: int, threads: int
) -> tuple[Fitted, UniformTraining]:
    if goal.gap:
        raise InputError(
            f"uniform_by: the loss cannot make the efficiency flat in {goal.gap}, where there is signal and "
            "no background to learn from. Use 'uniform_by: quantiles', which interpolates."
        )
    # As spectators, these stay at hand whatever becomes of the features.
    point = np.searchsorted(points, goal.data.x[:, -1]) if points else np.zeros(len(goal.data.y), np.intp)
    data = replace(
        goal.data, spectators={**dict(zip(goal.names, goal.spectators, strict=True)), _POINT: point}
    )
    settled, parts = _settled(data, options, seed, threads), list(goal.at_points(points))
    central, rows = parts[(len(parts) - 1) // 2]

    def task(strength: float) -> Task:
        return replace(CLASSIFICATION, fit=partial(_fit, goal, strength))

    given, costs, held = options.uniform_strength, [], {}
    for strength in _STRENGTHS if given is None else sorted({0.0, given}):
        held_out = held[strength] = train_held_out(data, settled, seed, threads, task(strength))
        costs.append(central.cost(strength, held_out.scores(central.data.x, held_out.number[rows], threads)))
        if given is None and costs[-1].non_uniformity.value <= _FLAT:
            break
    strength = _weakest_of_the_flattest(costs) if given is None else given
    fitted, held_out = train(data, settled, seed, threads, task(strength)), held[strength]
    out_of_fold = held_out.scores(data.x, held_out.number, threads)
    fitted = replace(fitted, probability=False, held_out=held_out, out_of_fold=out_of_fold)
    return fitted, UniformTraining("loss", strength, costs)


def _settled(data: TrainingSet, options: GradientBoosting, seed: int, threads: int) -> GradientBoosting:
    """With what `search` and early stopping choose for the plain classifier."""
    # The strengths of the loss were chosen for free trees, so only the user can ask for symmetric ones.
    chosen, options = {}, options.model_copy(update={"symmetric": bool(options.symmetric)})
    if (
        options.search
        or options.early_stopping
        or (options.n_estimators, options.early_stopping) == (None, None)
    ):
        info = train(data, options, seed, threads, CLASSIFICATION).info
        options = options.as_searched(info)
        chosen = {
            "n_estimators": min(max(info["iterations"], _FEWEST_TREES), options.n_estimators or 10**6),
            "max_depth": options.max_depth or max(info["max_depth"], _LEAST_DEPTH),
            "learning_rate": info["learning_rate"],
        }
    return _SignedBoosting.model_validate(options.dump() | chosen | {"early_stopping": False})


def _fit(
    whole: Goal,
    strength: float,
    data: TrainingSet,
    options: GradientBoosting,
    seed: int,
    threads: int,
) -> Fitted:
    goal, flatness = replace(whole, data=data), None
    if strength:
        rate, point = options.learning_rate or FIXED_RATE, data.spectators[_POINT][goal.rows]
        binnings = [goal.binned(goal.n_along + more) for more in range(3)]
        flatness = Flatness(strength, rate, goal.rows, binnings, point)

    def boost(prepared: TrainingSet, options: GradientBoosting, seed: int, threads: int) -> Fitted:
        trained = fit_boosted(prepared, options, "log_loss", seed, threads, flatness=flatness)
        return Fitted.of_log_odds(trained.model, (), trained.info)

    return fit_prepared(boost, data, options, seed, threads)


def _weakest_of_the_flattest(costs: Sequence[UniformityCost]) -> float:
    """The weakest strength that is flat, or else about as flat as any."""
    least = min((cost.non_uniformity for cost in costs), key=lambda found: found.value)
    limit = _FLAT if least.value <= _FLAT else least.value + least.error
    return next(cost.strength for cost in costs if cost.non_uniformity.value <= limit)
