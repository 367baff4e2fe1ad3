"""The figures of merit of a study with `classes`, in tables."""

from collections.abc import Callable, Iterator

from mvaflow.report.blocks import Cell, Table, code, decimal, probability
from mvaflow.report.rounding import shown_shift
from mvaflow.studies.classification.classes.summary import ClassFigures, Summary
from mvaflow.studies.classification.report.overtraining import overtraining_caption
from mvaflow.studies.classification.report.sculpting import SHAPE_COLUMNS, sculpting_caption, shape_cells
from mvaflow.studies.classification.report.tables import SAME_EVENTS, sample_efficiencies
from mvaflow.studies.shared.events.variation_captions import SHIFTS, TOTAL


def _by_class(summary: Summary) -> list[tuple[str, str, ClassFigures]]:
    return [(name, *own) for name, figures in summary.ranked.items() for own in figures.classes.items()]


def headline(summary: Summary) -> Table:
    return Table(
        "classifiers",
        "The classifiers on the test events, the best first. If p is the probability that a classifier gives "
        "to an event's true class, the log loss is the mean of −ln p. The error rate is the share of events "
        "that are assigned to a wrong class. Both count all classes alike.",
        ["Classifier", "Log loss", "Error rate"],
        [[code(name), figures.log_loss, figures.error_rate] for name, figures in summary.ranked.items()],
    )


def ranking_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = []
    for place, entry in enumerate(summary.ranking, 1):
        figures, gap = summary.classifiers[entry.name], entry.behind.get(summary.ranking[0].name)
        loss, rate = map(shown_shift, (gap.log_loss, gap.error_rate)) if gap else (None, None)
        rows.append(
            [place, code(entry.name), code(figures.method), figures.log_loss, loss, figures.error_rate, rate]
        )
    return Table(
        "ranking",
        "Each classifier's log loss and error rate, and how far each is behind that of the first. "
        f"{SAME_EVENTS}",
        ["Rank", "Classifier", "Method", "Log loss", "Log loss behind", "Error rate", "Error rate behind"],
        rows,
    )


def class_tables(summary: Summary) -> Iterator[Table]:
    mix = (
        "the expected yields" if summary.yields else "classes of equal size, since the weights are not yields"
    )
    yield Table(
        "classes",
        "Each event is assigned to its most probable class. A class's efficiency is the share of its events "
        "that are assigned to it. Its purity is the share of the events assigned to it that belong there, "
        f"and assumes {mix}. Its AUC is the area under the ROC curve of its probability, against an equal "
        "mix of the other classes.",
        ["Classifier", "Class", "Efficiency", "Purity", "AUC"]
        + ["Expected from the class", "Expected from others"] * bool(summary.yields),
        [
            [
                code(name),
                code(label),
                own.efficiency,
                own.purity,
                own.auc,
                *filter(None, [own.signal_yield, own.background_yield]),
            ]
            for name, label, own in _by_class(summary)
        ],
    )
    by_sample = ((name, own.sample_efficiency) for name, _, own in _by_class(summary))
    yield from sample_efficiencies("is assigned to its own class", by_sample)


def category_table(summary: Summary) -> Table:
    return Table(
        "categories",
        "Each category has its own model, which takes the classes as equally likely within that category. "
        "The other tables count all categories together.",
        ["Classifier", "Category", "Log loss", "Error rate", "Class", "Efficiency", "Purity", "AUC"],
        [
            [
                code(name),
                code(category),
                part.log_loss,
                part.error_rate,
                code(label),
                own.efficiency,
                own.purity,
                own.auc,
            ]
            for name, whole in summary.ranked.items()
            for category, part in (whole.categories or {}).items()
            for label, own in part.classes.items()
        ],
    )


def matrix_tables(summary: Summary) -> Iterator[Table]:
    for name, figures in summary.ranked.items():
        yield Table(
            f"matrix-{name}",
            f"The efficiency matrix of {code(name)}. Each row is a true class, and gives the share of its "
            "events that is assigned to each class. The uncertainties within a row are correlated, and "
            f"{code('summary.json')} has their covariance.",
            ["True class", *map(code, summary.classes)],
            [[code(true), *line.values()] for true, line in figures.confusion.items()],
        )


def overtraining_table(summary: Summary) -> Table:
    checks = {name: figures.overtraining for name, figures in summary.ranked.items()}
    return Table(
        "overtraining",
        overtraining_caption("the AUC of some class", summary.n_folds),
        ["Classifier", "Training log loss", "Test log loss", "p-value"],
        [
            [
                code(name),
                decimal(own.train_log_loss, 4),
                decimal(own.test_log_loss, 4),
                probability(own.p_value),
            ]
            for name, own in checks.items()
        ],
    )


def systematics_tables(summary: Summary) -> Iterator[Table]:
    columns = ["Log loss", "Error rate", *(f"Efficiency of {code(label)}" for label in summary.classes)]
    sizes: list[list[Cell]] = []
    shifts: list[list[Cell]] = []
    for name, figures in summary.ranked.items():
        assert figures.systematic_uncertainty and figures.variations  # They apply to every classifier.
        total = figures.systematic_uncertainty
        for source, size in [
            *((code(source), size) for source, size in total.sources.items()),
            ("Total", total),
        ]:
            values = size.log_loss, size.error_rate, *size.efficiency.values()
            sizes.append([code(name), source, *(decimal(value, 4) for value in values)])
        for entry, shift in figures.variations.items():
            efficiencies = (own.efficiency for own in shift.classes.values())
            shifts.append(
                [
                    code(name),
                    code(entry),
                    *map(shown_shift, (shift.log_loss, shift.error_rate, *efficiencies)),
                ]
            )
    yield Table(
        "systematic-uncertainties",
        f"The systematic uncertainty on each figure. {TOTAL}",
        ["Classifier", "Source", *columns],
        sizes,
    )
    caption = f"{SHIFTS} A variation that only scales a whole class shifts none of these figures."
    yield Table("variations", caption, ["Classifier", "Variation", *columns], shifts)


def sculpting_table(summary: Summary, mention: Callable[[str], str]) -> Table:
    return Table(
        "sculpting",
        sculpting_caption("each class's efficiency"),
        ["Classifier", "Class", "Spectator", *SHAPE_COLUMNS],
        [
            [code(name), code(label), mention(spectator), *shape_cells(change)]
            for name, label, own in _by_class(summary)
            for spectator, change in (own.sculpting or {}).items()
        ],
    )
