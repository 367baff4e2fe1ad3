"""The stored numbers of a study with a `parameter`, as its plots and its section of the report get them."""

from mvaflow.report.results import StudyResults
from mvaflow.studies.classification import results as one_point
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.classification.points.summary import Summary

Results = StudyResults[Classification, Summary]


def at_central_point(results: Results) -> one_point.Results:
    summary = results.summary
    return StudyResults(results.name, results.options, summary.by_point[summary.central], results.files)
