"""What a study with a `parameter` says in the report. Whatever is of one point alone names it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from mvaflow.report.blocks import Figures, Part, Section, Table
from mvaflow.studies.classification import report
from mvaflow.studies.classification import summary as one_point
from mvaflow.studies.classification.points.results import Results, at_central_point
from mvaflow.studies.classification.points.summary import Summary
from mvaflow.studies.classification.report import tables, verdict
from mvaflow.studies.classification.report.cut_explorer import explorer
from mvaflow.studies.classification.report.systematics import systematics_attention
from mvaflow.wording import listed

_ADDITIVE = ("fisher", "naive_bayes", "cuts")


def section(results: Results) -> Section:
    summary, central = results.summary, at_central_point(results)
    where = summary.where(summary.central)
    answer = verdict.answer(central.summary, results.options.working_points)
    headline = tables.by_part("classifiers", summary.parameter, _by_point(summary), None, with_yields=False)
    return Section(
        answer=f"At {where}, one of {len(summary.by_point)} points, {answer}",
        headline=replace(
            headline, caption="The classifiers on the test events of each point, each at its cut."
        ),
        attention=[*_attention(results), *report.other_attention(central)],
        parts=[
            _points_part(results),
            *(_of_central_point(part, summary) for part in report.figure_parts(central)),
            *report.other_parts(central),
        ],
        explorer=explorer(central, f" for {where}"),
    )


def _by_point(summary: Summary) -> dict[str, dict[str, one_point.ClassifierSummary]]:
    return {name: summary.classifiers[name].parameter for name in summary.by_point[summary.central].ranked}


def _attention(results: Results) -> Iterator[str]:
    """That of a study in which each classifier at each point is a classifier of its own."""
    central = at_central_point(results)
    each = [
        _named(own, f" for {results.summary.where(point)}") for point, own in results.summary.by_point.items()
    ]
    together = replace(
        central.summary,
        classifiers={name: figures for own in each for name, figures in own.classifiers.items()},
        ranking=[rank for own in each for rank in own.ranking],
    )
    yield from verdict.attention(replace(central, summary=together))
    yield from islice(chain.from_iterable(map(systematics_attention, each)), 3)


def _named(summary: one_point.Summary, suffix: str) -> one_point.Summary:
    return replace(
        summary,
        classifiers={name + suffix: figures for name, figures in summary.classifiers.items()},
        ranking=[replace(rank, name=rank.name + suffix) for rank in summary.ranking],
    )


def _points_part(results: Results) -> Part:
    name, options = results.summary.parameter, results.options
    text = (
        f"One model serves all values of {name}. For each point, its signal and the whole background are "
        "scored at that value, and get their own cuts. The points are alternatives, so their figures are "
        "never summed. Further down, the details are those of one point, and summary.json has them for all."
    )
    blocks: list[str | Table | Figures] = [text, Figures(["parameter*"])]
    blocks += tables.by_part_and_cut("parameter", name, _by_point(results.summary), options)
    methods = options.classifiers
    if blind := [n for n, o in methods.items() if o.method in _ADDITIVE and not getattr(o, "basis", None)]:
        blocks.append(
            f"The method of {listed(blind)} cannot combine {name} with a feature, so it ranks the events "
            "much alike at every value. Trees and networks can."
        )
    return Part(f"Each value of {name}", blocks)


def _of_central_point(part: Part, summary: Summary) -> Part:
    """A table gets the value as a column, since its CSV file has no caption."""
    blocks = [
        replace(
            block,
            columns=[summary.parameter, *block.columns],
            rows=[[summary.central, *row] for row in block.rows],
        )
        if isinstance(block, Table)
        else block
        for block in part.blocks
    ]
    return replace(part, heading=f"{part.heading}, for {summary.where(summary.central)}", blocks=blocks)
