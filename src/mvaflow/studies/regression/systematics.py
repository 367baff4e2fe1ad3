"""Each regressor's shifts under all variations, and their total."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from mvaflow.errors import blamed_on
from mvaflow.metrics.residuals import Bin
from mvaflow.metrics.shifts import by_source, total_shift
from mvaflow.studies.regression.shifts import RegressorShifts
from mvaflow.studies.regression.summary import Shifts, ShiftSizes, SystematicUncertainty, TestedRegressor
from mvaflow.studies.regression.trained import TrainedRegressors
from mvaflow.studies.regression.varied import require_measurable, varied_strays, varied_test


def with_systematics(
    study: TrainedRegressors, regressors: Mapping[str, TestedRegressor], bins: Sequence[Bin]
) -> Mapping[str, TestedRegressor]:
    """`bins` are those of the target. One variation's events are in memory at a time."""
    if not (variations := study.test.events.variations):
        return regressors
    strays = {}
    for index, (entry, varied) in enumerate(variations.items()):
        with blamed_on(f"variations.{entry}"):
            require_measurable(test := varied_test(study, index, varied))
        strays[entry] = varied_strays(test)
    has_strays = any(stray.any() for stray in (study.stray, *strays.values()))
    found = {}
    for name, tested in regressors.items():
        regressor = RegressorShifts(study, name, tested, bins)
        shifts = {
            entry: regressor.under(varied_test(study, index, varied), strays[entry] if has_strays else None)
            for index, (entry, varied) in enumerate(variations.items())
        }
        found[name] = replace(tested, variations=shifts, systematic_uncertainty=_total(shifts))
    return found


def _total(entries: Mapping[str, Shifts]) -> SystematicUncertainty:
    """Each source as measured, and their total without the noise."""
    first = next(iter(entries.values()))
    total: dict[str, Any] = {}
    sources: dict[str, dict[str, Any]] = {shifts.source: {} for shifts in entries.values()}
    for key in (field.name for field in fields(ShiftSizes) if getattr(first, field.name) is not None):
        is_binned, measured = isinstance(getattr(first, key), list), []
        for shifts in entries.values():
            found = getattr(shifts, key) if is_binned else [getattr(shifts, key)]
            value, error = np.reshape([(shift.value, shift.error) for shift in found], (-1, 2)).T
            measured.append((shifts.source, value, error**2))
        place = slice(None) if is_binned else 0
        total[key] = total_shift(measured)[place].tolist()
        for source, size in by_source((source, value) for source, value, _ in measured).items():
            sources[source][key] = size[place].tolist()
    return SystematicUncertainty(**total, sources={name: ShiftSizes(**own) for name, own in sources.items()})
