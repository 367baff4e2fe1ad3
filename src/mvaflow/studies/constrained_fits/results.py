"""A constrained fit's stored numbers, as its plots and its section of the report get them."""

from mvaflow.fitting.ensemble_records import ResolutionGain
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_number
from mvaflow.studies.constrained_fits.options import ConstrainedFit
from mvaflow.studies.constrained_fits.summary import SingleFit, Summary, TableOfFits

Results = StudyResults[ConstrainedFit, Summary]
SingleResults = StudyResults[ConstrainedFit, SingleFit]
TableResults = StudyResults[ConstrainedFit, TableOfFits]


def widths(resolution: ResolutionGain) -> list[str]:
    """The resolution before the fit, where there is one, and after it."""
    stages = resolution.before, resolution.after
    return [format_number(stage.width.value, 3) for stage in stages if stage and stage.width]
