"""What the report says about `categories`."""

from collections.abc import Iterator

from mvaflow.report.blocks import Cell, Figures, Part, Table, code
from mvaflow.studies.classification.report import tables
from mvaflow.studies.classification.results import Results


def categories_part(results: Results) -> Iterator[Part]:
    summary, options = results.summary, results.options
    if not (summary.categories and options.categories):
        return
    text = (
        "Each category has its own models and its own working points. Its efficiencies are shares of its own "
        "events. The tables in the other parts count all categories together, as one selection."
    )
    if summary.yields:
        text += (
            " Those tables also have the column 'Categories combined', which is the significance to quote. "
            "It counts each category by itself, and lets each systematic uncertainty move all categories at "
            "once."
        )
    rows: list[list[Cell]] = [
        [
            code(name),
            code(options.categories[name]),
            *(count.rows for count in own.test_events.values()),
            *(own.yields or {}).values(),
            own.signal_prior,
        ]
        for name, own in summary.categories.items()
    ]
    columns = ["Category", "Condition", "Signal test events", "Background test events"]
    columns += ["Signal yield", "Background yield"] * bool(summary.yields) + ["Signal prior"]
    by_category = {
        name: {code(category): own for category, own in (whole.categories or {}).items()}
        for name, whole in summary.ranked.items()
    }
    blocks: list[str | Table | Figures] = [
        text,
        Table("category-events", "The events in each category, before the cut on the score.", columns, rows),
        *tables.by_part_and_cut("categories", "Category", by_category, options.working_points),
        Figures(["categories-roc*"]),
    ]
    yield Part("Categories", blocks)
