"""Support vector machines with a Gaussian kernel, with C and γ chosen on held-out training events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.cuts_densities_distances import MachineOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.proximity.exact import ExactSolver, Problem, Solution
from mvaflow.learning.proximity.nystroem import NystroemSolver
from mvaflow.learning.proximity.scaling import choose_power, coordinates, fit_scales
from mvaflow.learning.tuning import Goal, Outcome, TuningFold, axis, climb, judge, make_trials, thinned
from mvaflow.models.base import predict
from mvaflow.models.kernels import KernelSum
from mvaflow.models.metric import Metric
from mvaflow.parallel import thread_map

EXACT_EVENTS = 10_000
_SEARCH_EVENTS = 1500
_HIGHEST_COST = 64
"""Of the last climb: beyond it, the time grows with C and a large sample gains next to nothing."""


@dataclass(frozen=True)
class Machine:
    model: KernelSum
    info: dict[str, Any]
    trials: Sequence[TuningFold]
    held_out_scores: Sequence[FloatArray]
    """Of each trial. For classes, they are measured from the mean of the training events' scores."""
    mean_score: float


class _Trainer:
    """Trains on the same events for any C and any weights, and computes their kernels once."""

    def __init__(
        self, data: TrainingSet, metric: Metric, gamma: float, epsilon: float | None, seed: int, threads: int
    ) -> None:
        self._y, self._metric, self.gamma, self._epsilon = data.y.astype(float), metric, gamma, epsilon
        z = coordinates(metric, data.x)
        self.exact = len(z) <= EXACT_EVENTS
        self._solver = (
            ExactSolver(z, gamma) if self.exact else NystroemSolver(z, data.weight, gamma, seed, threads)
        )
        self._last: dict[int, Solution] = {}

    def train(self, cost: float, weight: FloatArray, trial: int, threads: int) -> tuple[KernelSum, float]:
        """The model, and its mean over the training events. It starts from that trial's last solution."""
        bound, y = cost * weight, self._y
        if self._epsilon is None:
            problem = Problem(2 * y - 1, bound * (y - 1), bound * y, 0.0)
        else:
            problem = Problem(y, -bound, bound, self._epsilon)
        found = self._last[trial] = self._solver.solve(problem, self._last.get(trial), threads)
        model = KernelSum(self._metric, found.centres, found.coefficients, self.gamma, found.offset)
        return model, float(np.average(found.fitted, weights=weight))

    def score(self, cost: float, weight: FloatArray, x: FloatArray, trial: int, threads: int) -> FloatArray:
        model, mean = self.train(cost, weight, trial, threads)
        # At a small C the classes fix the offset only loosely, and it would not carry over between trainings.
        return predict(model, x) - (mean if self._epsilon is None else 0)


def fit_machine(
    data: TrainingSet,
    options: MachineOptions,
    goal: Goal,
    seed: int,
    threads: int,
    epsilon: float | None = None,
) -> Machine:
    """A classifier of y = 0 or 1; or with `epsilon`, a regression on a y whose spread is about 1.

    No weight is negative and no value missing. γ and the metric are chosen with exact machines on a part of
    the events, whose weights make up the whole; then C and γ rise as far as all the events support.
    """
    if not data.weight.all():
        data = data.take(np.flatnonzero(data.weight))
    scales, trials = fit_scales(data, goal, seed), make_trials(data, goal, seed)
    parts = [thinned(trial.data, goal, _SEARCH_EVENTS, seed) for trial in trials]
    part_scales = [fit_scales(trial.data, goal, seed) for trial in trials]
    share = len(parts[0].y) / data.weight.sum()
    gammas, costs = axis(options.gamma, 1 / scales.dimensions, 3, 4, 6), axis(options.C, share, 4, 3, 4)

    def on_parts(power: float) -> Outcome[tuple[float, float]]:
        @lru_cache(3 * len(trials))
        def trainer(i: int, gamma: float) -> _Trainer:
            return _Trainer(parts[i], part_scales[i].metric(power), gamma, epsilon, seed, 1)

        def attempt(gamma: float, cost: float) -> Outcome[tuple[float, float]]:
            def run(i: int) -> FloatArray:
                return trainer(i, gamma).score(cost, parts[i].weight, trials[i].held_out.x, i, 1)

            return judge((gamma, cost), thread_map(run, range(len(trials)), threads), trials, goal)

        return climb(attempt, gammas, costs, survey=True)

    power, best = choose_power(on_parts, options.relevance, scales)
    gamma, cost = best.choice
    whole = _Trainer(data, scales.metric(power), gamma, epsilon, seed, threads)

    def on_all(trainer: _Trainer, cost: float) -> Outcome[tuple[float, float]]:
        def run(i: int) -> FloatArray:
            each = max(threads // len(trials), 1)
            return trainer.score(cost, trials[i].data.weight, trials[i].held_out.x, i, each)

        return judge((trainer.gamma, cost), thread_map(run, range(len(trials)), threads), trials, goal)

    def raised(trainer: _Trainer, start: Outcome[tuple[float, float]]) -> Outcome[tuple[float, float]]:
        cost = start.choice[1]
        steps = int(np.clip(np.log(_HIGHEST_COST / cost) / np.log(4), 0, 5))
        return climb(lambda c: start if c == cost else on_all(trainer, c), axis(options.C, cost, 4, 0, steps))

    def challenge(new_power: float, new_gamma: float, new_cost: float) -> bool:
        nonlocal power, whole, best
        trainer = _Trainer(data, scales.metric(new_power), new_gamma, epsilon, seed, threads)
        if wins := (outcome := on_all(trainer, new_cost)).beats(best):
            power, whole, best = new_power, trainer, raised(trainer, outcome)
        return wins

    if len(parts[0].y) < 0.6 * len(data.y):
        best = raised(whole, on_all(whole, cost))
        # All events can show what a part could not: features that act together, and finer structure.
        plain = options.relevance or 0.0, options.gamma or 1 / scales.dimensions
        if plain != (power, gamma):
            challenge(*plain, options.C or 1.0)
        for _ in range(0 if options.gamma else 3):
            if not challenge(power, 3 * whole.gamma, best.choice[1]):
                break
    model, mean = whole.train(best.choice[1], data.weight, 0, threads)
    info = {
        "C": best.choice[1],
        "gamma": whole.gamma,
        "relevance": power,
        "stretch": dict(zip(data.features, scales.stretch(power), strict=True)),
        "exact": whole.exact,
        "kernels": len(model.centres),
    }
    return Machine(model, info, trials, best.predictions, mean)
