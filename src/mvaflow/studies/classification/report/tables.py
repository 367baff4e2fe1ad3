"""The figures of merit of a classification study, in tables."""

from collections.abc import Iterator, Mapping

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import ShapeChange
from mvaflow.report.blocks import Cell, Figures, Part, Table, decimal, probability
from mvaflow.report.rounding import format_measurement, format_number
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.classification.report.verdict import SIGNIFICANCE_NAMES, selections
from mvaflow.studies.classification.summary import (
    AtCut,
    AtWorkingPoint,
    ClassifierSummary,
    EventCount,
    ScanSummary,
    Summary,
)
from mvaflow.wording import listed

ByPart = Mapping[str, Mapping[str, ClassifierSummary]]
"""For each classifier, its figures in each category or at each point of a parameter."""

SHAPE_COLUMNS = ("p-value", "Lowest efficiency", "Highest efficiency")
_AT_A_CUT = ("Signal efficiency", "Background efficiency", "Purity")
_QUOTED = (
    "The significance includes the declared systematics and, unless it is for unlimited simulation, the "
    "error of b."
)
_PRIOR_SOURCES = {
    "signal_prior": "as given by signal_prior",
    "yields": "from the expected yields",
    "default": "since there is no signal_prior and the weights are not yields",
}


def _at_a_cut(figures: AtCut) -> list[Cell]:
    return [figures.signal_efficiency, figures.background_efficiency, figures.purity]


def _expected(figures: AtCut) -> dict[str, Cell]:
    """By column: s, b and the significance to quote, in a study whose weights are yields."""
    quoted = figures.quoted_significance
    assert quoted
    name = SIGNIFICANCE_NAMES[quoted.formula]
    cells: dict[str, Cell] = {"s": figures.signal_yield, "b": figures.background_yield}
    if quoted.simulation_statistics:
        cells[name] = Measurement(quoted.value, quoted.error)
    cells[f"{name}, unlimited simulation"] = quoted.unlimited_simulation
    if combined := figures.combined_significance:
        cells["Categories combined"] = Measurement(combined.value, combined.error)
    if isinstance(figures, AtWorkingPoint) and figures.punzi:
        cells["Punzi's figure"] = figures.punzi
    return cells


def _rows_with_significance(measured: Mapping[str, AtCut]) -> tuple[list[str], list[list[Cell]]]:
    """The columns of `_expected`, and its cells for each classifier."""
    cells = [_expected(figures) for figures in measured.values()]
    columns = list(dict.fromkeys(column for row in cells for column in row))
    return columns, [[row.get(column) for column in columns] for row in cells]


def _prior(summary: Summary) -> str:
    source = _PRIOR_SOURCES[summary.signal_prior_source]
    return f"The purity is for a signal prior of {summary.signal_prior:.3g}, {source}."


def headline(summary: Summary) -> Table:
    return Table(
        "classifiers",
        f"The classifiers on the test events, by AUC, each at its cut. {_prior(summary)}",
        ["Classifier", "AUC", *_AT_A_CUT],
        [[name, figures.auc, *_at_a_cut(figures)] for name, figures in summary.ranked.items()],
    )


def sample_sentence(test_events: Mapping[str, EventCount], folds: int) -> str:
    counts = [
        f"{count.rows:,} {kind} events"
        + f" ({count.effective:,.0f} effective)" * (count.effective < 0.99 * count.rows)
        for kind, count in test_events.items()
    ]
    how = f"each scored by the one of {folds} models that never saw it" if folds > 1 else "which no model saw"
    return (
        f"The figures come from {listed(counts, len(counts))}, {how}. Their uncertainties are one standard "
        "deviation, from the size of this sample."
    )


def ranking_table(summary: Summary) -> Table:
    ranking, limit = summary.ranking, summary.limit
    columns = ["Rank", "Classifier", "Method", "AUC", "Behind the first", "Behind the one above"]
    rows: list[list[Cell]] = []
    for place, entry in enumerate(ranking):
        figures, behind = summary.classifiers[entry.name], entry.behind
        gaps = [behind[ranking[other].name] if place else None for other in (0, place - 1)]
        rows.append([place + 1, entry.name, figures.method, figures.auc, *gaps])
    caption = (
        "The area under the ROC curve, and its differences. All classifiers score the same events, so a "
        "difference is known better than either AUC."
    )
    if limit:
        columns.append("Behind the limit")
        for row, entry in zip(rows, ranking, strict=True):
            row.append(entry.behind_limit)
        caption += (
            " The exact likelihood ratio, which no classifier can beat but by chance, has an AUC of "
            f"{format_measurement(limit.auc)} and an error rate of "
            f"{format_measurement(limit.error_rate)}."
        )
    return Table("ranking", caption, columns, rows)


def selection_tables(summary: Summary) -> Iterator[Table]:
    ranked = summary.ranked.items()
    yield Table(
        "selection",
        "Events that score above the cut are selected. The signal efficiency is the test's power, and the "
        f"background efficiency its size. The error rate counts both classes alike. {_prior(summary)}",
        ["Classifier", "Cut", *_AT_A_CUT, "Error rate"],
        [[name, figures.cut, *_at_a_cut(figures), figures.error_rate] for name, figures in ranked],
    )
    if yields := summary.yields:
        columns, cells = _rows_with_significance(summary.ranked)
        yield Table(
            "significance",
            f"The events expected above the cut, of {format_number(yields['signal'])} signal and "
            f"{format_number(yields['background'])} background. {_QUOTED}",
            ["Classifier", *columns],
            [[name, *row] for name, row in zip(summary.ranked, cells, strict=True)],
        )
        relative = summary.background_uncertainty
        yield Table(
            "plain-significance",
            "The plain formulas, for comparison. They take b as exact"
            + f" but for an uncertainty of {100 * relative:g}%" * bool(relative)
            + ".",
            ["Classifier", *SIGNIFICANCE_NAMES.values()],
            [[name, *map((figures.significance or {}).get, SIGNIFICANCE_NAMES)] for name, figures in ranked],
        )
    if by_sample := [
        (name, sample, efficiency)
        for name, figures in ranked
        for sample, efficiency in (figures.sample_efficiency or {}).items()
    ]:
        caption = "The fraction of each sample that passes the cut."
        yield Table("sample-efficiencies", caption, ["Classifier", "Sample", "Efficiency"], by_sample)


def working_point_table(summary: Summary, point: str, goal: WorkingPoint) -> Table:
    highest = SIGNIFICANCE_NAMES[goal.formula or "asimov"]
    if goal.punzi_sigmas:
        highest = f"value of Punzi's figure, ε/({goal.punzi_sigmas:g}/2 + √(b + σ²)), with σ the error of b"
    targets = (goal.signal_efficiency, goal.background_efficiency, goal.purity)
    aims = [f"a {label.lower()} of {aim:g}" for label, aim in zip(_AT_A_CUT, targets, strict=True) if aim]
    caption = f"{point}: the cut for {aims[0] if aims else 'the highest ' + highest}."
    columns = ["Classifier", "Cut", *_AT_A_CUT]
    measured = [(name, figures.working_points[point]) for name, figures in summary.ranked.items()]
    rows: list[list[Cell]] = [[name, figures.cut, *_at_a_cut(figures)] for name, figures in measured]
    if summary.yields:
        caption += f" {_QUOTED}"
        more, cells = _rows_with_significance(dict(measured))
        columns, rows = columns + more, [row + added for row, added in zip(rows, cells, strict=True)]
    return Table(f"working-point-{point}", caption, columns, rows)


def by_part_and_cut(name: str, heading: str, parts: ByPart, options: Classification) -> list[Table]:
    return [
        by_part(name + f"-at-{point}" * bool(point), heading, parts, point)
        for point in (None, *options.working_points)
    ]


def by_part(name: str, heading: str, parts: ByPart, point: str | None, with_yields: bool = True) -> Table:
    """At each classifier's cut, or at a working point."""
    rows: list[list[Cell]] = []
    measured: dict[str, AtCut] = {}
    for classifier, own in parts.items():
        for part, figures in own.items():
            at_cut = measured[f"{classifier} {part}"] = figures.working_points[point] if point else figures
            rows.append([classifier, part, figures.auc, at_cut.cut, *_at_a_cut(at_cut)])
    columns = ["Classifier", heading, "AUC", "Cut", *_AT_A_CUT]
    caption = f"At the working point {point}." if point else "At each classifier's cut."
    if with_yields and at_cut.quoted_significance:
        caption += f" {_QUOTED}"
        more, cells = _rows_with_significance(measured)
        columns, rows = columns + more, [row + added for row, added in zip(rows, cells, strict=True)]
    return Table(name, caption, columns, rows)


def shape_cells(change: ShapeChange) -> list[Cell]:
    """Its size, and then `SHAPE_COLUMNS`."""
    size = Measurement(change.value, change.error)
    return [size, probability(change.p_value), change.lowest_efficiency, change.highest_efficiency]


def sculpting_table(summary: Summary) -> Table:
    return Table(
        "sculpting",
        "How the background's efficiency varies over bins of each spectator: its relative standard "
        "deviation, which is 0 if the cut keeps the shape, and the p-value of a constant efficiency.",
        ["Cut", "Spectator", "Sculpting", *SHAPE_COLUMNS],
        [
            [name, spectator, *shape_cells(change)]
            for name, figures in selections(summary.ranked).items()
            for spectator, change in (figures.sculpting or {}).items()
        ],
    )


def overtraining_table(summary: Summary) -> Table:
    tests = {name: figures.overtraining for name, figures in summary.ranked.items()}
    return Table(
        "overtraining",
        "Weighted rank tests of the training against the test scores"
        + ", in the first fold" * (summary.n_folds > 1)
        + ". A small p-value shows that the AUC is higher on the events that the classifier has seen. That "
        "is usual for a flexible method, and no harm to the figures here, which come from test events. "
        "The last two columns are p-values for a shift of one class's scores.",
        ["Classifier", "Training AUC", "Test AUC", "p-value", "Signal alone", "Background alone"],
        [
            [
                name,
                *(decimal(auc, 4) for auc in (test.train_auc, test.test_auc)),
                *map(probability, (test.p_value, test.signal_p_value, test.background_p_value)),
            ]
            for name, test in tests.items()
        ],
    )


def scan_part(scan: ScanSummary, n_folds: int) -> Part:
    lowest = scan.lowest_test_error
    text = (
        f"Cross-validation inside {'the first fold’s' if n_folds > 1 else 'the'} training sample "
        f"chooses {scan.best_iterations:,} iterations, where the test error is "
        f"{format_measurement(scan.test_error_at_best, percent=True)}. The lowest test error, "
        f"{format_measurement(lowest.test_error, percent=True)} at {lowest.iterations:,}, is biased "
        "downwards."
    )
    if scan.train_error_first_zero:
        text += f" The training error first reaches zero at {scan.train_error_first_zero:,}."
    test_errors = map(Measurement, scan.test_error, scan.test_error_uncertainty)
    rows = zip(scan.iterations, scan.train_error, scan.cross_validation_error, test_errors, strict=True)
    table = Table(
        "scan",
        "AdaBoost's error rates, with balanced classes. scan.csv has every iteration.",
        ["Iterations", "Training", "Cross-validation", "Test"],
        [[n, decimal(train, 3), decimal(validation, 3), test] for n, train, validation, test in rows],
    )
    return Part("Boosting iterations", [text, Figures(["scan"]), table])
