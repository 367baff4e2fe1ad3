"""Allows for heavy events that could have passed a cut, and happened not to.

Σw² knows only the events that pass. Where a few heavy events carry much of a class, a tight cut often leaves
none of them, and the selected weight then looks both small and precise. So the events are put in bands of
weight, and the tail of each heavy band is continued beyond its last event, along that of the lighter ones.
An event here is a collision, which many light rows make as heavy as one large weight does.
"""

from collections.abc import Iterator

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.sampling import Sampling

_BAND_WIDTH = 4.0
"""The ratio of the weights at the two ends of a band."""
_MOST_BANDS = 16
HEAVY = 3.0
"""A band is heavy if its events weigh this many times more than the lighter ones, on average."""
_TAIL_EVENTS = 30
"""The highest scores of a band that describe its tail. Where so many pass, their Σw² needs no help."""


def unseen_variance(score: FloatArray, sampling: Sampling, cuts: FloatArray) -> FloatArray:
    """What to add to the variance of one class's weight above each cut.

    If k events of weight w pass where the tail predicts k + d, the selected weight lacks wd. That counts
    as an error, up to Poisson's w√d. The count itself rules out a d much above 2 + √k.
    """
    variance, size = np.zeros(len(cuts)), sampling.by_collision(np.abs(sampling.weight))
    leading = None
    for band, pool in _heavy_bands(size):
        leading = sampling.leading(score) if leading is None else leading
        scores = np.sort(leading.compress(band))
        passing = _n_above(scores, cuts)
        if (sparse := passing < min(_TAIL_EVENTS, len(scores))).any():
            predicted = _predicted(scores, np.sort(leading[pool]), cuts[sparse])
            lacking = np.clip(predicted - passing[sparse], 0, 2 + np.sqrt(passing[sparse]))
            # A collision's rows need not pass together, and may cancel. The tail shows how far they do.
            start = scores[-_TAIL_EVENTS - 1] if len(scores) > _TAIL_EVENTS else -np.inf
            tail = band & (leading >= start)
            together = sampling.by_collision(sampling.weight * (score >= start))[tail]
            square = np.square(size[band]).mean() * np.square(together).sum() / np.square(size[tail]).sum()
            variance[sparse] += square * np.minimum(lacking, lacking**2)
    return variance


def unseen_efficiency_variance(score: FloatArray, sampling: Sampling, cuts: FloatArray) -> FloatArray:
    """The same for an efficiency, which also depends on the heavy events that could have failed."""
    share = sampling.as_shares()
    return unseen_variance(score, share, cuts) + unseen_variance(-score, share, -np.nextafter(cuts, np.inf))


def _heavy_bands(size: FloatArray) -> Iterator[tuple[BoolArray, BoolArray]]:
    """Each heavy band's events, and its pool: those events and all lighter ones."""
    if not len(size) or size.max() <= HEAVY * size.min():
        return
    pool = np.sort(size[size > 0])
    for _ in range(_MOST_BANDS if len(pool) else 0):
        # The margin keeps rounding from parting equal weights that lie on an edge.
        edge = pool[-1] / _BAND_WIDTH * (1 + 1e-6)
        lighter, band = np.split(pool, [np.searchsorted(pool, edge, "right")])
        if not len(lighter):
            return
        if band.mean() > HEAVY * lighter.mean():
            yield (in_pool := (size > 0) & (size <= pool[-1])) & (size > edge), in_pool
        pool = lighter


def _predicted(band: FloatArray, pool: FloatArray, cuts: FloatArray) -> FloatArray:
    """The number of a band's events to expect above each cut, from its sorted scores and its pool's.

    With S the share of the pool above a score, the band's tail is taken to fall as S^γ, which holds for any
    scale of scores. Hill's estimator gives γ from the m highest events, with a relative error of 1/√m. A
    band that falls faster than its pool, γ > 1, is believed only as far as 2 + 2/m such errors allow, and so
    never on the word of one event.
    """
    highest = np.arange(max(len(band) - _TAIL_EVENTS - 1, 0), len(band))
    places = _places(band, pool, highest)
    start, tail = (places[0], places[1:]) if len(band) > _TAIL_EVENTS else (len(pool) + 1, places)
    m = len(tail)
    exponent = m / np.log(start / tail).sum()
    # Wilson and Hilferty's form of the gamma distribution's quantile.
    least = exponent * (1 - 1 / (9 * m) - (2 + 2 / m) / (3 * m**0.5)) ** 3
    return m * np.minimum((_n_above(pool, cuts) + 0.5) / start, 1) ** max(least, min(exponent, 1))


def _places(band: FloatArray, pool: FloatArray, rows: FloatArray) -> FloatArray:
    """The places of these rows of the band in the pool, from the top. Tied rows are spread evenly."""
    scores = band[rows]
    pool_ties, band_ties = (
        np.searchsorted(among, scores, "right") - np.searchsorted(among, scores) for among in (pool, band)
    )
    among_ties = np.searchsorted(band, scores, "right") - rows
    return _n_above(pool, scores) + among_ties * (pool_ties + 1) / (band_ties + 1)


def _n_above(ascending: FloatArray, cuts: FloatArray) -> FloatArray:
    return len(ascending) - np.searchsorted(ascending, cuts, "right")
