"""The ROC curves of each part of a study: its categories, or the points of its `parameter`."""

from collections.abc import Callable, Iterator

from mvaflow.report.plots.drawing import label_left, pages, styles, title
from mvaflow.report.plots.style import Plot, legend
from mvaflow.studies.classification.curves import Curves, RocPoints
from mvaflow.studies.classification.results import Results


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    by_category = {
        category: {
            n: drawn.categories[category].roc for n, drawn in curves.classifiers.items() if drawn.categories
        }
        for category in results.summary.categories or ()
    }
    yield from roc_panels("categories-roc", "category", by_category, results.bare_label)


def roc_panels(
    name: str, what: str, by_part: dict[str, dict[str, RocPoints]], label: Callable[[str], str]
) -> Iterator[Plot]:
    """A panel for each part of the study, with a curve for each classifier."""
    for page, figure, shown in pages(name, list(by_part), height=2.8):
        for axes, part in shown:
            for classifier, style in styles(by_part[part]).items():
                curve = by_part[part][classifier]
                axes.plot(curve.signal_efficiency, curve.rejection, label=label(classifier), **style)
            axes.set(xlabel="Signal efficiency", xlim=(0, 1), yscale="log")
            axes.set_ylim(1, max(axes.get_ylim()[1], 10))
            axes.grid(alpha=0.25)
            title(axes, label(part))
            label_left(axes, "Background rejection")
        legend(figure, shown[0][0])
        caption = (
            f"The ROC curves of the test events, for each {what}. The background rejection is 1 divided by "
            "the background efficiency, so a higher curve is better."
        )
        yield Plot(page, caption, figure)
