"""Counts the data in a fit's bins."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.data.stored import load_data, load_data_scores
from mvaflow.studies.shared.templates.bins import NO_BIN, Binning, Rows
from mvaflow.studies.shared.templates.simulation import Simulation


def observed_counts(job: Job, simulation: Simulation, binning: Binning) -> FloatArray:
    """Of every bin, blind or not. An event takes the edges of the fold that scores it."""
    data, fold = load_data(job.inputs["data"]), load_data_scores(job.inputs["score_data"]).fold
    columns = {**dict(zip(data.description.features, data.x.T, strict=True)), **data.spectators}
    columns |= {name: np.empty(len(fold)) for name in simulation.classifiers}
    for number in range(len(simulation.folds)):
        for name, score in simulation.scores(data.x[fold == number], number, binning.value).items():
            columns[name][fold == number] = score
    for name in binning.selection.columns:
        if name not in columns:
            raise InputError(f"the data have no {name}, which the fit's variable or regions use.")
    _, bins = binning.assign(Rows(columns, fold))
    return np.bincount(bins[bins != NO_BIN], minlength=len(binning.signal)).astype(float)
