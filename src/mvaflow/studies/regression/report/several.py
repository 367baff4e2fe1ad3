"""The sections of several targets as one, with what concerns them together."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code
from mvaflow.studies.regression.report.comparison import Comparison, WholeResults, by_target, file_name
from mvaflow.studies.regression.summary import SeveralTargets
from mvaflow.studies.regression.targets import StudyTarget
from mvaflow.studies.shared.phrases import each_once, mention

Block = str | Table | Figures


def joined(
    results: WholeResults, summary: SeveralTargets, sections: Mapping[StudyTarget, Section]
) -> Section:
    labels = {target: mention(results, target.text) for target in sections}
    parts = list(_correlations(results, summary))
    for target, own in sections.items():
        for part in own.parts:
            blocks = [_renamed(target, block) for block in part.blocks]
            parts.append(replace(part, heading=f"{labels[target]}: {part.heading}", blocks=blocks))
    return Section(
        answer=" ".join(own.answer for own in sections.values()),
        headline=_headline(results),
        attention=each_once((labels[target], own.attention) for target, own in sections.items()),
        parts=parts,
    )


def _renamed(target: StudyTarget, block: Block) -> Block:
    if isinstance(block, Table):
        return replace(block, name=file_name(target, block.name))
    return Figures([file_name(target, name) for name in block.names]) if isinstance(block, Figures) else block


def _headline(results: WholeResults) -> Table:
    rows: list[list[Cell]] = []
    legends: dict[str, None] = {}
    for _, own in by_target(results):
        study = Comparison(own)
        legends[study.legend] = None
        rows += [
            [study.target_heading, code(name), study.headings.merit, study.cell(found.merit)]
            for name, found in study.ranked.items()
        ]
    caption = " ".join(["The regressors on the test events, with the best for each target first.", *legends])
    return Table("headline", caption, ["Target", "Regressor", "Figure", "Value"], rows)


def _correlations(results: WholeResults, summary: SeveralTargets) -> Iterator[Part]:
    rows: list[list[Cell]] = [
        [
            *(mention(results, target) for target in (a, b)),
            *(one.residual_correlations[a][b] for one in summary.regressors.values()),
        ]
        for a, b in combinations(summary.targets, 2)
    ]
    if rows:
        caption = (
            "The correlation between the residuals of two targets, for each regressor. You need it for the "
            "uncertainty on any quantity that uses both estimates. Events whose target lies far from those "
            "of similar events are left out."
        )
        table = Table(
            "residual-correlations", caption, ["Target", "Other target", *map(code, summary.regressors)], rows
        )
        yield Part("The residuals' correlations", [table])
