"""What each variation does to a classifier's selection. The model and the cut stay the nominal ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.efficiency import fraction, weight_above
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.shifts import by_source, error_of_total, in_quadrature, total_shift
from mvaflow.studies.classification.curves import AgainstCut, TradeOff
from mvaflow.studies.classification.evaluation.cuts import ChosenCuts
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs
from mvaflow.studies.classification.summary import AtCut, Shifts, ShiftSizes, SystematicUncertainty
from mvaflow.studies.shared.events.rows import CLASSES
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.training.scores import Scored

NOMINAL_EVENTS = 1000
"""The size of the data that the statistical uncertainty is shown for, where there are no yields."""
_MOST_KEPT_ROWS = 4_000_000
"""Of all entries together, at about 50 bytes each. More are made again for each figure, one at a time."""
_Entry = tuple[str, str, VariedRows, FloatArray]


@dataclass(frozen=True)
class Systematics:
    """Those of one classifier. Its quoted significances and its curves take them from here."""

    study: EvaluationInputs
    classifier: str
    chosen: ChosenCuts
    scores: FloatArray
    """Of the nominal test events."""
    _known_totals: dict[tuple[bytes, bool], FloatArray] = field(default_factory=dict, init=False)

    def in_test(self, cut: float) -> Measurement:
        """The relative uncertainty on b from the test events above the cut."""
        if not self.study.stored.events.variations:
            return Measurement(self.study.expected.background_uncertainty, 0.0)
        test, passed, shifts = self.study.test, self.scores > cut, []
        for _, source, rows, varied in self._tested():
            paired, before, after = rows.of_class(is_signal=False)
            shifts.append((source, paired.shift_at(self.scores[before], varied[after], cut)))
        total = float(self.along_curve(np.array([cut]))[0])
        nominal = fraction(passed, test.sampling, ~test.is_signal).measured
        return Measurement(total, error_of_total(total, shifts, nominal))

    def along_curve(self, cuts: FloatArray) -> FloatArray:
        """The value of `in_test` above each of the ascending `cuts`. No shift counts if nothing passes."""
        test = self.study.test
        if not test.events.variations:
            return np.full(len(cuts), float(self.study.expected.background_uncertainty))
        passing = weight_above(self.scores, test.sampling.weight * ~test.is_signal, cuts) / test.totals[1]
        relative = np.divide(self._total(cuts, False), passing, out=np.zeros(len(cuts)), where=passing > 0)
        return np.hypot(relative, self.study.expected.background_uncertainty)

    def uncertainty(self, shifts: Mapping[str, Shifts], nominal: AtCut) -> SystematicUncertainty:
        """Each source as measured, and their total without the noise."""
        expected, cuts = self.study.expected, np.array([nominal.cut])

        def sizes(signal: FloatArray, background: FloatArray) -> ShiftSizes:
            efficiencies = float(signal), float(background)
            yields = [total * size for total, size in zip(expected.yields or (), efficiencies, strict=False)]
            return ShiftSizes(*efficiencies, *yields)

        signal = by_source((shift.source, shift.signal_efficiency.value) for shift in shifts.values())
        background = by_source((shift.source, shift.background_efficiency.value) for shift in shifts.values())
        flat = expected.background_uncertainty * nominal.background_efficiency.value
        total = sizes(self._total(cuts, True)[0], np.hypot(self._total(cuts, False)[0], flat))
        sources = {source: sizes(signal[source], background[source]) for source in signal}
        return SystematicUncertainty(**vars(total), sources=sources)

    def shifts(self, cut: float) -> dict[str, Shifts]:
        """Each entry's effect on the test events."""
        test, shifts = self.study.test, {}
        for name, source, rows, varied in self._tested():
            figures = {}
            for label, total in zip(CLASSES, self.study.expected.yields or (None, None), strict=True):
                paired, before, after = rows.of_class(label == "signal")
                at_cut = self.scores[before], varied[after], cut
                figures[f"{label}_efficiency"] = paired.shift_at(*at_cut)
                figures[f"{label}_rate"] = paired.shift(before[before], after[after])
                if total is not None:
                    figures[f"{label}_yield"] = paired.shift_at(*at_cut, test.share).scaled(total)
            shifts[name] = Shifts(source, **figures)
        return shifts

    def signed_shifts(self, cut: float) -> FloatArray:
        """How `background_uncertainty` and then each source move the background above the cut, upwards."""
        test, cuts = self.study.test, np.array([cut])
        passing = weight_above(self.scores, test.sampling.weight * ~test.is_signal, cuts)[0] / test.totals[1]
        sources: dict[str, float] = {}
        for source, _, (shift,) in self._curves(cuts):
            sources[source] = max(sources[source], -shift, key=abs) if source in sources else shift
        return np.array([self.study.expected.background_uncertainty * passing, *sources.values()])

    def trade_off(self, table: AgainstCut) -> TradeOff:
        """The relative uncertainties on a signal that is counted as n − b, at each cut of `table`.

        The statistical one is √(s + b)/s. The systematic one is the shift of s + b over s, and σ_b/s.
        """
        expected = self.study.expected
        totals = expected.yields or (NOMINAL_EVENTS * expected.prior, NOMINAL_EVENTS * (1 - expected.prior))
        s, b = totals[0] * table.signal_efficiency, totals[1] * table.background_efficiency
        sizes = by_source(
            (source, totals[0] * of_signal + totals[1] * of_background)
            for source, of_signal, of_background in self._curves(table.cuts)
        )
        shift = in_quadrature([*sizes.values(), expected.background_uncertainty * b])
        signal = np.where((s > 0) & table.has_enough_background, s, np.nan)
        flat = expected.background_uncertainty * table.background_efficiency
        return TradeOff(
            statistical=np.sqrt(np.maximum(s + b, 0)) / signal,
            systematic=shift / signal,
            signal_band=self._total(table.cuts, True),
            background_band=np.hypot(self._total(table.cuts, False), flat),
        )

    def _total(self, cuts: FloatArray, is_signal: bool) -> FloatArray:
        """The uncertainty that all variations give one class's efficiency."""
        if (key := (cuts.tobytes(), is_signal)) in self._known_totals:
            return self._known_totals[key]
        shifts = []
        for _, source, rows, varied in self._tested():
            paired, before, after = rows.of_class(is_signal)
            along = self.scores[before], varied[after], cuts
            shifts.append((source, paired.shift_curve(*along), paired.noise_curve(*along)))
        return self._known_totals.setdefault(key, total_shift(shifts))

    def _curves(self, cuts: FloatArray) -> Iterator[tuple[str, FloatArray, FloatArray]]:
        """Each entry's source, and its shifts of the signal's and the background's efficiency."""
        for _, source, rows, varied in self._tested():
            signal, background = (
                paired.shift_curve(self.scores[before], varied[after], cuts)
                for paired, before, after in map(rows.of_class, (True, False))
            )
            yield source, signal, background

    def _tested(self) -> Iterator[_Entry]:
        n_rows = len(self.scores) * len(self.study.stored.events.variations)
        return self._entries() if n_rows > _MOST_KEPT_ROWS else iter(self._kept)

    @cached_property
    def _kept(self) -> list[_Entry]:
        return list(self._entries())

    def _entries(self) -> Iterator[_Entry]:
        return self.study.tested_variations(self.classifier, self.scores, self.chosen.joined)


def training_uncertainty(study: EvaluationInputs, classifier: str, fold: int, cuts: FloatArray) -> FloatArray:
    """The relative uncertainty on b above each of the ascending `cuts`, from a fold's training events.

    This chooses the fold's cut, which would seek out any dip in the noise. So the shifts are smoothed.
    """
    shifts = []
    which = Scored(classifier, fold, "out_of_fold")
    training, score = replace(study.test, rows=study.folds[fold].train), study.scores(which)
    for index, varied in enumerate(training.events.variations.values()):
        shifted = study.scores(replace(which, entry=index)) if varied.moves_events else score
        paired, before, after = VariedRows(training, varied, {fold: study.folds[fold]}, False).of_class(False)
        shifts.append((varied.source, paired.smooth_relative_shift(score[before], shifted[after], cuts)))
    flat = np.full(len(cuts), study.expected.background_uncertainty)
    return in_quadrature([*by_source(shifts).values(), flat])
