"""Gradient boosting with its settings chosen inside the training sample, for any loss."""

from dataclasses import dataclass, replace
from typing import Any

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
_EVIDENCE = 5.0
"""Shallower symmetric trees must raise the held-out log-likelihood by this much. Less is mostly chance."""
_MIN_LEAF, _SYMMETRIC_MIN_LEAF = 20, 5
_HASTE, _PILOTED = 2, 400_000
"""Symmetric trees are many. A pilot with steps `_HASTE` times as long finds their number. That leaves time to
train again on all events, for up to `_PILOTED` of them."""
_PASSED_ON = {"subsample", "max_features", "max_bins", "n_iter_no_change"}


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
    rate = options.learning_rate or (
        float(np.clip(0.03 * (n / 10_000) ** 0.45, 0.03, 0.2)) if stops else FIXED_RATE
    )
    # Uneven weights make a leaf's sums noisier by Σw²/Σw, which the penalty has to match.
    l2 = options.l2_regularization * float(data.weight.sum()) / effective_events(data.weight)

    symmetric = options.symmetric
    if symmetric is None:
        symmetric = stops and options.max_depth is None and loss == "log_loss" and n_classes == 2

    def boost(
        part: TrainingSet, depth: int, n_trees: int, held_out: TrainingSet | None = None, haste: int = 1
    ) -> Boosted:
        return fit_gradient_boosting(
            *(part.x, part.y, part.weight),
            loss=loss,
            quantile=quantile,
            n_classes=n_classes,
            n_estimators=n_trees,
            max_depth=depth,
            learning_rate=rate * haste,
            min_samples_leaf=options.min_samples_leaf or (_SYMMETRIC_MIN_LEAF if symmetric else _MIN_LEAF),
            symmetric=symmetric,
            pair_search=True,
            l2_regularization=l2,
            validation=(held_out.x, held_out.y, held_out.weight) if held_out else None,
            flatness=flatness,
            seed=seed,
            threads=threads,
            **options.model_dump(include=_PASSED_ON),
        )

    many = n_classes > 2 and n > _SMALL
    depth, notes = options.max_depth or (_MANY_CLASSES_DEPTH if many else _DEPTHS[0]), []
    if not stops:
        boosted = boost(data.take(fold.train) if fold else data, depth, options.n_estimators or 100)
    else:
        again = fold is None and n <= (_PILOTED if symmetric else _SMALL)
        haste = _HASTE if symmetric and again and options.learning_rate is None else 1
        most_held_out = _FEWER_HELD_OUT if many or symmetric else _MOST_HELD_OUT
        fraction = min(options.validation_fraction, most_held_out / n)
        split = fold or hold_out(data, fraction, seed, loss == "log_loss")
        training, held_out = _training_part(data, split), data.take(split.test)
        most = options.n_estimators or _MOST_TREES
        most_tried = -(-most // haste)
        boosted = boost(training, depth, most_tried, held_out, haste)
        margin = _EVIDENCE / effective_events(held_out.weight) if symmetric and loss == "log_loss" else 0.0
        for shallower in _DEPTHS[1:] if options.max_depth is None and n <= _SMALL else ():
            other = boost(training, shallower, most_tried, held_out, haste)
            if boosted.validation_loss.min() - other.validation_loss.min() <= margin:
                break
            boosted, depth = other, shallower
        if boosted.n_rounds == most_tried and options.n_estimators is None:
            notes.append(f"The model was still improving at {most} trees. Try a larger `learning_rate`.")
        if again:
            # More events bear more trees.
            n_trees = round(boosted.n_rounds * haste * n / len(split.train))
            boosted = boost(data, depth, min(most, max(1, n_trees)))
    info = {"iterations": boosted.n_rounds, "max_depth": depth, "learning_rate": rate, "notes": notes}
    return TrainedForest(tuple(map(Forest.of, boosted.forests)), info)


def _training_part(data: TrainingSet, fold: Fold) -> TrainingSet:
    """Where few events are held out, a weight of zero costs less than a copy of all the others."""
    if len(fold.train) < 0.9 * len(data.y) or len(data.y) <= _SMALL:
        return data.take(fold.train)
    weight = np.zeros(len(data.y))
    weight[fold.train] = data.weight[fold.train]
    return replace(data, weight=weight)
