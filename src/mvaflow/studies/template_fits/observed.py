"""Counts the data in a fit's bins."""

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import read_json
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.data.rows import data_rows
from mvaflow.studies.shared.templates.bins import NO_BIN, Binning


def observed_counts(job: Job, binning: Binning, point: int) -> FloatArray:
    """NaN in a bin that holds blind events. An event takes the edges of the fold that scores it."""
    _, bins = binning.assign(data_rows(job.inputs, binning.selection.columns, binning.value))
    counts = np.bincount(bins[bins != NO_BIN], minlength=len(binning.signal)).astype(float)
    if (fit := job.options["blind_as"]) is None:
        return counts
    return np.where(read_json(job.inputs["compare_data"] / "visible.json")[fit][point], counts, np.nan)
