"""What the report says about the points of a `parameter`."""

from collections.abc import Iterator
from dataclasses import replace

from mvaflow.report.blocks import Figures, Part, Table
from mvaflow.studies.classification.report import tables
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import Summary
from mvaflow.wording import listed

_ADDITIVE = ("fisher", "naive_bayes", "cuts")


def at_central_point(summary: Summary, answer: str) -> str:
    if not (parameter := summary.parameter):
        return answer
    return f"At {parameter.name} = {parameter.central}, one of {len(parameter.points)} points, {answer}"


def headline(summary: Summary) -> Table:
    """The study's usual one, or that of each point."""
    if not (parameter := summary.parameter):
        return tables.headline(summary)
    table = tables.by_part(summary, "classifiers", parameter.name, "parameter", None, with_yields=False)
    return replace(table, caption="The classifiers on the test events of each point, each at its cut.")


def points_part(results: Results) -> Iterator[Part]:
    summary = results.summary
    if not (parameter := summary.parameter):
        return
    name = parameter.name
    text = (
        f"One model serves all values of {name}. For each point, its signal and the whole background are "
        "scored at that value, and get their own cuts. The points are alternatives, so their figures are "
        f"never summed. The rest of this study's section is for {name} = {parameter.central}."
    )
    blocks: list[str | Table | Figures] = [text, Figures(["parameter*"])]
    blocks += tables.by_part_and_cut(results, "parameter", name)
    options = results.options.classifiers
    if blind := [n for n, o in options.items() if o.method in _ADDITIVE and not getattr(o, "basis", None)]:
        blocks.append(
            f"The method of {listed(blind)} cannot combine {name} with a feature, so it ranks the events "
            "much alike at every value. Trees and networks can."
        )
    yield Part(f"Each value of {name}", blocks)
