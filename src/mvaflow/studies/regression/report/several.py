"""The sections of several targets as one, with what concerns them together."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from mvaflow.report.blocks import Cell, Figures, Part, Section, Table
from mvaflow.studies.regression.report.comparison import Comparison, WholeResults, by_target, file_name
from mvaflow.studies.regression.summary import SeveralTargets
from mvaflow.studies.regression.targets import StudyTarget

Block = str | Table | Figures


def joined(
    results: WholeResults, summary: SeveralTargets, sections: Mapping[StudyTarget, Section]
) -> Section:
    labels = {target: results.label(target.text) for target in sections}
    parts = list(_correlations(results, summary))
    for target, own in sections.items():
        for part in own.parts:
            blocks = [_renamed(target, block) for block in part.blocks]
            parts.append(replace(part, heading=f"{labels[target]}: {part.heading}", blocks=blocks))
    about: dict[str, list[str]] = {}
    for target, own in sections.items():
        for line in own.attention:
            about.setdefault(line, []).append(labels[target])
    return Section(
        answer=" ".join(own.answer for own in sections.values()),
        headline=_headline(results),
        attention=[f"{', '.join(names)}: {line}" for line, names in about.items()],
        parts=parts,
    )


def _renamed(target: StudyTarget, block: Block) -> Block:
    if isinstance(block, Table):
        return replace(block, name=file_name(target, block.name))
    return Figures([file_name(target, name) for name in block.names]) if isinstance(block, Figures) else block


def _headline(results: WholeResults) -> Table:
    rows: list[list[Cell]] = []
    for _, own in by_target(results):
        study = Comparison(own)
        rows += [
            [study.target, name, study.headings.merit, study.cell(found.merit)]
            for name, found in study.ranked.items()
        ]
    caption = "The regressors on the test events, with the best for each target first."
    return Table("headline", caption, ["Target", "Regressor", "Figure", "Value"], rows)


def _correlations(results: WholeResults, summary: SeveralTargets) -> Iterator[Part]:
    rows: list[list[Cell]] = [
        [
            *map(results.label, (a, b)),
            *(one.residual_correlations[a][b] for one in summary.regressors.values()),
        ]
        for a, b in combinations(summary.targets, 2)
    ]
    if rows:
        caption = (
            "The correlation between two targets' residuals, for each regressor. A quantity that is computed "
            "from both estimates needs it for its uncertainty. Events with a stray target are left out."
        )
        table = Table("residual-correlations", caption, ["Target", "Other target", *summary.regressors], rows)
        yield Part("The residuals' correlations", [table])
