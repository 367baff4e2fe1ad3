"""The figures of merit of one cut."""

import math
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.efficiency import Fraction, fraction
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.purity import purity
from mvaflow.metrics.records import QuotedSignificance
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.significance import FORMULAS, measure_significance, quote_significance


@dataclass(frozen=True)
class Expectation:
    """What the data hold before the cut."""

    signal_prior: float | None = None
    """None where the user gave none."""
    yields: tuple[float, float] | None = None
    """Of signal and background; None where the weights are not yields."""
    background_uncertainty: float = 0.0
    """Relative to b."""
    formula: str = "asimov"
    """The significance to quote."""
    simulation_statistics: bool = True
    """Whether b will be known no better than these simulated events tell it."""
    emptied_weight: float = 0.0
    """The weights of one event of each background sample of which none is selected, in quadrature."""

    @property
    def prior_source(self) -> str:
        return "signal_prior" if self.signal_prior is not None else "yields" if self.yields else "default"

    @property
    def prior(self) -> float:
        """`signal_prior` if given, else the yields' share, else ½: a file's size never becomes a prior."""
        if self.signal_prior is not None:
            return self.signal_prior
        return self.yields[0] / sum(self.yields) if self.yields else 0.5


@dataclass(frozen=True)
class OtherEvents:
    """The events that the yields were summed from, beside those that the cut is measured on."""

    share: float = 0.0
    """Of all events."""
    variances: tuple[float, float] = (0.0, 0.0)
    """What they give the yield of the signal and that of the background."""
    untested: tuple[float, float] = (0.0, 0.0)
    """The `UntestedRows.efficiency_variance` of the two classes, at this cut."""


_NO_OTHERS = OtherEvents()


@dataclass(frozen=True)
class Passing:
    """How the signal and the background pass a cut."""

    efficiencies: tuple[Bounded, Bounded]
    correlation: float
    summed: tuple[float, float] = (0.0, 0.0)
    """What it adds to the variance of Yε over Y² that these rows are part of the sum of weights Y."""
    yield_correlation: float = 0.0


class Merit(TypedDict):
    signal_efficiency: Bounded
    background_efficiency: Bounded
    purity: Bounded
    signal_yield: NotRequired[Measurement]
    background_yield: NotRequired[Measurement]
    significance: NotRequired[dict[str, Measurement]]
    quoted_significance: NotRequired[QuotedSignificance]


class SelectionFigures(Merit):
    effective_events: dict[str, float]


def measure_selection(
    passed: BoolArray,
    is_signal: BoolArray,
    sampling: Sampling,
    expected: Expectation,
    others: OtherEvents = _NO_OTHERS,
    systematic: Measurement | None = None,
    margin: FloatArray | None = None,
) -> SelectionFigures:
    """Efficiencies and purity; with yields, the selected yields and their significance too.

    `systematic` is the relative uncertainty on b from all declared sources; by default
    `background_uncertainty` is the only one. `margin` is as in `fraction`.
    """
    classes = (is_signal, ~is_signal)
    signal, background = (
        fraction(passed, sampling, among, margin, untested)
        for among, untested in zip(classes, others.untested, strict=True)
    )
    are_tied = sampling.ties(is_signal)
    correlation = sampling.correlation(signal.influence, background.influence) if are_tied else 0.0
    passing = Passing((signal.measured, background.measured), correlation)
    if expected.yields:
        (of_s, added_to_s), (of_b, added_to_b) = (
            _yield_influence(part, sampling, among, 1 - others.share)
            for part, among in zip((signal, background), classes, strict=True)
        )
        correlation = sampling.correlation(of_s, of_b) if are_tied else 0.0
        passing = replace(passing, summed=(added_to_s, added_to_b), yield_correlation=correlation)
    return {
        **figures_of_merit(passing, expected, others, systematic),
        "effective_events": {
            "signal": sampling.effective_events(passed & is_signal),
            "background": sampling.effective_events(passed & ~is_signal),
        },
    }


def figures_of_merit(
    passing: Passing, expected: Expectation, others: OtherEvents, systematic: Measurement | None
) -> Merit:
    signal, background = passing.efficiencies
    figures: Merit = {
        "signal_efficiency": signal,
        "background_efficiency": background,
        "purity": purity(
            signal.scaled(expected.prior), background.scaled(1 - expected.prior), passing.correlation
        ),
    }
    if expected.yields:
        s, b = map(
            _selected_yield,
            passing.efficiencies,
            expected.yields,
            passing.summed,
            others.variances,
            others.untested,
        )
        correlation = passing.yield_correlation
        if expected.prior_source == "yields":
            figures["purity"] = purity(s, b, correlation)
        figures["signal_yield"] = Measurement(s.value, s.error)
        figures["background_yield"] = Measurement(b.value, b.error)
        figures["significance"] = {
            formula: measure_significance(formula, s, b, expected.background_uncertainty, correlation)
            for formula in FORMULAS
        }
        systematic = systematic or Measurement(expected.background_uncertainty, 0.0)
        quoted, unlimited = (
            quote_significance(expected.formula, s, b, systematic, correlation, included)
            for included in (expected.simulation_statistics, False)
        )
        with_emptied = None
        if expected.emptied_weight and expected.simulation_statistics:
            # Such an event is taken to pass the cut as often as the rest of the background does.
            relative = math.hypot(systematic.value, expected.emptied_weight / expected.yields[1])
            wider = Measurement(relative, systematic.error * systematic.value / relative)
            with_emptied = quote_significance(expected.formula, s, b, wider, correlation)
        figures["quoted_significance"] = QuotedSignificance(
            quoted.value,
            quoted.error,
            expected.formula,
            systematic.value,
            expected.simulation_statistics,
            unlimited,
            with_emptied,
        )
    return figures


def _yield_influence(
    passing: Fraction, sampling: Sampling, among: BoolArray, share: float
) -> tuple[FloatArray, float]:
    """The influence on Yε over Y, where these rows are a `share` of Y, and how much more it varies than ε."""
    influence = sampling.weight * among
    influence *= passing.measured.value * share / influence.sum()
    influence += passing.influence
    return influence, sampling.variance(influence) - passing.variance


def _selected_yield(
    efficiency: Bounded, total: float, summed: float, others_variance: float, untested: float
) -> Bounded:
    """Y ε. Unless it was given, Y is a sum of weights, of the measured rows and of the others."""
    # Heavy ones among the others are in the error of ε already, and count once.
    of_others = max((efficiency.value / total) ** 2 * others_variance - untested, 0.0)
    added = summed + of_others
    error = max(efficiency.error**2 + added, 0.0) ** 0.5
    down, up = (
        max((efficiency.value - end) ** 2 + added, 0.0) ** 0.5 for end in (efficiency.low, efficiency.high)
    )
    selected = Bounded(efficiency.value, error, max(efficiency.value - down, 0.0), efficiency.value + up)
    return selected.scaled(total)
