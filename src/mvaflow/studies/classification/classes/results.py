"""The stored numbers of a study with `classes`, as its plots and its section of the report get them."""

from mvaflow.report.results import StudyResults
from mvaflow.studies.classification.classes.summary import Summary
from mvaflow.studies.classification.options import Classification

Results = StudyResults[Classification, Summary]
