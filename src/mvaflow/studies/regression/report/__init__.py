"""What a regression study says in the report."""

from mvaflow.report.blocks import Section
from mvaflow.studies.regression.report import details, verdict
from mvaflow.studies.regression.report.comparison import Comparison, Results, WholeResults, by_target
from mvaflow.studies.regression.report.several import joined
from mvaflow.studies.regression.summary import SeveralTargets
from mvaflow.studies.shared.events.report import with_events
from mvaflow.studies.shared.training.report import method_parts


def section(results: WholeResults) -> Section:
    sections = {target: _of_one_target(own) for target, own in by_target(results)}
    if isinstance(results.summary, SeveralTargets):
        whole = joined(results, results.summary, sections)
    else:
        (whole,) = sections.values()
    return with_events(results, whole)


def _of_one_target(results: Results) -> Section:
    study = Comparison(results)
    infos = {name: entry.info for name, entry in results.summary.regressors.items()}
    caption = f"The regressors on the test events, the best first. {study.legend}"
    if any(found.corrected_resolution for found in study.ranked.values()):
        caption += " The corrected resolution is the one to quote for a detector."
    if any(found.mean_ratio for found in study.ranked.values()):
        caption += " Brackets ⟨ ⟩ stand for a mean."
    return Section(
        answer=verdict.answer(study),
        headline=study.table("headline", caption, n_columns=4),
        attention=list(verdict.attention(study)),
        parts=[*details.parts(study), *method_parts(results, results.options.split.n_folds, infos)],
    )
