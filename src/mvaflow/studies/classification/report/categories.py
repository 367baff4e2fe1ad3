"""What the report says about `categories`."""

from collections.abc import Iterator

from mvaflow.report.blocks import Cell, Figures, Part, Table
from mvaflow.studies.classification.report import tables
from mvaflow.studies.classification.results import Results


def categories_part(results: Results) -> Iterator[Part]:
    summary, options = results.summary, results.options
    if not (summary.categories and options.categories):
        return
    text = (
        "Each category has its own models and its own working points, and its efficiencies refer to its own "
        "events. The other tables count all categories as one selection."
    )
    if summary.yields:
        text += (
            " Their column 'Categories combined' counts each category by itself, and lets each systematic "
            "uncertainty move all categories at once. That is the significance to quote."
        )
    rows: list[list[Cell]] = [
        [
            name,
            options.categories[name],
            *(count.rows for count in own.test_events.values()),
            *(own.yields or {}).values(),
            own.signal_prior,
        ]
        for name, own in summary.categories.items()
    ]
    columns = ["Category", "Condition", "Signal test events", "Background test events"]
    columns += ["Signal yield", "Background yield"] * bool(summary.yields) + ["Signal prior"]
    by_category = {name: whole.categories or {} for name, whole in summary.ranked.items()}
    blocks: list[str | Table | Figures] = [
        text,
        Table("category-events", "The categories before any cut.", columns, rows),
        *tables.by_part_and_cut("categories", "Category", by_category, options),
        Figures(["categories-roc*"]),
    ]
    yield Part("Categories", blocks)
