"""Gives a grown tree its values, and brings the events up to date with it."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.boosting.drawing import random_fraction
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.growing import route, route_symmetric
from mvaflow.boosting.losses import (
    ADABOOST,
    HUBER,
    LOGISTIC,
    SOFTMAX,
    adaboost_pulls,
    logistic_loss,
    logistic_pulls,
    normalise_odds,
    odds_factor,
    regression_loss,
    regression_pulls,
    softmax_loss,
    softmax_pulls,
    weighted_quantile,
)
from mvaflow.boosting.splits import adaboost_vote
from mvaflow.boosting.tables import add_entries
from mvaflow.boosting.workspace import BLOCK, COPIES, LANES, BinnedEvents, Drawn, Growth, Settings
from mvaflow.intrinsics import Record, add_pair, inner

_REACH_EVENTS = 4096
_NEGATIVE_REACH = 2.0
"""An event of negative weight gains by being ever worse described. Under the squared loss it stops counting
beyond this multiple of the 99% quantile of the residuals."""


@inner
def sum_cells(events: BinnedEvents, growth: Growth, control: Record, symmetric: bool, chunk: int) -> None:
    """Send a chunk through the tree and, if it is for training, sum each cell's pulls and hessians."""
    stop, training = events.chunks[chunk + 1], chunk < events.n_training_chunks
    sums = events.cell_sums[chunk if training else 0]
    for k in range(control.n_cells * COPIES * training):
        sums[k, 0] = sums[k, 1] = 0
    for start in range(events.chunks[chunk], stop, BLOCK):
        cell = events.cell[start : min(start + BLOCK, stop)]
        if symmetric:
            route_symmetric(growth.cuts[: control.level], events.columns, start, cell)
        else:
            route(growth.branches[: control.size], events.columns, start, cell)
        pull, hessian = events.pull[start:], events.hessian[start:]
        for step in range(len(cell) // COPIES * training):
            for copy in range(COPIES):
                i = np.uint64(step * COPIES + copy)
                add_pair(sums, cell[i] * COPIES + copy, pull[i], hessian[i])


@inner
def set_values(
    cell_sums: FloatArray, growth: Growth, nodes: FloatArray, control: Record, settings: Settings
) -> None:
    """Newton's step G/(H + λ) in each leaf; or AdaBoost's vote, with the factors for the weights."""
    branches, sums, right, wrong = growth.branches[: control.size], growth.sums, 0.0, 0.0
    for k in range(len(branches)):
        sums[k, 0] = sums[k, 1] = 0
    for chunk in range(len(cell_sums)):
        for cell in range(control.n_cells):
            for copy in range(cell * COPIES, (cell + 1) * COPIES):
                add_pair(sums, growth.leaf_of[cell], cell_sums[chunk, copy, 0], cell_sums[chunk, copy, 1])
    for k in range(len(branches)):
        pull, hessian = sums[k, 0], sums[k, 1]
        if settings.loss == ADABOOST:
            branches[k].step = 0 if nodes[k].feature != LEAF else 1 if pull > 0 else -1
            right, wrong = right + (hessian + abs(pull)) / 2, wrong + (hessian - abs(pull)) / 2
        else:
            branches[k].step = settings.learning_rate * pull / (hessian + settings.l2) if hessian else 0
        nodes[k].value = branches[k].step
        if settings.loss == SOFTMAX:
            nodes[k].value, branches[k].step = odds_factor(branches[k].step)
    if settings.loss == ADABOOST:
        alpha = np.float64(np.float32(adaboost_vote(wrong, right, settings.learning_rate)))
        for k in range(len(branches)):
            nodes[k].value *= alpha
        control.right = 1 / (right + np.exp(alpha) * wrong)
        control.wrong, control.over = np.exp(alpha) * control.right, alpha == 0 or wrong == 0


@inner
def set_quantile(
    events: BinnedEvents, drawn: Drawn, branch: Record, node: Record, settings: Settings, sums: FloatArray
) -> None:
    """The pinball loss has no hessian, so a leaf moves towards the quantile of its drawn events."""
    order = drawn.order[branch.depth % 2, branch.start : branch.stop]
    excess, weight = drawn.excess[branch.start : branch.stop], drawn.weight[branch.start :]
    for i in range(len(order)):
        row, magnitude = drawn.row[order[i]], drawn.pairs[order[i], 1] >> drawn.count_bits
        excess[i], weight[i] = events.score[0, row], magnitude if events.weight[row] > 0 else -magnitude
    step = -weighted_quantile(excess, weight, 1 - settings.quantile, sums)
    branch.step = 0 if np.isnan(step) else settings.learning_rate * step
    node.value = branch.step


@inner
def find_reach(events: BinnedEvents, drawn: Drawn, settings: Settings, sums: FloatArray) -> float:
    """The quantile of |f(x) - y| that the loss needs, from a few thousand events."""
    stride, n = len(events.pull) // _REACH_EVENTS + 1, 0
    for start in range(0, len(events.pull), stride):
        row = min(start + int(random_fraction(0, start) * stride), len(events.pull) - 1)
        if events.weight[row] > 0 and n < len(drawn.weight):
            drawn.excess[n], drawn.weight[n] = abs(events.score[0, row]), events.weight[row]
            n += 1
    quantile, multiple = (settings.quantile, 1.0) if settings.loss == HUBER else (0.99, _NEGATIVE_REACH)
    reach = multiple * weighted_quantile(drawn.excess[:n], drawn.weight, quantile, sums)
    return reach if reach > 0 else np.inf


@inner
def update(
    events: BinnedEvents, steps: FloatArray, control: Record, settings: Settings, chunk: int, key: int
) -> None:
    """Add the tree to a chunk's scores; then find their pulls and hessians, or their validation loss."""
    stop, totals, loss = events.chunks[chunk + 1], events.totals[chunk], settings.loss
    scores, scratch = events.score, events.scratch[chunk]
    last, following = (control.tree - 1) % len(scores), control.tree % len(scores)
    totals[0] = totals[1] = 0
    for start in range(events.chunks[chunk], stop, BLOCK):
        score, cell = scores[last, start : min(start + BLOCK, stop)], events.cell[start:]
        label, weight = events.label[start : start + len(score)], events.weight[start:]
        if loss == SOFTMAX:
            for i in range(len(score)):
                score[i] *= steps[cell[i]]
            if following == 0:
                normalise_odds(scores, start, label, scratch)
        else:
            add_entries(score, steps, control.n_cells, cell)
        if chunk >= events.n_training_chunks:
            if loss == LOGISTIC:
                totals[0] += logistic_loss(score, label, weight, scratch[0])
            elif loss != SOFTMAX:
                totals[0] += regression_loss(score, weight, loss, (settings.quantile, control.delta))
            elif following == 0:
                totals[0] += softmax_loss(scores, start, label, weight)
            continue
        pull, hessian = events.pull[start : start + len(score)], events.hessian[start:]
        if loss == LOGISTIC:
            logistic_pulls(score, label, weight, pull, hessian)
        elif loss == SOFTMAX:
            softmax_pulls(scores, start, label, weight, pull, hessian, following, scratch)
        elif loss == ADABOOST:
            adaboost_pulls(score, label, weight, pull, hessian, (control.right, control.wrong))
        else:
            regression_pulls(score, weight, pull, hessian, loss, (settings.quantile, control.reach))
        share = np.float32(settings.subsample)
        for i in range(len(pull) if share < 1 else 0):
            in_bag = np.float32(1) if random_fraction(key, start + i) < share else np.float32(0)
            pull[i], hessian[i] = pull[i] * in_bag, hessian[i] * in_bag
        totals[0] += _sum_of_magnitudes(pull, scratch[0])
        totals[1] += _sum_of_magnitudes(hessian[: len(pull)], scratch[0])


@inner
def _sum_of_magnitudes(values: FloatArray, lanes: FloatArray) -> float:
    """Fixed lanes vectorise, and still add in the same order on every processor."""
    for lane in range(LANES):
        lanes[lane] = 0
    for start in range(0, len(values), LANES):
        for lane in range(LANES):
            lanes[lane] += abs(values[np.uint64(start + lane)])
    total = 0.0
    for lane in range(LANES):
        total += lanes[lane]
    return total
