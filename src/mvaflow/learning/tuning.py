"""Choosing a few numbers on held-out training events, at a cost that stops growing with the sample."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.metrics.roc import auc
from mvaflow.seeds import derive_seed

T = TypeVar("T")
_HELD_OUT = 8000
_GAIN = 1e-3
"""The relative fall in the loss that is worth a step."""


@dataclass(frozen=True)
class Goal:
    has_classes: bool
    loss: Callable[[FloatArray, FloatArray, FloatArray], float]
    """loss(prediction, y, weight), which is not negative."""


RANKING = Goal(True, lambda score, y, weight: max(1 - auc(y, score, weight), 0.0))


def thin(weight: FloatArray, most: int, seed: int) -> tuple[IntArray, FloatArray]:
    """About `most` rows, and weights for them with the same sum. Heavy events are the likeliest to stay."""
    if len(weight) <= most:
        return np.arange(len(weight)), weight
    size = np.abs(weight)
    chance = np.minimum(size * (most / size.sum()), 1)
    for _ in range(4):  # What the events that are certain cannot use goes to the others.
        chance = np.minimum(chance * (most / chance.sum()), 1)
    rng = np.random.default_rng(derive_seed(seed, "thinning", len(weight)))
    rows = np.flatnonzero(rng.random(len(weight)) < chance)
    kept = weight[rows] / chance[rows]
    return rows, kept * (size.sum() / np.abs(kept).sum())


def thinned(data: TrainingSet, goal: Goal, most: int, seed: int) -> TrainingSet:
    """`thin` for each class, which gets an equal share of `most`. Events without weight go."""
    strata = data.strata(goal.has_classes)
    parts = [thin(data.weight[rows], most // len(strata), seed + i) for i, rows in enumerate(strata)]
    rows = np.concatenate([stratum[kept] for stratum, (kept, _) in zip(strata, parts, strict=True)])
    return replace(data.take(rows), weight=np.concatenate([weight for _, weight in parts]))


@dataclass(frozen=True)
class TuningFold:
    data: TrainingSet
    """All events. Those that are held out have no weight, and the others make up each class's total."""
    held_out: TrainingSet


def make_trials(data: TrainingSet, goal: Goal, seed: int) -> list[TuningFold]:
    """Cross-validation folds, but only as many as it takes to hold out thousands of events of each class."""
    strata = data.strata(goal.has_classes)
    trials, seen = [], np.zeros(len(strata))
    for fold in cross_validation_folds(data, seed, goal.has_classes):
        weight = data.weight.copy()
        weight[fold.test] = 0
        left = np.array([weight[rows].sum() for rows in strata])
        held_out = thinned(data.take(fold.test), goal, _HELD_OUT, seed)
        parts = held_out.strata(goal.has_classes)
        if (left <= 0).any() or any(held_out.weight[rows].sum() <= 0 for rows in parts):
            continue
        for rows, total in zip(strata, left, strict=True):
            weight[rows] *= data.weight[rows].sum() / total
        trials.append(TuningFold(replace(data, weight=weight), held_out))
        seen += [len(rows) for rows in parts]
        if seen.min() >= _HELD_OUT / 2 / len(strata):
            break
    if not trials:
        raise InputError("too few training events carry weight for any to be held out from each class")
    return trials


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """How one choice did on the trials."""

    choice: T
    loss: float
    predictions: Sequence[FloatArray]

    def beats(self, other: "Outcome[T]") -> bool:
        return self.loss < other.loss * (1 - _GAIN)


def judge(
    choice: T, predictions: Sequence[FloatArray], trials: Sequence[TuningFold], goal: Goal
) -> Outcome[T]:
    losses = [goal.loss(p, t.held_out.y, t.held_out.weight) for t, p in zip(trials, predictions, strict=True)]
    return Outcome(choice, float(np.mean(losses)), predictions)


def climb(
    attempt: Callable[..., Outcome[T]], *axes: tuple[Sequence[float], int], survey: bool = False
) -> Outcome[T]:
    """Walk downhill on a grid. An axis is (its values, the first index); `attempt` takes a value of each."""
    tried: dict[tuple[int, ...], Outcome[T]] = {}

    def at(place: tuple[int, ...]) -> Outcome[T]:
        if place not in tried:
            tried[place] = attempt(*(values[i] for i, (values, _) in zip(place, axes, strict=True)))
        return tried[place]

    here = tuple(start for _, start in axes)
    # A structure much finer than the start leaves no slope to follow, so look along the first axis too.
    stride = max(len(axes[0][0]) // 5, 3) if survey else len(axes[0][0])
    for there in [(i, *here[1:]) for i in range(here[0] % stride, len(axes[0][0]), stride)]:
        here = there if at(there).beats(at(here)) else here
    # Where one option can make up for another, the valley runs along the falling diagonal.
    steps = [s for s in itertools.product((1, -1, 0), repeat=len(axes)) if any(s) and abs(sum(s)) <= 1]
    while True:
        current = at(here)
        for step in steps:
            there = tuple(i + s for i, s in zip(here, step, strict=True))
            inside = all(0 <= i < len(values) for i, (values, _) in zip(there, axes, strict=True))
            if inside and at(there).beats(current):
                here = there
                steps.sort(key=step.__ne__)  # Go on in the same direction first.
                break
        else:
            return current


def axis(given: float | None, centre: float, factor: float, down: int, up: int) -> tuple[list[float], int]:
    """For `climb`: the user's value alone, or centre · factor^i from i = −down to up."""
    return ([centre * factor**i for i in range(-down, up + 1)], down) if given is None else ([given], 0)
