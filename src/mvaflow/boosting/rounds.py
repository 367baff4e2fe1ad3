"""The rounds of boosting on binned features, as phases that a team of threads works through.

UPDATE → DRAW → (SEARCH → PARTITION) for each level → ROUTE → QUANTILES, for that loss → UPDATE
"""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.drawing import choose_units, draw, random_key
from mvaflow.boosting.flatness import Flatness
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.growing import (
    make_leaf,
    number_cells,
    partition,
    plan_searches,
    search_nodes,
    split_level,
)
from mvaflow.boosting.inputs import Sample
from mvaflow.boosting.leaves import find_reach, set_quantile, set_values, sum_cells, update
from mvaflow.boosting.losses import ADABOOST, HUBER, LOGISTIC, QUANTILE, SOFTMAX, SQUARED
from mvaflow.boosting.nodes import grow_in_batches
from mvaflow.boosting.pairs import find_pairs
from mvaflow.boosting.team import claim, finish, publish, run_team
from mvaflow.boosting.workspace import CELLS, CONTROL, BinnedEvents, Drawn, Growth, Pairs, Settings, prepare
from mvaflow.intrinsics import inner, outer

_START, _UPDATE, _DRAW, _SEARCH, _PARTITION, _ROUTE, _QUANTILES, _PAUSE = range(8)
_BAG, _SPLIT_SAMPLE, _FEATURES, _PAIRS = range(4)
_VALUES_PER_THREAD = 10_000


def boost_binned(
    settings: Settings,
    samples: Sequence[Sample],
    threads: int,
    start: float | FloatArray = 0.0,
    flatness: Flatness | None = None,
) -> tuple[FloatArray, IntArray, FloatArray]:
    """The nodes and the sizes of the trees, and the validation Σ w L before the first round and after each.

    `samples` has the training events and then any validation events, with weights of order 1. `start` has the
    scores before the first round.
    """
    # One type for each field, or numba would compile again.
    settings = Settings(*(kind(getattr(settings, name)) for name, kind in Settings.__annotations__.items()))
    threads = max(min(threads, samples[0][0].size // _VALUES_PER_THREAD), 1)
    events, drawn, growth, pairs = prepare(settings, samples, threads)
    for (x, y, weight), first in zip(samples, (0, len(events.pull)), strict=False):
        rows = slice(first, first + len(x))
        events.weight[rows] = weight
        if settings.loss == SOFTMAX:
            events.label[rows], events.score[:, rows] = y, np.exp(start - np.max(start)).reshape(-1, 1)
        elif settings.loss in (LOGISTIC, ADABOOST):
            events.label[rows], events.score[:, rows] = 2 * y - 1, start
        else:
            events.score[:, rows] = start - y
    control, losses = np.zeros(1, CONTROL), np.zeros(settings.n_trees // settings.n_scores + 1)
    growth.steps[:] = settings.loss == SOFTMAX  # The first update changes no score.
    control["right"] = control["wrong"] = 1.0

    def grow(nodes: FloatArray, sizes: IntArray) -> bool:
        control["in_batch"] = 0

        def work(team: IntArray) -> None:
            _run(team, settings, events, drawn, growth, pairs, control, nodes, sizes, losses, np.empty(CELLS))

        run_team(work, threads)
        return not control["over"][0]

    def grow_flat(nodes: FloatArray, sizes: IntArray) -> bool:
        """The team pauses after each tree, with the next one's pulls ready to be changed."""
        assert flatness
        for i in range(len(sizes)):
            grow(nodes[i : i + 1], sizes[i : i + 1])
            flatness.add_to(control["tree"][0], events.score[0], events.weight, events.pull, events.hessian)
            control["pull"], control["hessian"] = abs(events.pull).sum(), events.hessian.sum()
        return True

    steps = 10 * events.score.size + (
        len(drawn.row) * settings.max_depth + CELLS * len(growth.branches)
    ) * len(growth.edges)
    nodes, sizes = grow_in_batches(
        grow_flat if flatness else grow, settings.n_trees, len(growth.branches), steps
    )
    return nodes, sizes, losses[: len(sizes) // settings.n_scores + 1]


@outer
def _run(
    team: IntArray,
    settings: Settings,
    events: BinnedEvents,
    drawn: Drawn,
    growth: Growth,
    pairs: Pairs,
    controls: IntArray,
    nodes: FloatArray,
    sizes: IntArray,
    losses: FloatArray,
    scratch: FloatArray,
) -> None:
    control, branches, n_chunks = controls[0], growth.branches, len(events.chunks) - 1
    zero = np.int64(0)
    while True:
        task = claim(team)
        if task < 0:
            return
        phase, tree = control.phase, nodes[control.in_batch]
        if phase == _UPDATE:
            update(
                events, growth.steps, control, settings, task, random_key(settings.seed, control.tree, _BAG)
            )
        elif phase == _DRAW and task == 0:
            if pairs.period and control.tree % pairs.period == 0:
                find_pairs(pairs, events.pull, control, random_key(settings.seed, control.tree, _PAIRS))
        elif phase == _DRAW:
            draw(events, drawn, control, task - 1, random_key(settings.seed, control.tree, _SPLIT_SAMPLE))
        elif phase == _SEARCH:
            search_nodes(growth, drawn, control, settings, task)
        elif phase == _PARTITION:
            partition(growth, drawn, task)
        elif phase == _ROUTE:
            sum_cells(events, growth, control, settings.symmetric, task)
        elif phase == _QUANTILES and tree[task].feature == LEAF:
            set_quantile(events, drawn, branches[task], tree[task], settings, scratch)
        if not finish(team):
            continue

        # This thread alone plans the next phase, which is ROUTE unless it finds otherwise.
        following, n_tasks = _ROUTE, n_chunks
        if phase == _UPDATE:
            control.pull, control.hessian, loss = _totals(events.totals, events.n_training_chunks)
            n_rounds, further = divmod(control.tree, settings.n_scores)
            if not further:
                losses[n_rounds] = loss
                if loss < losses[control.best]:
                    control.best = n_rounds
                if settings.patience and n_rounds - control.best >= settings.patience:
                    control.over = True
            control.in_batch += control.tree > 0
            if control.over or control.in_batch == len(sizes):
                following, n_tasks = _PAUSE, 0
        if phase == _PAUSE or (phase == _UPDATE and following != _PAUSE):
            choose_units(control, drawn.count_bits)
            control.l2, drawn.size[0] = min(settings.l2 / control.hessian_unit, 2.0**60), 0
            following, n_tasks = _DRAW, 1 + events.n_training_chunks
        elif phase == _DRAW or (phase == _PARTITION and control.level < settings.max_depth):
            if phase == _DRAW:
                control.first, control.size, control.level = 0, 1, 0
                make_leaf(growth, tree, zero, zero, min(drawn.size[0], len(drawn.row)), zero, zero)
            key = random_key(settings.seed, control.tree, _FEATURES)
            n_searches = plan_searches(growth, control, settings, key)
            if n_searches:
                following, n_tasks = _SEARCH, n_searches
        elif phase == _SEARCH:
            n_splits = split_level(growth, drawn, pairs, control, settings, tree)
            if n_splits and (settings.loss == QUANTILE or control.level < settings.max_depth):
                following, n_tasks = _PARTITION, n_splits
        elif phase == _ROUTE and settings.loss == QUANTILE:
            following, n_tasks = _QUANTILES, control.size
        elif phase in (_ROUTE, _QUANTILES, _START):
            if phase == _ROUTE:
                set_values(events.cell_sums, growth, tree, control, settings)
            if settings.loss == HUBER or (settings.loss == SQUARED and settings.signed):
                control.reach = find_reach(events, drawn, settings, scratch)
            if phase == _START:
                control.delta = control.reach
            else:
                useless = settings.loss == ADABOOST and tree[control.size - 1].value == 0
                sizes[control.in_batch] = 0 if useless else control.size
                control.tree += 1
                for cell in range(control.n_cells):
                    growth.steps[cell] = branches[growth.leaf_of[cell]].step
            following = _UPDATE
        if following == _ROUTE:
            number_cells(growth, control, settings.symmetric)
        control.phase = following
        publish(team, n_tasks)


@inner
def _totals(totals: FloatArray, n_training_chunks: int) -> tuple[float, float, float]:
    pull, hessian, validation_loss = 0.0, 0.0, 0.0
    for chunk in range(len(totals)):
        if chunk < n_training_chunks:
            pull, hessian = pull + totals[chunk, 0], hessian + totals[chunk, 1]
        else:
            validation_loss += totals[chunk, 0]
    return pull, hessian, validation_loss
