"""The figures that describe the detector: a regressor's corrected resolution, and its energy fit."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.residuals import Bin
from mvaflow.studies.regression.correction import CorrectedResolution, corrected_resolution
from mvaflow.studies.regression.energy import fit_resolution
from mvaflow.studies.regression.summary import NoEnergyFit, TestedRegressor, Threshold
from mvaflow.studies.regression.threshold import clear_of_threshold
from mvaflow.studies.regression.trained import TrainedRegressors

_FEWEST_CLEAR = 50


def with_corrected(
    study: TrainedRegressors, tested: TestedRegressor, estimate: FloatArray, by_target: list[Bin]
) -> TestedRegressor:
    """With the corrected resolution and the energy fit, from the truths that show the response's slope."""
    truth, used = study.truth, study.sound.weight != 0
    fits_energy = study.target.text in study.job.options["energy_fit"]

    def withheld(cause: str) -> TestedRegressor:
        return replace(tested, energy_fit=NoEnergyFit(cause) if fits_energy else None)

    if tested.separate_values or not np.ptp(truth[used]):
        return withheld("the target is too discrete for a resolution")
    columns = np.column_stack([values[study.test.rows[used]] for values in study.columns().values()])
    start = clear_of_threshold(columns, estimate[used], truth[used]) if study.relative else None
    clear = truth >= (start or 0)
    sampling = study.sound.reweighted(study.sound.weight * clear)
    if start:
        enough = sampling.effective_events() >= _FEWEST_CLEAR and np.ptp(truth[used & clear])
        tested = replace(tested, threshold=Threshold(start if enough else None))
        if not enough:
            return withheld("a threshold on a measured value distorts the response throughout")

    def correct(bins: list[Bin]) -> CorrectedResolution:
        return corrected_resolution(estimate, truth, sampling, bins, study.relative)

    fitted = [cell for cell in by_target if clear[cell.rows].all()]
    corrected = correct(fitted)
    values = [*[None] * (len(by_target) - len(fitted)), *corrected.bins]
    bins = [replace(cell, corrected_resolution=v) for cell, v in zip(tested.bins, values, strict=True)]
    if start:  # On a steep spectrum, few of the study's bins are left.
        fitted = study.bins(np.where(clear, truth, np.nan), study.target.text)
        corrected = correct(fitted)
    return replace(
        tested,
        bins=bins,
        corrected_resolution=corrected.overall if study.relative else None,
        energy_fit=fit_resolution(truth, fitted, corrected, bool(start)) if fits_energy else None,
    )
