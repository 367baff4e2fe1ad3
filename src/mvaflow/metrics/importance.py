"""What a classifier loses without each feature."""

from collections.abc import Callable, Sequence

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.estimates import Estimate, difference
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.roc import measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.parallel import thread_map

Figure = Callable[[FloatArray, FloatArray, Sampling], Estimate]
"""From the labels and the predictions to a figure of merit, which is higher for a better classifier."""


def permutation_importance(
    predict: Callable[[FloatArray], FloatArray],
    x: FloatArray,
    y: FloatArray,
    sampling: Sampling,
    columns: Sequence[int],
    seed: int,
    threads: int = 1,
    figure: Figure = measure_auc,
) -> list[Measurement]:
    """The fall in a `figure`, with its paired error, when each of `columns` is shuffled among the events.

    An event lends its value in proportion to the size of its weight, with all classes alike, so that the
    shuffled feature keeps its distribution. For equal weights and equal classes that is a permutation.
    """
    size = np.abs(sampling.weight)
    totals = np.bincount(label := y.astype(np.intp), size)
    size /= totals[label]
    donors = np.searchsorted(np.cumsum(size), len(totals) * (np.arange(len(y)) + 0.5) / len(y))
    np.random.default_rng(seed).shuffle(donors)
    intact = figure(y, predict(x), sampling)

    def fall(column: int) -> Measurement:
        shuffled = x.copy()
        shuffled[:, column] = x[donors, column]
        return difference(intact, figure(y, predict(shuffled), sampling), sampling)

    return thread_map(fall, columns, threads)
