"""What a classifier loses without each feature."""

from collections.abc import Callable, Sequence

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.roc import auc_difference, measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.parallel import thread_map


def permutation_importance(
    predict: Callable[[FloatArray], FloatArray],
    x: FloatArray,
    y: FloatArray,
    sampling: Sampling,
    columns: Sequence[int],
    seed: int,
    threads: int = 1,
) -> list[Measurement]:
    """The fall in AUC, with its paired error, when each of `columns` is shuffled among the events.

    An event lends its value in proportion to the size of its weight, with both classes alike, so that the
    shuffled feature keeps its distribution. For equal weights and equal classes that is a permutation.
    """
    size = np.abs(sampling.weight)
    size /= np.where(y == 1, size[y == 1].sum(), size[y != 1].sum())
    donors = np.searchsorted(np.cumsum(size), 2 * (np.arange(len(y)) + 0.5) / len(y))
    np.random.default_rng(seed).shuffle(donors)
    intact = measure_auc(y, predict(x), sampling)

    def fall(column: int) -> Measurement:
        shuffled = x.copy()
        shuffled[:, column] = x[donors, column]
        return auc_difference(intact, measure_auc(y, predict(shuffled), sampling), sampling)

    return thread_map(fall, columns, threads)
