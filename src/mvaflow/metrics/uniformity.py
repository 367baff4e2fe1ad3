"""Measures how far a class's efficiency is from flat in one or two spectators, at several cuts at once."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.ranks import rank
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import shares_below

EFFICIENCIES = (0.9, 0.7, 0.5, 0.3, 0.1)
"""Of the class, at the cuts over which the non-uniformity is averaged."""
_TIGHT = (0.05, 0.02, 0.01)
_EVENTS_PER_BIN = 200


def efficiencies_of(side: str) -> tuple[float, ...]:
    """Of the class, at all the cuts at which it should be flat. A background is cut harder than a signal."""
    return EFFICIENCIES + _TIGHT * (side == "background")


def bins_along(n_events: float, n_spectators: int) -> int:
    """How many bins each spectator gets, for this many effective events."""
    return int(np.clip((n_events / _EVENTS_PER_BIN) ** (1 / n_spectators), 2, 20 if n_spectators == 1 else 5))


def equal_bins(spectators: Sequence[FloatArray], weight: FloatArray, n_along: int) -> IntArray:
    """Bins of equal weight in the first spectator, each cut again in the next. Missing values are apart."""
    bins = np.zeros(len(weight), np.intp)
    for values in spectators:
        place = np.empty(len(weight))
        for number in np.flatnonzero(np.bincount(bins)):
            rows = np.flatnonzero(bins == number)
            place[rows] = np.minimum(shares_below(values[rows], weight[rows]) * n_along, n_along - 1)
        bins = bins * (n_along + 1) + np.nan_to_num(place, nan=n_along).astype(np.intp)
    return bins


def passing(score: FloatArray, weight: FloatArray, efficiencies: Sequence[float]) -> FloatArray:
    """Events × cuts: 1/ε for an event that passes, and else 0. Its mean in a bin is εⱼ/ε.

    Equal scores pass together, so ε is only the nearest that a cut can give.
    """
    ranking = rank(score)
    passed = ranking.unsort(ranking.share_below(weight[ranking.order]))[:, None] > 1 - np.array(efficiencies)
    efficiency = weight @ passed / weight.sum()
    return passed / np.where(efficiency > 0, efficiency, np.inf)


def spread(values: FloatArray, bins: IntArray, sampling: Sampling) -> Measurement:
    """The standard deviation between the bins' means of `values`, in quadrature averaged over its columns.

    What chance alone would give is taken out. With the deviations dⱼ and their covariance Cⱼ in a bin that
    has the share sⱼ of the weight, the square is Σsⱼ(|dⱼ|² − tr Cⱼ), of variance Σsⱼ²(2 tr Cⱼ² + 4dⱼᵀCⱼdⱼ).
    """
    weight = sampling.weight / sampling.weight.sum()
    terms = (values - weight @ values) * (weight / values.shape[1] ** 0.5)[:, None]
    share = np.bincount(bins, weight)
    filled = share > 0
    share = share[filled]
    deviations = np.column_stack([np.bincount(bins, term)[filled] for term in terms.T]) / share[:, None]
    independent = np.column_stack([sampling.by_collision_in(bins, term)[1] for term in terms.T])
    covariance = independent.T @ independent
    squares = sampling.squares_in(bins, weight)
    noise = squares[filled] / squares.sum() * (1 - share) / share**2
    square = max(float(share @ (np.square(deviations).sum(axis=1) - noise * np.trace(covariance))), 0.0)
    by_chance = np.square(share * noise).sum() * np.square(covariance).sum()
    # The deviations seen hold their own noise, which makes this sum too large by `by_chance`.
    seen = (share**2 * noise) @ np.einsum("jk,kl,jl->j", deviations, covariance, deviations)
    error = np.sqrt(2 * by_chance + 4 * max(seen - by_chance, 0))
    value = square**0.5
    return Measurement(
        value, float(max((square + error) ** 0.5 - value, value - max(square - error, 0) ** 0.5))
    )


def non_uniformity(score: FloatArray, bins: IntArray, sampling: Sampling) -> Measurement:
    """The relative standard deviation of the efficiency between bins, averaged over `EFFICIENCIES`."""
    return spread(passing(score, sampling.weight, EFFICIENCIES), bins, sampling)
