"""Each fold's cuts, which see that fold's training events alone, and their effect on the test events."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.config.working_points import WorkingPoint
from mvaflow.jsonfiles import write_json
from mvaflow.metrics.efficiency import efficiency, fraction
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.selection import Expectation, OtherEvents, measure_selection
from mvaflow.metrics.significance import punzi, quote_significance
from mvaflow.metrics.working_points import Choice, candidates, choose_cut
from mvaflow.models.rescaling import ScoreMap
from mvaflow.records import read_record
from mvaflow.studies.classification.summary import AtCut, AtWorkingPoint
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.subsets import Place


@dataclass(frozen=True)
class ChosenCuts:
    """A classifier's cuts, on the scale that its folds share."""

    default: float | None
    working_points: dict[str, Choice]
    scales: list[ScoreMap]
    """For each fold, from its own scores to that scale."""

    def joined(self, by_fold: Iterable[FloatArray]) -> FloatArray:
        """The folds' scores, one fold after the other, as the published model gives them."""
        return np.concatenate([scale(score) for scale, score in zip(self.scales, by_fold, strict=True)])


def save_cuts(folder: Path, by_place: Mapping[Place, ChosenCuts]) -> None:
    for place, chosen in by_place.items():
        write_json(folder / place.cuts_file, chosen)


def load_cuts(folder: Path, place: Place) -> ChosenCuts:
    return read_record(folder / place.cuts_file, ChosenCuts)


def choose_in_fold(
    goals: Mapping[str, tuple[WorkingPoint, Expectation]],
    training: WeightedRows,
    out_of_fold: FloatArray,
    systematics: Callable[[FloatArray], FloatArray],
    n_test: int,
) -> dict[str, Choice]:
    """Even the yields are estimated from the training rows, so no test event's weight moves a cut.

    `systematics` gives the relative uncertainty on b above each of some ascending cuts, on these rows.
    """
    among = candidates(training.is_signal, out_of_fold, training.sampling)
    systematic = systematics(among.cuts) if any(point.maximise for point, _ in goals.values()) else None
    test_ratio = n_test / len(training.rows)
    return {
        name: choose_cut(
            point,
            among,
            replace(expected, yields=expected.yields and training.totals),
            test_ratio,
            systematic,
        )
        for name, (point, expected) in goals.items()
    }


def measure_cut(
    score: FloatArray,
    cut: float,
    test: WeightedRows,
    expected: Expectation,
    systematic: Measurement,
    others: OtherEvents,
) -> AtCut:
    """The figures of merit, and the efficiency of each sample."""
    passed, margin = score > cut, score - cut
    figures = AtCut(
        cut=cut,
        error_rate=efficiency(passed != test.is_signal, test.balanced),
        **measure_selection(passed, test.is_signal, test.sampling, expected, others, systematic, margin),
    )
    return _with_samples(figures, margin, test) if len(test.events.sample_names) > 2 else figures


def sample_efficiencies(
    test: WeightedRows, passed: BoolArray, margin: FloatArray, names: Iterable[str]
) -> dict[str, Bounded | None]:
    """None for a sample without test events."""
    sample, found = test.events.sample[test.rows], {}
    for name in names:
        rows = np.flatnonzero(sample == test.events.sample_names.index(name))
        part = test.sampling.take(rows)
        found[name] = efficiency(passed[rows], part, margin[rows]) if part.weight.sum() > 0 else None
    return found


def _with_samples(figures: AtCut, margin: FloatArray, test: WeightedRows) -> AtCut:
    """Adds each sample's efficiency, and the samples for which their class's error extrapolates."""
    passed = margin > 0
    events = test.events
    sample, totals = events.sample[test.rows], np.bincount(events.sample, events.weight)
    is_signal = np.bincount(events.sample, events.y) > 0
    efficiencies, sparse = sample_efficiencies(test, passed, margin, events.sample_names), []
    for index, (name, measured) in enumerate(efficiencies.items()):
        if index < len(totals) and not passed[sample == index].any():
            share = totals[index] / totals[is_signal == is_signal[index]].sum()
            of_class = fraction(passed, test.sampling, test.is_signal == is_signal[index]).measured
            if share * (measured.high if measured else 1.0) > of_class.error:
                sparse.append(name)
    return replace(figures, sample_efficiency=efficiencies, sparse_samples=sparse)


def at_working_point(point: WorkingPoint, choice: Choice, figures: AtCut) -> AtWorkingPoint:
    figure = None
    if point.punzi_sigmas and (quoted := figures.quoted_significance) and figures.background_yield:
        figure = quote_significance(
            punzi(point.punzi_sigmas),
            figures.signal_efficiency,
            figures.background_yield,
            Measurement(quoted.systematic_uncertainty, 0.0),
            simulation_statistics=quoted.simulation_statistics,
        )
    return AtWorkingPoint(**vars(figures), limited=choice.limited, punzi=figure)
