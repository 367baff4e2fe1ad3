"""A figure together with what each row adds to it, so that two figures of the same events can be compared."""

from dataclasses import dataclass, replace

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling


@dataclass(frozen=True)
class Estimate:
    measured: Measurement
    influence: FloatArray
    fold_variance: float = 0.0
    """The part of the variance that comes from the correlation between folds."""
    unseen_variance: float = 0.0
    """The part that too few effective events cannot show."""


def difference(first: Estimate, second: Estimate, sampling: Sampling) -> Measurement:
    """`first` minus `second` on the same events: the fluctuations that they share cancel.

    The correlation between folds can at most double what is left.
    """
    paired = replace(sampling, variance_factor=1.0).variance(first.influence - second.influence)
    variance = paired + min(first.fold_variance + second.fold_variance, paired)
    variance += max(first.unseen_variance, second.unseen_variance) * (paired > 0)
    return Measurement(first.measured.value - second.measured.value, variance**0.5)
