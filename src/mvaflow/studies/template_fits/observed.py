"""Counts the data in a fit's bins."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.jsonfiles import read_json
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.binning import NO_BIN
from mvaflow.studies.shared.data.comparison import VISIBLE
from mvaflow.studies.shared.data.rows import data_rows
from mvaflow.studies.shared.data.stored import load_data
from mvaflow.studies.shared.templates.bins import Binning


def observed_counts(job: Job, binning: Binning, point: int) -> tuple[FloatArray, IntArray]:
    """The counts, which are NaN in a blind bin, and the collision of each row that is in a bin.

    An event takes the edges of the fold that scores it.
    """
    _, bins = binning.assign(data_rows(job.inputs, binning.selection.columns, binning.value))
    inside, group = np.flatnonzero(bins != NO_BIN), load_data(job.inputs["data"]).group
    if (fit := job.options["blind_as"]) is None:
        counts = np.bincount(bins[inside], minlength=len(binning.signal))
    else:
        counts = read_json(job.inputs["compare_data"] / VISIBLE)[fit][point]
    return np.array(counts, float), inside if group is None else group[inside]
