"""What a regression study says in the report."""

from mvaflow.report import events, methods
from mvaflow.report.blocks import Section
from mvaflow.report.regression import details, verdict
from mvaflow.report.regression.study import Study
from mvaflow.results import StudyResults


def section(results: StudyResults) -> Section:
    study = Study(results)
    return Section(
        answer=verdict.answer(study),
        headline=study.table("headline", "The regressors on the test events, the best first.", n_columns=3),
        attention=[*verdict.attention(study), *events.attention(results)],
        parts=[*details.parts(study), *methods.parts(results, "regressors"), *events.parts(results)],
    )
