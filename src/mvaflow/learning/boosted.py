"""Gradient boosting with its settings chosen inside the training sample, for any loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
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
    trainer = _Trainer(data, options, loss, seed, threads, quantile, flatness)
    shape, notes = trainer.shapes[0], []
    if trainer.stops:
        pilots = _Pilots(trainer, fold)
        shape = pilots.best_shape()
        boosted, notes = pilots.final(shape), pilots.notes(shape)
    else:
        boosted = trainer.boost(data.take(fold.train) if fold else data, shape, options.n_estimators or 100)
    chosen = {**shape._asdict(), "learning_rate": trainer.rate(shape), "symmetric": trainer.symmetric}
    info = {"iterations": boosted.n_rounds, **chosen, "notes": notes}
    return TrainedForest(tuple(map(Forest.of, boosted.forests)), info)


class _Trainer:
    """The engine, with the settings that follow from the options and from the whole training sample."""

    def __init__(
        self,
        data: TrainingSet,
        options: BoostingOptions,
        loss: str,
        seed: int,
        threads: int,
        quantile: float | None,
        flatness: Flatness | None,
    ) -> None:
        self.data, self.options, self.seed = data, options, seed
        self.has_classes = loss == "log_loss"
        n_classes = len(data.class_rows()) if self.has_classes else 2
        self.is_small = len(data.y) <= _SMALL
        self.has_many_classes = n_classes > 2
        stops = options.early_stopping
        self.stops = options.n_estimators is None if stops is None else stops
        # A quantile in a small leaf is biased, and a symmetric tree has many small leaves.
        suits = self.stops and options.max_depth is None and loss not in ("quantile", "absolute_error")
        self.symmetric = suits if options.symmetric is None else options.symmetric
        # Uneven weights make a leaf's sums noisier by Σw²/Σw, which the penalty has to match.
        l2 = options.l2_regularization * float(data.weight.sum()) / effective_events(data.weight)
        given = options.model_dump(include=_PASSED_ON, exclude_none=True)
        settings = (_SYMMETRIC if self.symmetric else _FREE) | given
        self.shapes = [_Shape(depth, settings["min_samples_leaf"]) for depth in self._depths()]
        """The default, and then those that early stopping may try."""
        self._engine: Callable[..., Boosted] = partial(
            fit_gradient_boosting,
            loss=loss,
            quantile=quantile,
            n_classes=n_classes,
            symmetric=self.symmetric,
            pair_search=True,
            l2_regularization=l2,
            flatness=flatness,
            seed=seed,
            threads=threads,
            **settings,
        )

    def _depths(self) -> Sequence[int]:
        if self.options.max_depth:
            return [self.options.max_depth]
        if not self.is_small:
            return [_MANY_CLASSES_DEPTH if self.has_many_classes else _DEPTHS[0]]
        return _DEPTHS[1:] if self.symmetric and has_few_events_per_feature(self.data) else _DEPTHS

    def rate(self, shape: _Shape) -> float:
        default = _rate_for(len(self.data.y), shape.max_depth, self.symmetric) if self.stops else FIXED_RATE
        return self.options.learning_rate or default

    def boost(
        self,
        part: TrainingSet,
        shape: _Shape,
        n_trees: int,
        held_out: TrainingSet | None = None,
        haste: int = 1,
    ) -> Boosted:
        return self._engine(
            *(part.x, part.y, part.weight),
            n_estimators=n_trees,
            learning_rate=self.rate(shape) * haste,
            validation=(held_out.x, held_out.y, held_out.weight) if held_out else None,
            **shape._asdict(),
        )


class _Pilots:
    """Forests that stop on held-out events. They choose the trees' shape and their number."""

    def __init__(self, trainer: _Trainer, fold: Fold | None) -> None:
        data, options, symmetric = trainer.data, trainer.options, trainer.symmetric
        n, self._trainer = len(data.y), trainer
        self._trains_again = fold is None and n <= (_PILOTED if symmetric else _SMALL)
        only_counts = symmetric and self._trains_again
        self._haste = _HASTE if only_counts and options.learning_rate is None else 1
        self._most = options.n_estimators or _MOST_TREES
        self._most_tried = -(-self._most // self._haste)

        holds_fewer = symmetric or (trainer.has_many_classes and not trainer.is_small)
        fraction = min(options.validation_fraction, (_FEWER_HELD_OUT if holds_fewer else _MOST_HELD_OUT) / n)
        n_pilots = int(np.clip(_ENOUGH_EVENTS // n, 1, _MOST_PILOTS)) if only_counts else 1
        seeds = [trainer.seed, *(derive_seed(trainer.seed, "pilot", k) for k in range(1, n_pilots))]
        splits = [fold or hold_out(data, fraction, seed, trainer.has_classes) for seed in seeds]
        self._n_training = len(splits[0].train)
        self._parts = [(_training_part(data, split), data.take(split.test)) for split in splits]
        self._grown: dict[_Shape, list[Boosted]] = {}

    def best_shape(self) -> _Shape:
        trainer = self._trainer
        n_held_out = sum(effective_events(held_out.weight) for _, held_out in self._parts)
        margin = _EVIDENCE / n_held_out if trainer.symmetric and trainer.has_classes else 0.0
        shape = _descend(trainer.shapes, self._least_loss, margin)
        chooses_leaves = trainer.symmetric and trainer.is_small and trainer.options.min_samples_leaf is None
        if trainer.has_classes or not chooses_leaves:
            return shape
        # Unlike a label, a target can lie so far out that a small leaf follows that one event.
        return min(shape, shape._replace(min_samples_leaf=_FREE["min_samples_leaf"]), key=self._least_loss)

    def final(self, shape: _Shape) -> Boosted:
        if not self._trains_again:
            return self._of(shape)[0]
        data = self._trainer.data
        # More events bear more trees.
        n_trees = round(self._n_rounds(shape) * self._haste * len(data.y) / self._n_training)
        return self._trainer.boost(data, shape, min(self._most, max(1, n_trees)))

    def notes(self, shape: _Shape) -> list[str]:
        if self._n_rounds(shape) < self._most_tried or self._trainer.options.n_estimators:
            return []
        return [f"The model was still improving at {self._most} trees. Try a larger `learning_rate`."]

    def _of(self, shape: _Shape) -> list[Boosted]:
        if shape not in self._grown:
            self._grown[shape] = [
                self._trainer.boost(training, shape, self._most_tried, held_out, self._haste)
                for training, held_out in self._parts
            ]
        return self._grown[shape]

    def _least_loss(self, shape: _Shape) -> float:
        return float(np.mean([pilot.validation_loss.min() for pilot in self._of(shape)]))

    def _n_rounds(self, shape: _Shape) -> float:
        return float(np.mean([pilot.n_rounds for pilot in self._of(shape)]))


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
