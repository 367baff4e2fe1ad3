"""The figures of merit of a study with `classes`, in tables."""

from collections.abc import Iterator

from mvaflow.report.blocks import Cell, Table, decimal, probability
from mvaflow.studies.classification.classes.summary import ClassFigures, Summary
from mvaflow.studies.classification.report.tables import SHAPE_COLUMNS, shape_cells


def _by_class(summary: Summary) -> list[tuple[str, str, ClassFigures]]:
    return [(name, *own) for name, figures in summary.ranked.items() for own in figures.classes.items()]


def headline(summary: Summary) -> Table:
    return Table(
        "classifiers",
        "The classifiers on the test events, by log loss. All classes count alike, and lower is better.",
        ["Classifier", "Log loss", "Error rate"],
        [[name, figures.log_loss, figures.error_rate] for name, figures in summary.ranked.items()],
    )


def ranking_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = []
    for place, entry in enumerate(summary.ranking, 1):
        figures, gap = summary.classifiers[entry.name], entry.behind.get(summary.ranking[0].name)
        loss, rate = (gap.log_loss, gap.error_rate) if gap else (None, None)
        rows.append([place, entry.name, figures.method, figures.log_loss, loss, figures.error_rate, rate])
    return Table(
        "ranking",
        "The log loss is the mean of −ln p, where p is the probability that an event's own class gets. All "
        "classifiers score the same events, so a difference from the first is known better than either "
        "figure.",
        ["Rank", "Classifier", "Method", "Log loss", "Log loss behind", "Error rate", "Error rate behind"],
        rows,
    )


def class_tables(summary: Summary) -> Iterator[Table]:
    mix = "the expected yields" if summary.yields else "equal priors, since the weights are not yields"
    yield Table(
        "classes",
        f"Each event is assigned to its most probable class. The purity is for {mix}. The AUC is that of the "
        "class's probability, against the other classes in equal parts.",
        ["Classifier", "Class", "Efficiency", "Purity", "AUC"]
        + ["Expected from the class", "Expected from others"] * bool(summary.yields),
        [
            [
                name,
                label,
                own.efficiency,
                own.purity,
                own.auc,
                *filter(None, [own.signal_yield, own.background_yield]),
            ]
            for name, label, own in _by_class(summary)
        ],
    )
    if rows := [
        [name, *item] for name, _, own in _by_class(summary) for item in (own.sample_efficiency or {}).items()
    ]:
        caption = "The fraction of each sample that is assigned to its own class."
        yield Table("sample-efficiencies", caption, ["Classifier", "Sample", "Efficiency"], rows)


def category_table(summary: Summary) -> Table:
    return Table(
        "categories",
        "Each category has its own model, for which the classes are equally likely within that category. "
        "The other tables count all categories together.",
        ["Classifier", "Category", "Log loss", "Error rate", "Class", "Efficiency", "Purity", "AUC"],
        [
            [name, category, part.log_loss, part.error_rate, label, own.efficiency, own.purity, own.auc]
            for name, whole in summary.ranked.items()
            for category, part in (whole.categories or {}).items()
            for label, own in part.classes.items()
        ],
    )


def matrix_tables(summary: Summary) -> Iterator[Table]:
    for name, figures in summary.ranked.items():
        yield Table(
            f"matrix-{name}",
            f"{name}: the share of each true class that is assigned to each class. A line's errors are "
            "correlated, and summary.json has their covariance.",
            ["True class", *summary.classes],
            [[true, *line.values()] for true, line in figures.confusion.items()],
        )


def overtraining_table(summary: Summary) -> Table:
    tests = {name: figures.overtraining for name, figures in summary.ranked.items()}
    return Table(
        "overtraining",
        "The training against the test events"
        + ", in the first fold" * (summary.n_folds > 1)
        + ". A small p-value shows that some class's AUC is higher on the events that the classifier has "
        "seen. That is usual for a flexible method, and no harm to the figures here.",
        ["Classifier", "Training log loss", "Test log loss", "p-value"],
        [
            [name, decimal(test.train_log_loss, 4), decimal(test.test_log_loss, 4), probability(test.p_value)]
            for name, test in tests.items()
        ],
    )


def systematics_tables(summary: Summary) -> Iterator[Table]:
    columns = ["Log loss", "Error rate", *(f"Efficiency of {label}" for label in summary.classes)]
    sizes: list[list[Cell]] = []
    shifts: list[list[Cell]] = []
    for name, figures in summary.ranked.items():
        assert figures.systematic_uncertainty and figures.variations  # They apply to every classifier.
        total = figures.systematic_uncertainty
        for source, size in [*total.sources.items(), ("Total", total)]:
            values = size.log_loss, size.error_rate, *size.efficiency.values()
            sizes.append([name, source, *(decimal(value, 4) for value in values)])
        for entry, shift in figures.variations.items():
            efficiencies = (own.efficiency for own in shift.classes.values())
            shifts.append([name, entry, shift.log_loss, shift.error_rate, *efficiencies])
    yield Table(
        "systematic-uncertainties",
        "Each variation selects and weights the events anew, and the nominal models judge them. A source "
        "counts with the larger of its shifts. The total adds the sources in quadrature, less their noise.",
        ["Classifier", "Source", *columns],
        sizes,
    )
    caption = "The shift that each variation gives, with its statistical error. A class's rate gives none."
    yield Table("variations", caption, ["Classifier", "Variation", *columns], shifts)


def sculpting_table(summary: Summary) -> Table:
    return Table(
        "sculpting",
        "How each class's efficiency varies over bins of each spectator: its relative standard deviation, "
        "and the p-value of a constant efficiency.",
        ["Classifier", "Class", "Spectator", "Variation", *SHAPE_COLUMNS],
        [
            [name, label, spectator, *shape_cells(change)]
            for name, label, own in _by_class(summary)
            for spectator, change in (own.sculpting or {}).items()
        ],
    )
