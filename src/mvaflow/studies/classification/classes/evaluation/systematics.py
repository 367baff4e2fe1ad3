"""What each variation does to the assignments. The models stay the nominal ones."""

from collections.abc import Callable, Mapping

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.metrics.classes import class_mean, mistakes, surprises
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.shifts import Paired, by_source, total_shift
from mvaflow.studies.classification.classes.evaluation.scored import ClassScores
from mvaflow.studies.classification.classes.summary import (
    ClassShifts,
    Shifts,
    ShiftSizes,
    SystematicUncertainty,
)
from mvaflow.studies.shared.events.varied_rows import VariedRows

_Outcome = Callable[[IntArray, FloatArray], FloatArray]


def shifts(scored: ClassScores) -> dict[str, Shifts]:
    return {name: _entry(scored, source, rows, varied) for name, source, rows, varied in scored.variations()}


def _entry(scored: ClassScores, source: str, rows: VariedRows, varied: FloatArray) -> Shifts:
    """A class that the variation leaves no weight has no efficiency, and so no shift of one."""
    labels, y, both = scored.study.events.labels, scored.test.y, rows.paired
    is_left = np.bincount(rows.y, both.varied.weight, len(labels)) > 0

    def change(outcome: _Outcome, *among: int) -> Measurement:
        """Of the mean over some classes."""
        if not (left := [label for label in among if is_left[label]]):
            return Measurement(0.0, 0.0)
        before, after = np.isin(y, left), np.isin(rows.y, left)
        paired = Paired(both.nominal.take(before), both.varied.take(after))
        nominal, shifted = (
            class_mean(outcome(truth, probabilities), np.searchsorted(left, truth), sampling)
            for truth, probabilities, sampling in (
                (y[before], scored.probabilities[before], paired.nominal),
                (rows.y[after], varied[after], paired.varied),
            )
        )
        return paired.change(nominal, shifted).scaled(len(left) / len(among))

    def rate(label: int) -> Measurement:
        before, after = y == label, rows.y == label
        return Paired(both.nominal.take(before), both.varied.take(after)).shift(before[before], after[after])

    confusion = {
        true: {name: change(_assigned_to(j), k) for name, j in labels.items()} for true, k in labels.items()
    }
    return Shifts(
        source,
        error_rate=change(mistakes, *labels.values()),
        log_loss=change(surprises, *labels.values()),
        classes={name: ClassShifts(confusion[name][name], rate(k)) for name, k in labels.items()},
        confusion=confusion,
    )


def _assigned_to(label: int) -> _Outcome:
    return lambda _, probabilities: (probabilities.argmax(axis=1) == label).astype(float)


def systematic_uncertainty(entries: Mapping[str, Shifts]) -> SystematicUncertainty:
    """Each source as measured, and their total without the noise."""
    names, measured = list(next(iter(entries.values())).classes), []
    for entry in entries.values():
        figures = [entry.error_rate, entry.log_loss, *(own.efficiency for own in entry.classes.values())]
        shift, noise = np.transpose([(figure.value, figure.error**2) for figure in figures])
        measured.append((entry.source, shift, noise))

    def sizes(values: FloatArray) -> ShiftSizes:
        error_rate, log_loss, *efficiencies = values.tolist()
        return ShiftSizes(error_rate, log_loss, dict(zip(names, efficiencies, strict=True)))

    sources = by_source((source, shift) for source, shift, _ in measured)
    return SystematicUncertainty(
        **vars(sizes(total_shift(measured))),
        sources={source: sizes(size) for source, size in sources.items()},
    )
