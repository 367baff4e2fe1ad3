"""The figures of merit of a classification study, in tables."""

from collections.abc import Iterable, Iterator, Mapping

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import EventCount
from mvaflow.report.blocks import Cell, Part, Table, code
from mvaflow.report.rounding import format_measurement, shown_shift
from mvaflow.studies.classification.report.significance import (
    EXPLANATION,
    goal_name,
    significance_blocks,
    with_significance,
)
from mvaflow.studies.classification.summary import AtCut, ClassifierSummary, Summary
from mvaflow.studies.shared.phrases import held_out_sentence
from mvaflow.wording import listed

ByPart = Mapping[str, Mapping[str, ClassifierSummary]]
"""For each classifier, its figures in each category or at each point of a parameter."""

SAME_EVENTS = (
    "All classifiers score the same events, so a difference between two is known better than either figure."
)
_AT_A_CUT = ("Signal efficiency", "Background efficiency", "Purity")
_PRIOR_SOURCES = {
    "signal_prior": f"as given by {code('signal_prior')}",
    "yields": "from the expected yields",
    "default": f"since there is no {code('signal_prior')} and the weights are not yields",
}


def _at_a_cut(figures: AtCut) -> list[Cell]:
    return [figures.signal_efficiency, figures.background_efficiency, figures.purity]


def _prior(summary: Summary) -> str:
    source = _PRIOR_SOURCES[summary.signal_prior_source]
    return (
        "The purity is the signal's share of the events that pass. It assumes a share of "
        f"{summary.signal_prior:.3g} before the cut (the signal prior), {source}."
    )


def headline(summary: Summary) -> Table:
    return Table(
        "classifiers",
        "The classifiers on the test events, each at its cut. They are ranked by the area under the ROC "
        f"curve (AUC), which is 0.5 for a random choice and 1 for a perfect one. {_prior(summary)}",
        ["Classifier", "AUC", *_AT_A_CUT],
        [[code(name), figures.auc, *_at_a_cut(figures)] for name, figures in summary.ranked.items()],
    )


def sample_sentence(test_events: Mapping[str, EventCount], folds: int) -> str:
    counts = [
        f"{count.rows:,} {kind if kind in ('signal', 'background') else code(kind)} events"
        + f" ({count.effective:,.0f} effective)" * (count.effective < 0.99 * count.rows)
        for kind, count in test_events.items()
    ]
    return (
        f"The figures come from {listed(counts, len(counts))}. {held_out_sentence(folds)} Each uncertainty "
        "is one standard deviation, and comes from the size of this test sample."
    )


def ranking_table(summary: Summary) -> Table:
    ranking, limit = summary.ranking, summary.limit
    # With two classifiers, the one above is the first.
    gap_columns = ["Behind the first", "Behind the one above"][: len(ranking) - 1]
    columns = ["Rank", "Classifier", "Method", "AUC", *gap_columns]
    rows: list[list[Cell]] = []
    for place, entry in enumerate(ranking):
        figures, behind = summary.classifiers[entry.name], entry.behind
        gaps = [shown_shift(behind[ranking[other].name]) if place else None for other in (0, place - 1)]
        rows.append(
            [place + 1, code(entry.name), code(figures.method), figures.auc, *gaps[: len(gap_columns)]]
        )
    caption = "The classifier's test AUC."
    if gap_columns:
        caption = f"Each classifier's test AUC, and how far it is behind the better ones. {SAME_EVENTS}"
    if limit:
        columns.append("Behind the Neyman-Pearson limit")
        for row, entry in zip(rows, ranking, strict=True):
            row.append(entry.behind_limit and shown_shift(entry.behind_limit))
        caption += (
            " The Neyman-Pearson limit is the best that any classifier can do, except by chance. Here it is "
            f"an AUC of {format_measurement(limit.auc)} and an error rate of "
            f"{format_measurement(limit.error_rate)}."
        )
    return Table("ranking", caption, columns, rows)


def selection_blocks(summary: Summary) -> Iterator[str | Table]:
    ranked = summary.ranked.items()
    yield Table(
        "selection",
        "An event passes if its score is above the cut. An efficiency is the share of a class that passes. "
        "Statisticians call the signal efficiency the power, and the background efficiency the size. The "
        "error rate is the share of events on the wrong side of the cut, with both classes counted alike. "
        f"{_prior(summary)}",
        ["Classifier", "Cut", *_AT_A_CUT, "Error rate"],
        [[code(name), figures.cut, *_at_a_cut(figures), figures.error_rate] for name, figures in ranked],
    )
    yield from significance_blocks(summary)
    yield from sample_efficiencies("passes the cut", ((name, own.sample_efficiency) for name, own in ranked))


def sample_efficiencies(
    outcome: str, by_classifier: Iterable[tuple[str, Mapping[str, Measurement | None] | None]]
) -> Iterator[Table]:
    if rows := [
        (code(name), code(sample), efficiency)
        for name, samples in by_classifier
        for sample, efficiency in (samples or {}).items()
    ]:
        caption = f"The share of each sample that {outcome}."
        yield Table("sample-efficiencies", caption, ["Classifier", "Sample", "Efficiency"], rows)


def working_points_part(summary: Summary, goals: Mapping[str, WorkingPoint]) -> Part:
    text = (
        "A working point is a cut that is chosen for a goal. The cut is chosen on training events, each "
        "scored by a model that was trained without it. The figures are then measured on test events."
    )
    text += " The scores of all folds are on one scale, so one cut serves them all." * (summary.n_folds > 1)
    text += " The symbols s, b and σ are those of the tables above." * bool(summary.yields)
    return Part("Working points", [text, *(_working_point_table(summary, *goal) for goal in goals.items())])


def _working_point_table(summary: Summary, point: str, goal: WorkingPoint) -> Table:
    targets = (goal.signal_efficiency, goal.background_efficiency, goal.purity)
    aims = [f"a {label.lower()} of {aim:g}" for label, aim in zip(_AT_A_CUT, targets, strict=True) if aim]
    measured = {name: figures.working_points[point] for name, figures in summary.ranked.items()}
    table = Table(
        f"working-point-{point}",
        f"The working point {code(point)} aims at {aims[0] if aims else 'the highest ' + goal_name(goal)}.",
        ["Classifier", "Cut", *_AT_A_CUT],
        [[code(name), figures.cut, *_at_a_cut(figures)] for name, figures in measured.items()],
    )
    return with_significance(table, measured.values()) if summary.yields else table


def by_part_and_cut(name: str, column: str, parts: ByPart, points: Iterable[str]) -> Iterator[str | Table]:
    """At each classifier's cut, and then at each working point."""
    every = [figures for own in parts.values() for figures in own.values()]
    if has_yields := every[0].quoted_significance:
        yield EXPLANATION
    for point in (None, *points):
        table = by_part(name + f"-at-{point}" * bool(point), column, parts, point)
        measured = (figures.working_points[point] if point else figures for figures in every)
        yield with_significance(table, measured) if has_yields else table


def by_part(name: str, column: str, parts: ByPart, point: str | None = None) -> Table:
    rows: list[list[Cell]] = []
    for classifier, own in parts.items():
        for part, figures in own.items():
            at_cut = figures.working_points[point] if point else figures
            rows.append([code(classifier), part, figures.auc, at_cut.cut, *_at_a_cut(at_cut)])
    where = f"the working point {code(point)}" if point else "each classifier's cut"
    columns = ["Classifier", column, "AUC", "Cut", *_AT_A_CUT]
    return Table(name, f"The figures on the test events, at {where}.", columns, rows)
