"""Computes the curves of the scores, for the plots and the cut explorer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.events.columns import is_text
from mvaflow.metrics.distributions import efficiency_ratio, histogram
from mvaflow.metrics.edges import bin_edges, bins_for, class_edges, log_odds, log_odds_edges
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.purity import bayes_purity
from mvaflow.metrics.records import Histogram
from mvaflow.metrics.roc import Area, RocCurve
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import Expectation, Merit
from mvaflow.metrics.selection_curve import selection_curve
from mvaflow.studies.classification.curves import AgainstCut, Outputs, RocPoints, Sculpting
from mvaflow.studies.classification.evaluation.untested import Untested
from mvaflow.studies.classification.summary import AtCut
from mvaflow.studies.shared.events.rows import WeightedRows

MOST_SPECTATORS = 12


def thin(area: Area, n_points: int = 150) -> Area:
    """The same area with a short curve, whose points are spread along it and into the background's tail."""
    curve = area.curve
    # Negative weights make the curve turn back, and the search needs an ordered one.
    background = np.minimum.accumulate(curve.background_efficiency)
    along = np.minimum.accumulate(curve.signal_efficiency) + background
    tail = np.geomspace(1, background[background > 0][-1], n_points // 3)
    points = [np.searchsorted(-along, -np.linspace(2, 0, n_points)), np.searchsorted(-background, -tail)]
    kept = np.unique(np.concatenate([*points, [0, len(along) - 1]]).clip(max=len(along) - 1))
    return replace(area, curve=RocCurve(*(values[kept] for values in vars(curve).values())))


def roc_points(curve: RocCurve, expected: Expectation) -> RocPoints:
    signal, background = curve.signal_efficiency, curve.background_efficiency
    rejection = np.divide(
        1, background, out=np.full(len(background), np.nan), where=(background > 0) & (signal > 0)
    )
    return RocPoints(signal, background, rejection, bayes_purity(signal, background, expected.prior))


def round_grid(low: float, high: float) -> FloatArray:
    """50 to 125 even steps from `low` to `high`, at the round numbers that a reader would type as a cut."""
    power = math.floor(math.log10((high - low) / 125))
    step = next(step for step in (1, 2, 5, 10) if (high - low) / (step * 10.0**power) <= 125)
    first, last = math.ceil(low / (step * 10.0**power)), math.floor(high / (step * 10.0**power))
    return np.array([float(f"{k * step}e{power}") for k in range(first, last + 1)])


def against_cut(
    score: FloatArray,
    curve: RocCurve,
    figures: AtCut,
    test: WeightedRows,
    expected: Expectation,
    systematics: Callable[[FloatArray], FloatArray],
    untested: Untested,
) -> AgainstCut:
    """`systematics` gives the relative uncertainty on b above each of some ascending cuts."""
    even = round_grid(*class_edges(score, test.is_signal)[[0, -1]])
    below = score.min() - (even[1] - even[0])
    ends = [max(below, 0.0) if score.min() > 0 else below, score.max()]
    cuts = np.unique(np.concatenate([even, curve.cuts[::2], ends, [figures.cut]]))
    cuts = cuts[(np.abs(cuts) < 1e300) | (cuts == figures.cut)]
    index = int(np.searchsorted(cuts, figures.cut))
    along = selection_curve(
        score, test.is_signal, test.sampling, cuts, expected, untested.at_cuts(cuts), systematics(cuts)
    )

    def column(key: str) -> FloatArray:
        measured = [cast(Mapping[str, Measurement], at_cut)[key] for at_cut in along]
        # The same numbers but for the order of summation; the explorer should show the summary's.
        measured[index] = getattr(figures, key)
        return np.transpose([(entry.value, entry.error) for entry in measured])

    signal, background, purity = map(column, ("signal_efficiency", "background_efficiency", "purity"))
    significance = column("quoted_significance") if expected.yields else (None, None)
    return AgainstCut(
        cuts,
        index,
        signal_efficiency=signal[0],
        signal_error=signal[1],
        background_efficiency=background[0],
        background_error=background[1],
        purity=purity[0],
        purity_error=purity[1],
        significance=significance[0],
        significance_error=significance[1],
        background_uncertainty=_uncertainty_on_b(along) if expected.yields else None,
    )


def _uncertainty_on_b(along: list[Merit]) -> FloatArray:
    relative = np.full(len(along), np.nan)
    for i, figures in enumerate(along):
        quoted, b = figures["quoted_significance"], figures["background_yield"]
        if b.value > 0:
            statistical = quoted.simulation_statistics * b.error / b.value
            relative[i] = np.hypot(quoted.systematic_uncertainty, statistical)
    return relative


def outputs(parts: Mapping[str, tuple[WeightedRows, FloatArray]], cut: float) -> Outputs:
    """Histograms of the score, by part of the split and by class."""
    test, test_score = parts["test"]
    stretched = log_odds_edges(test_score, test.is_signal)
    edges = class_edges(test_score, test.is_signal) if stretched is None else stretched

    def by_class(rows: WeightedRows, score: FloatArray) -> dict[str, Histogram]:
        score = score if stretched is None else log_odds(score)
        classes = {name: np.flatnonzero(among) for name, among in rows.classes.items()}
        return {name: histogram(score[own], rows.sampling.take(own), edges) for name, own in classes.items()}

    in_score = edges if stretched is None else 1 / (1 + np.exp(-edges))
    return Outputs(in_score, cut, by_class(*parts["train"]), by_class(*parts["test"]), stretched is not None)


def sculpting(test: WeightedRows, passed: Mapping[str, BoolArray], spectators: list[str]) -> list[Sculpting]:
    """The background's distribution in each numerical spectator, before and after each classifier's cut."""
    background = ~test.is_signal
    sampling = test.sampling.take(background)
    n_bins = bins_for(np.median([np.count_nonzero(passing & background) for passing in passed.values()]))
    shapes = []
    numerical = [name for name in spectators if not is_text(test.events.spectators[name])]
    for name in numerical[:MOST_SPECTATORS]:
        values = test.events.spectators[name][test.rows[background]].astype(np.float64)
        edges = bin_edges(values, n_bins)
        after = {
            classifier: histogram(
                values, Sampling(sampling.weight * passing[background], sampling.group), edges
            )
            for classifier, passing in passed.items()
        }
        ratio = {
            classifier: efficiency_ratio(values, passing[background], sampling, edges)
            for classifier, passing in passed.items()
        }
        shapes.append(Sculpting(name, edges, histogram(values, sampling, edges), after, ratio))
    return shapes
