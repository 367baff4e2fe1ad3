"""What a study with a `parameter` says in the report. Whatever is of one point alone names it."""

from dataclasses import replace

from mvaflow.report.blocks import Figures, Part, Section, Table, code
from mvaflow.studies.classification import report
from mvaflow.studies.classification import summary as one_point
from mvaflow.studies.classification.points.results import Results, at_central_point
from mvaflow.studies.classification.points.summary import Summary
from mvaflow.studies.classification.report import tables
from mvaflow.studies.classification.report.answer import answer
from mvaflow.studies.classification.report.attention import attention
from mvaflow.studies.shared.events.report import with_events
from mvaflow.studies.shared.phrases import names

_ADDITIVE = ("fisher", "naive_bayes", "cuts")


def section(results: Results) -> Section:
    summary, central = results.summary, at_central_point(results)
    found, details = answer(central.summary, results.options.working_points)
    by_suffix = {f" for {_where(summary, point)}": own for point, own in summary.by_point.items()}
    own = Section(
        answer=f"These figures are for {_where(summary, summary.central)}, which is one of "
        f"{len(summary.by_point)} signal points. {found}",
        details=details,
        headline=tables.by_part("classifiers", code(summary.parameter), _by_point(summary)),
        attention=[*attention(by_suffix), *report.other_attention(central)],
        parts=[
            _points_part(results),
            *(_of_central_point(part, summary) for part in report.figure_parts(central)),
            *report.other_parts(central),
        ],
        explorer=report.explorer(central, f" for {summary.where(summary.central)}"),
    )
    return with_events(results, own)


def _where(summary: Summary, point: str) -> str:
    return f"{code(summary.parameter)} = {point}"


def _by_point(summary: Summary) -> dict[str, dict[str, one_point.ClassifierSummary]]:
    return {name: summary.classifiers[name].parameter for name in summary.by_point[summary.central].ranked}


def _points_part(results: Results) -> Part:
    name, options = code(results.summary.parameter), results.options
    text = (
        f"One model serves all values of {name}. Each value that has a signal sample is called a point. At "
        "each point, the model scores that signal and the whole background, and has its own cuts. The points "
        "are alternative hypotheses, so their figures are never summed. The later parts show the details of "
        f"one point, and {code('summary.json')} has those of all."
    )
    blocks: list[str | Table | Figures] = [text, Figures(["parameter*"])]
    blocks += tables.by_part_and_cut("parameter", name, _by_point(results.summary), options.working_points)
    methods = options.classifiers
    if blind := [n for n, o in methods.items() if o.method in _ADDITIVE and not getattr(o, "basis", None)]:
        blocks.append(
            f"The method of {names(blind)} cannot combine {name} with a feature, so it ranks the events "
            "much alike at every value. Trees and networks can."
        )
    return Part(f"Each value of {name}", blocks)


def _of_central_point(part: Part, summary: Summary) -> Part:
    """A table gets the value as a column, since its CSV file has no caption."""
    blocks = [
        replace(
            block,
            columns=[code(summary.parameter), *block.columns],
            rows=[[summary.central, *row] for row in block.rows],
        )
        if isinstance(block, Table)
        else block
        for block in part.blocks
    ]
    return replace(part, heading=f"{part.heading}, for {_where(summary, summary.central)}", blocks=blocks)
