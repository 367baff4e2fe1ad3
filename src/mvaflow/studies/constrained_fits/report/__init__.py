"""The report of a constrained fit, of one event or of a table."""

from mvaflow.report.blocks import Section
from mvaflow.report.results import StudyResults
from mvaflow.studies.constrained_fits.report.single import single_section
from mvaflow.studies.constrained_fits.report.table import table_section
from mvaflow.studies.constrained_fits.results import Results
from mvaflow.studies.constrained_fits.summary import TableOfFits


def section(results: Results) -> Section:
    if isinstance(summary := results.summary, TableOfFits):
        return table_section(StudyResults(results.name, results.options, summary, results.files))
    return single_section(StudyResults(results.name, results.options, summary, results.files))
