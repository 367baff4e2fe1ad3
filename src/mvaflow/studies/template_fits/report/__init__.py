"""The report of a template fit."""

from mvaflow.report.blocks import Figures, Part, Section, code
from mvaflow.studies.shared.phrases import generated_sentence
from mvaflow.studies.template_fits.report.answer import fit_answer, headline, scan_answer, why_unfitted
from mvaflow.studies.template_fits.report.attention import fit_remarks, remarks_by_point
from mvaflow.studies.template_fits.report.details import fit_parts
from mvaflow.studies.template_fits.report.templates import template_attention, template_parts
from mvaflow.studies.template_fits.results import Results, stored_templates
from mvaflow.studies.template_fits.summary import DETAILS, Details, FitSummary


def section(results: Results) -> Section:
    summary, details = results.summary, results.read(DETAILS, dict[str, Details])
    unfitted = why_unfitted(templates := stored_templates(results))
    if isinstance(summary, FitSummary):
        answer, attention = fit_answer(summary, unfitted), list(fit_remarks(summary))
        parts = list(fit_parts(summary, details[""], ""))
    else:
        name, fits = code(summary.parameter_name), summary.parameter
        answer = scan_answer(summary, unfitted)
        attention = remarks_by_point(summary)
        local = (
            "Each significance is local, which means that it does not allow for having looked at several "
            f"values of {name}."
        )
        parts = [Part(f"Upper limits against {name}", [Figures(["limits"]), local])]
        for label, fit in fits.items():
            blocks = [block for part in fit_parts(fit, details[label], label) for block in part.blocks]
            parts.append(Part(f"The fit at {name} = {label}", blocks, folded=True))
    if templates:
        answer += generated_sentence(templates.generators)
    return Section(
        answer, headline(summary), attention + template_attention(results), parts + template_parts(results)
    )
