"""Gradient boosting with its settings chosen inside the training sample, for any loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mvaflow.boosting.flatness import Flatness
from mvaflow.boosting.forest import Boosted
from mvaflow.boosting.gradient import fit_gradient_boosting
from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.folds import hold_out
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.base import Model
from mvaflow.models.columns import side_by_side
from mvaflow.models.forest import Forest
from mvaflow.seeds import derive_seed

FIXED_RATE = 0.1
"""The learning rate for a given number of trees."""
_MOST_TREES = 3000
_DEPTHS = (6, 3, 1)
_SMALL = 50_000
"""Up to this many events, trying shallower trees and training again on all events are worth their time."""
_MOST_HELD_OUT, _FEWER_HELD_OUT = 200_000, 40_000
"""The second is for many classes and for symmetric trees."""
_MANY_CLASSES_DEPTH = 8
"""On large samples. One class has a border with each of the others, and its tree must follow them all."""
_MANY_FEATURES, _EVENTS_PER_FEATURE = 50, 20
_EVIDENCE = 2.0
"""Shallower symmetric trees must raise the held-out log-likelihood by this much. Less is mostly chance."""
_FREE: dict[str, Any] = {"min_samples_leaf": 20, "subsample": 0.8, "max_features": 0.5}
_SYMMETRIC: dict[str, Any] = {"min_samples_leaf": 2, "subsample": 1.0, "max_features": 1.0}
"""The defaults of each kind of tree. Symmetric trees overfit less, and need less restraint."""
_ENOUGH_EVENTS, _MOST_PILOTS = 5000, 4
"""Fewer events are split several times, since one small held-out part would stop the trees at random."""
_HASTE, _PILOTED = 2, 400_000
"""Symmetric trees are many. A pilot with steps `_HASTE` times as long finds their number. That leaves time to
train again on all events, for up to `_PILOTED` of them."""
_PASSED_ON = {"min_samples_leaf", "subsample", "max_features", "max_bins", "n_iter_no_change"}


class _Shape(NamedTuple):
    """What early stopping chooses beside the number of trees."""

    max_depth: int
    min_samples_leaf: int


@dataclass(frozen=True)
class TrainedForest:
    forests: tuple[Forest, ...]
    """One for each class if there are more than two, and otherwise one."""
    info: dict[str, Any]

    @property
    def forest(self) -> Forest:
        """The only one."""
        (forest,) = self.forests
        return forest

    @property
    def model(self) -> Model:
        return side_by_side(self.forests) if len(self.forests) > 1 else self.forest


def fit_boosted(
    data: TrainingSet,
    options: BoostingOptions,
    loss: str,
    seed: int,
    threads: int,
    quantile: float | None = None,
    fold: Fold | None = None,
    flatness: Flatness | None = None,
) -> TrainedForest:
    """`loss` and `quantile` are the engine's. With a `fold`, its test part serves only to stop.

    `flatness` names rows of `data`, so it goes with neither a fold nor early stopping.
    """
    n, n_classes = len(data.y), len(data.class_rows()) if loss == "log_loss" else 2
    stops = options.n_estimators is None if options.early_stopping is None else options.early_stopping
    symmetric = options.symmetric
    if symmetric is None:
        # A quantile in a small leaf is biased, and a symmetric tree has many small leaves.
        symmetric = stops and options.max_depth is None and loss not in ("quantile", "absolute_error")
    # Uneven weights make a leaf's sums noisier by Σw²/Σw, which the penalty has to match.
    l2 = options.l2_regularization * float(data.weight.sum()) / effective_events(data.weight)
    given = options.model_dump(include=_PASSED_ON, exclude_none=True)
    settings = (_SYMMETRIC if symmetric else _FREE) | given

    def rate(depth: int) -> float:
        return options.learning_rate or (_rate_for(n, depth, symmetric) if stops else FIXED_RATE)

    def boost(
        part: TrainingSet, shape: _Shape, n_trees: int, held_out: TrainingSet | None = None, haste: int = 1
    ) -> Boosted:
        return fit_gradient_boosting(
            *(part.x, part.y, part.weight),
            loss=loss,
            quantile=quantile,
            n_classes=n_classes,
            n_estimators=n_trees,
            learning_rate=rate(shape.max_depth) * haste,
            symmetric=symmetric,
            pair_search=True,
            l2_regularization=l2,
            validation=(held_out.x, held_out.y, held_out.weight) if held_out else None,
            flatness=flatness,
            seed=seed,
            threads=threads,
            **settings | shape._asdict(),
        )

    many = n_classes > 2 and n > _SMALL
    depths = [options.max_depth] if options.max_depth else _depths(data, many, symmetric)
    shape, notes = _Shape(depths[0], settings["min_samples_leaf"]), []
    if not stops:
        boosted = boost(data.take(fold.train) if fold else data, shape, options.n_estimators or 100)
    else:
        again = fold is None and n <= (_PILOTED if symmetric else _SMALL)
        haste = _HASTE if symmetric and again and options.learning_rate is None else 1
        most_held_out = _FEWER_HELD_OUT if many or symmetric else _MOST_HELD_OUT
        fraction = min(options.validation_fraction, most_held_out / n)
        n_pilots = int(np.clip(_ENOUGH_EVENTS // n, 1, _MOST_PILOTS)) if symmetric and again else 1
        seeds = [seed, *(derive_seed(seed, "pilot", k) for k in range(1, n_pilots))]
        splits = [fold or hold_out(data, fraction, own, loss == "log_loss") for own in seeds]
        parts = [(_training_part(data, split), data.take(split.test)) for split in splits]
        most = options.n_estimators or _MOST_TREES
        most_tried = -(-most // haste)

        @cache
        def pilots(shape: _Shape) -> list[Boosted]:
            return [boost(training, shape, most_tried, held_out, haste) for training, held_out in parts]

        def least_loss(shape: _Shape) -> float:
            return float(np.mean([pilot.validation_loss.min() for pilot in pilots(shape)]))

        n_held_out = sum(effective_events(held_out.weight) for _, held_out in parts)
        margin = _EVIDENCE / n_held_out if symmetric and loss == "log_loss" else 0.0
        shape = _descend([shape._replace(max_depth=depth) for depth in depths], least_loss, margin)
        if symmetric and loss != "log_loss" and options.min_samples_leaf is None and n <= _SMALL:
            # Unlike a label, a target can lie so far out that a small leaf follows that one event.
            shape = min(shape, shape._replace(min_samples_leaf=_FREE["min_samples_leaf"]), key=least_loss)
        boosted, n_rounds = pilots(shape)[0], float(np.mean([pilot.n_rounds for pilot in pilots(shape)]))
        if n_rounds == most_tried and options.n_estimators is None:
            notes.append(f"The model was still improving at {most} trees. Try a larger `learning_rate`.")
        if again:
            # More events bear more trees.
            n_trees = round(n_rounds * haste * n / len(splits[0].train))
            boosted = boost(data, shape, min(most, max(1, n_trees)))
    chosen = {**shape._asdict(), "learning_rate": rate(shape.max_depth), "symmetric": symmetric}
    info = {"iterations": boosted.n_rounds, **chosen, "notes": notes}
    return TrainedForest(tuple(map(Forest.of, boosted.forests)), info)


def _depths(data: TrainingSet, many: bool, symmetric: bool) -> Sequence[int]:
    """The default depth, and then those that early stopping may try."""
    if len(data.y) > _SMALL:
        return [_MANY_CLASSES_DEPTH if many else _DEPTHS[0]]
    return _DEPTHS[1:] if symmetric and has_few_events_per_feature(data) else _DEPTHS


def has_few_events_per_feature(data: TrainingSet) -> bool:
    """Whether there are many features, and few events for each.

    Symmetric trees of depth 6 then take up to ten times as long as those of depth 3, since every node
    searches every bin, and they gain next to nothing.
    """
    n, n_features = data.x.shape
    return n_features > _MANY_FEATURES and n < _EVENTS_PER_FEATURE * n_features


def _descend(shapes: list[_Shape], loss: Callable[[_Shape], float], margin: float) -> _Shape:
    """The last shape down to which the loss keeps falling, if that beats the first one by `margin`."""
    best = shapes[0]
    for shape in shapes[1:]:
        if loss(shape) >= loss(best):
            break
        best = shape
    return best if loss(best) < loss(shapes[0]) - margin else shapes[0]


def _rate_for(n: int, depth: int, symmetric: bool) -> float:
    """More events bear longer steps, and so do shallow symmetric trees, of which too many would be needed."""
    size = n / 10_000
    if not symmetric:
        return float(np.clip(0.03 * size**0.45, 0.03, 0.2))
    return float(min(0.03 * size ** (0.45 if size > 1 else 0.25) * max(6 / depth, 1) ** 0.7, 0.2))


def _training_part(data: TrainingSet, fold: Fold) -> TrainingSet:
    """Where few events are held out, a weight of zero costs less than a copy of all the others."""
    if len(fold.train) < 0.9 * len(data.y) or len(data.y) <= _SMALL:
        return data.take(fold.train)
    weight = np.zeros(len(data.y))
    weight[fold.train] = data.weight[fold.train]
    return replace(data, weight=weight)
