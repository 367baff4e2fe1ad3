"""Chooses a cut. Give it out-of-fold training scores, and measure the cut on other events."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.heavy_events import unseen_variance
from mvaflow.metrics.purity import bayes_purity
from mvaflow.metrics.ranks import rank
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import Expectation
from mvaflow.metrics.significance import punzi, significance


@dataclass(frozen=True)
class Candidates:
    """Every cut that selects something, loosest first."""

    cuts: FloatArray
    signal_efficiency: FloatArray
    background_efficiency: FloatArray
    background_events: FloatArray
    """The effective number that pass."""
    assured_events: FloatArray
    """The same, b² over its variance, if that allows for heavy events that could have passed."""


@dataclass(frozen=True)
class Choice:
    cut: float
    limited: bool
    """The goal called for a cut that leaves too few background events, or no cut reaches it."""


def candidates(is_signal: BoolArray, score: FloatArray, sampling: Sampling) -> Candidates:
    """Cuts halfway between neighbouring scores, so that rounding a cut or a score moves no event."""
    ranking = rank(score)
    background = sampling.reweighted(sampling.weight * ~is_signal / sampling.weight[~is_signal].sum())
    s, b, squares = (
        ranking.above(values[ranking.order])[:-1]
        for values in (sampling.weight * is_signal, background.weight, background.squares(score))
    )
    values = np.clip(ranking.values, -1e300, 1e300)
    halfway = np.where(
        values[:-1] / 2 + values[1:] / 2 < values[1:], values[:-1] / 2 + values[1:] / 2, values[:-1]
    )
    cuts = np.append(values[0] - max(1.0, abs(values[0])), halfway)
    unseen = unseen_variance(score[~is_signal], background.take(~is_signal), cuts)
    assured = _effective_events(b, squares + unseen)
    return Candidates(cuts, s / s[0], b / b[0], _effective_events(b, squares), assured)


def _effective_events(total: FloatArray, variance: FloatArray) -> FloatArray:
    return np.divide(total * total, variance, out=np.zeros(len(total)), where=(total > 0) & (variance > 0))


def _background_uncertainty(
    expected: Expectation, systematic: FloatArray | float, events: FloatArray
) -> FloatArray:
    """The relative uncertainty on b that a quoted significance has, if so many effective events pass.

    The statistical part is Poisson's even for a given yield, which would make b exact where nothing is cut.
    """
    with np.errstate(divide="ignore"):
        return np.hypot(systematic, events**-0.5 if expected.simulation_statistics else np.zeros(len(events)))


def choose_cut(
    point: WorkingPoint,
    among: Candidates,
    expected: Expectation,
    test_ratio: float = 1.0,
    systematic: FloatArray | None = None,
) -> Choice:
    """The cut that best meets the goal, of those that leave enough background events.

    `test_ratio` is the size of the test sample over that of this one: if smaller, it sets the limit.
    `systematic` is as in `measure_selection`, for each candidate. The simulation's statistics are those that
    the test sample will have.
    """
    signal, background = among.signal_efficiency, among.background_efficiency
    if point.signal_efficiency is not None:  # This cut rests on signal events alone.
        return Choice(float(among.cuts[np.flatnonzero(signal >= point.signal_efficiency - 1e-12)[-1]]), False)
    # A goal that pays for the error of b can weigh unseen heavy events itself, while that error is below b.
    pays = point.maximise is not None and expected.simulation_statistics
    events, assured = (n * min(test_ratio, 1.0) for n in (among.background_events, among.assured_events))
    least = point.least_background_events(expected.simulation_statistics)
    allowed = ((events if pays else assured) >= least - 1e-9) & (assured >= 1)
    allowed[0] = True
    if point.maximise is not None:
        assert expected.yields is not None
        s, b = expected.yields[0] * signal, expected.yields[1] * background
        declared = expected.background_uncertainty if systematic is None else systematic
        relative = _background_uncertainty(expected, declared, among.assured_events * test_ratio)
        formula = punzi(point.punzi_sigmas) if point.punzi_sigmas else point.maximise
        merit = np.nan_to_num(significance(formula, s, b, relative), nan=-np.inf)
        best = np.where(allowed, merit, -np.inf).argmax()
        return Choice(
            float(among.cuts[best]), bool(merit[best] < merit.max() and _near_limit(among, best, allowed))
        )
    if point.background_efficiency is not None:
        merit, goal = -background, -point.background_efficiency
    else:
        assert point.purity is not None
        merit, goal = np.nan_to_num(bayes_purity(signal, background, expected.prior)), point.purity
    reached = allowed & (merit >= goal - 1e-12)
    best = reached.argmax() if reached.any() else np.where(allowed, merit, -np.inf).argmax()
    return Choice(float(among.cuts[best]), not reached.any())


def _near_limit(among: Candidates, best: np.intp, allowed: BoolArray) -> bool:
    """A maximum within noise of the tightest cut allowed may only be the edge of the allowed range."""
    return bool(among.background_efficiency[best] < 2 * among.background_efficiency[allowed].min())
