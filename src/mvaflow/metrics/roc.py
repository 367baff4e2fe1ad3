"""The ROC curve and the area under it, for weighted events and tied scores.

`y` is 1 for signal and 0 for background, an event passes if its score is above the cut, and negative
weights keep their sign.
"""

from dataclasses import dataclass, field

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.metrics.estimates import Estimate, difference
from mvaflow.metrics.measurement import Bounded, Measurement, proportion
from mvaflow.metrics.ranks import Ranking, rank
from mvaflow.metrics.sampling import Sampling
from mvaflow.parallel import cached_blocks

FEWEST_EVENTS = 10
"""A class that is worth fewer events than this cannot tell its own variance."""


@dataclass(frozen=True)
class RocCurve:
    """The efficiencies at every cut that changes them: −∞, and then each distinct score."""

    cuts: FloatArray
    signal_efficiency: FloatArray
    background_efficiency: FloatArray


@dataclass(frozen=True)
class Area(Estimate):
    """An area under the ROC curve, with each row's influence on it."""

    measured: Bounded
    curve: RocCurve = field(kw_only=True)

    @property
    def auc(self) -> Bounded:
        return self.measured


def auc(y: FloatArray, score: FloatArray, weight: FloatArray | None = None) -> float:
    """P(t_s > t_b) + ½ P(t_s = t_b), over all weighted pairs of a signal and a background event."""
    ranking, signal, background = _sorted_classes(y, score, weight)
    return float((signal * ranking.share_below(background)).sum() / signal.sum())


def measure_auc(y: FloatArray, score: FloatArray, sampling: Sampling) -> Area:
    """The AUC with DeLong's variance, extended to weights.

    A signal row's influence is w (F_b(t) − AUC)/Σw_s and a background row's is w (1 − F_s(t) − AUC)/Σw_b,
    where F is a class's share below t. Where a few events carry a class, they set the AUC, and so seem to
    have no influence on it. The error is then the largest that a proportion of so few events can have.
    """
    ranking, signal, background = _sorted_classes(y, score, sampling.weight)
    curve = _curve(ranking, signal, background)
    influence = ranking.share_below(background)
    value = float((signal * influence).sum() / signal.sum())
    signal_below, totals = ranking.share_below(signal), (signal.sum(), background.sum())
    for rows in cached_blocks(len(influence)):
        influence[rows] = (influence[rows] - value) * signal[rows] / totals[0]
        influence[rows] -= (signal_below[rows] - (1 - value)) * background[rows] / totals[1]
    del signal, background, signal_below
    influence = ranking.unsort(influence)
    is_signal = np.asarray(y) == 1
    n_events = min(sampling.effective_events(is_signal), sampling.effective_events(~is_signal))
    variance = sampling.variance(influence)
    measured, unseen = proportion(value, variance, n_events), 0.0
    if n_events < FEWEST_EVENTS and (widest := proportion(value, 0.0, n_events)).error > measured.error:
        measured, unseen = widest, widest.error**2 - variance
    return Area(measured, influence, sampling.fold_variance(variance), unseen, curve=curve)


def auc_difference(first: Area, second: Area, sampling: Sampling) -> Measurement:
    return difference(first, second, sampling)


def _sorted_classes(
    y: FloatArray, score: FloatArray, weight: FloatArray | None
) -> tuple[Ranking, FloatArray, FloatArray]:
    """The ranking, and in its order each row's weight as signal and as background."""
    if len(y) != len(score) or (weight is not None and len(weight) != len(score)):
        raise InputError("The labels, scores and weights differ in length.")
    ranking = rank(score)
    background = np.ones(len(y)) if weight is None else np.asarray(weight, np.float64).take(ranking.order)
    signal = background * (np.asarray(y) == 1).take(ranking.order)
    background -= signal
    for name, weights in (("signal", signal), ("background", background)):
        if not weights.sum() > 0:
            raise InputError(
                f"The {name} events' weights sum to {weights.sum():g}; the sum must be positive."
            )
    return ranking, signal, background


def _curve(ranking: Ranking, signal: FloatArray, background: FloatArray) -> RocCurve:
    def efficiency(weight: FloatArray) -> FloatArray:
        above = ranking.above(weight)
        above /= above[0]
        return above

    return RocCurve(np.concatenate([[-np.inf], ranking.values]), efficiency(signal), efficiency(background))
