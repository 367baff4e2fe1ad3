"""Bags several kinds of model over folds, and blends them on their out-of-fold outputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import NetworkOptions
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.losses import Loss
from mvaflow.learning.network import fit_network
from mvaflow.learning.preparation import Prepared
from mvaflow.metrics.records import MemberShare
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.base import Model, predict
from mvaflow.models.composite import Blend, Pipeline
from mvaflow.parallel import thread_map
from mvaflow.progress import progress
from mvaflow.seeds import derive_seed

Member = Callable[[Fold, int], Model]
"""member(fold, seed) trains on `fold.train`, on one thread. It may stop early on `fold.test`."""

_LEAST_WEIGHT = 0.02
"""A member with less than this is not worth its time in scoring."""
_PRIOR_EVENTS = 4.0
"""A preference for equal weights, worth this many events: a handful cannot tell which member is best."""


@dataclass(frozen=True)
class Blended:
    model: Blend
    out_of_fold: FloatArray
    members: list[MemberShare]
    by_fold: list[Blend]
    """The blend of each fold's models alone, without the offset."""

    def info(self) -> dict[str, Any]:
        return {"members": [asdict(member) for member in self.members]}


def network_member(prepared: Prepared, options: NetworkOptions, loss: Loss) -> Member:
    def member(fold: Fold, seed: int) -> Model:
        return Pipeline(prepared.transforms, fit_network(prepared.data, options, loss, seed, fold).model)

    return member


def fit_blend(
    data: TrainingSet,
    members: Mapping[str, Member],
    folds: Sequence[Fold],
    loss: Loss,
    seed: int,
    threads: int,
) -> Blended:
    """Σ weight · (a member's mean over the folds) + offset. List the slowest members first.

    The folds' test parts must hold each row once. Outputs are on the scale of `loss`: log-odds, say.
    """
    names = list(members)
    outputs = np.empty((len(names), len(data.y), *loss.shape))
    with progress("Blend", len(names) * len(folds)) as advance:

        def fit(item: tuple[int, int]) -> Model:
            member, index = item
            fold = folds[index]
            model = members[names[member]](fold, derive_seed(seed, names[member], index))
            outputs[member, fold.test] = predict(model, data.x, fold.test)
            advance(1)
            return model

        items = [(member, index) for member in range(len(names)) for index in range(len(folds))]
        models = thread_map(fit, items, threads)
    weights, offset = blend_weights(outputs, data.y, data.weight, loss)
    used = np.flatnonzero(weights)
    by_member = [models[member * len(folds) : (member + 1) * len(folds)] for member in used]
    return Blended(
        model=Blend(tuple(map(_bag, by_member)), weights[used], offset),
        out_of_fold=_weighted_sum(weights, outputs) + offset,
        members=[
            MemberShare(name, weight, loss.mean(output, data.y, data.weight))
            for name, weight, output in zip(names, weights, outputs, strict=True)
        ],
        by_fold=[Blend(of_fold, weights[used]) for of_fold in zip(*by_member, strict=True)],
    )


def _bag(models: Sequence[Model]) -> Model:
    """Their mean. Transformations that they share are applied once."""
    pipelines = [model for model in models if isinstance(model, Pipeline)]
    if len(pipelines) == len(models) and len({pipeline.transforms for pipeline in pipelines}) == 1:
        return Pipeline(pipelines[0].transforms, _bag([pipeline.model for pipeline in pipelines]))
    return Blend(tuple(models), np.full(len(models), 1 / len(models)))


def _weighted_sum(weights: FloatArray, outputs: FloatArray) -> FloatArray:
    return (weights @ outputs.reshape(len(outputs), -1)).reshape(outputs.shape[1:])


def blend_weights(
    outputs: FloatArray, y: FloatArray, weight: FloatArray, loss: Loss
) -> tuple[FloatArray, float | FloatArray]:
    """The weights and the offset that minimise the loss of weights @ outputs + offset.

    The weights are positive and sum to 1: a free scale would undo the shrinkage that early stopping chose.
    """
    share = weight / weight.sum()
    unit = min(loss.mean(output, y, weight) for output in outputs) or 1.0
    prior = _PRIOR_EVENTS / effective_events(weight)
    spread, n_offsets = float(np.std(outputs)) or 1.0, math.prod(loss.shape)

    def objective(point: FloatArray, used: FloatArray) -> tuple[float, FloatArray]:
        weights, offset = np.split(point, [len(used)])
        per_event = loss.per_event(_weighted_sum(weights, used) + spread * offset, y)
        values, slopes = ((each.T * (share / unit)).T for each in per_event)
        uneven = weights - 1 / len(used)
        by_weight = used.reshape(len(used), -1) @ slopes.ravel() + 2 * prior * uneven
        gradient = np.append(by_weight, spread * slopes.sum(axis=0))
        return values.sum() + prior * uneven @ uneven, gradient

    kept = np.arange(len(outputs))
    while True:
        point = minimize(
            objective,
            np.append(np.full(len(kept), 1 / len(kept)), np.zeros(n_offsets)),
            args=(outputs[kept],),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * len(kept) + [(-1, 1)] * n_offsets,
            constraints={"type": "eq", "fun": lambda point: point[:-n_offsets].sum() - 1},
            options={"ftol": 1e-9, "maxiter": 60},
        ).x
        found, offset = np.split(point, [len(kept)])
        useful = found >= min(_LEAST_WEIGHT, found.max())
        if useful.all():
            break
        kept = kept[useful]
    weights = np.zeros(len(outputs))
    weights[kept] = found
    return weights, spread * offset if loss.shape else float(spread * offset[0])
