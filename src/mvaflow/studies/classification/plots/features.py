"""Plots of the features."""

from collections.abc import Iterator, Mapping

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.base import Study
from mvaflow.events.description import EventsDescription
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.marks import plain_text
from mvaflow.report.plots.drawing import (
    class_title,
    label_below,
    label_left,
    markers,
    name_bins,
    offsets,
    pages,
    shape,
    styles,
    title,
    without_rounding,
)
from mvaflow.report.plots.style import NEUTRAL, Plot, legend, new_axes, panels, wrap
from mvaflow.report.results import StudyResults
from mvaflow.studies.classification.curves import Curves, FeatureDistribution, Features
from mvaflow.studies.classification.results import Results

_MOST_CORRELATED = 30
_MOST_IMPORTANT = 20
_MOST_DRAWN = 36

_AnyResults = StudyResults[Study, object]
_Falls = Mapping[str, Mapping[str, Measurement]]
"""By classifier and feature."""


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    falls = {name: entry.importance for name, entry in results.summary.classifiers.items()}
    yield from feature_figures(results, curves.features, falls, "Fall in AUC")


def feature_figures(results: _AnyResults, features: Features, falls: _Falls, loss: str) -> Iterator[Plot]:
    """For any number of classes. `loss` says what the importances in `falls` are."""
    distributions = features.distributions
    yield from _distributions(results, distributions)
    if len(numeric := [i for i, feature in enumerate(distributions) if not feature.levels]) > 1:
        matrices = {kind: matrix[np.ix_(numeric, numeric)] for kind, matrix in features.correlations.items()}
        yield _correlations(results, [distributions[i] for i in numeric], matrices)
    if len(distributions) > 1:
        yield _importance(results, falls, loss)


def _leading(
    results: _AnyResults, distributions: list[FeatureDistribution], most: int
) -> tuple[list[int], str]:
    """The places of the features that separate best, and a sentence if that leaves some out."""
    places = sorted(sorted(range(len(distributions)), key=lambda i: -distributions[i].separation)[:most])
    total = len(results.read("events.json", EventsDescription).features)
    return places, f" Only the {most} of the {total:,} features that separate best are shown." * (
        total > most
    )


def _distributions(results: _AnyResults, distributions: list[FeatureDistribution]) -> Iterator[Plot]:
    places, note = _leading(results, distributions, _MOST_DRAWN)
    caption = (
        "Each feature's distribution, scaled to the same area for every class. The less the shapes overlap, "
        "the better the feature separates the classes on its own. The end bins hold the tails."
    )
    for plot, figure, grid in pages("features", [distributions[place] for place in places]):
        for axes, feature in grid:
            for (kind, drawn), style in zip(
                feature.shapes.items(), styles(feature.shapes).values(), strict=True
            ):
                label = class_title(results.bare_label(kind))
                if len(feature.shapes) == 2:
                    shape(axes, drawn.share, feature.edges, style["color"], label)
                    axes.patches[-1].set_linestyle(style["linestyle"])
                else:  # More shadings would hide each other.
                    axes.stairs(drawn.share, feature.edges, label=label, linewidth=1.2, **style)
            name_bins(axes, feature.levels)
            label_below(axes, results.label(feature.name))
            label_left(axes, "Fraction of events")
            if any(missing := [drawn.missing for drawn in feature.shapes.values()]):
                shares = ", ".join(f"{share:.0%}" for share in missing)
                axes.set_title(wrap(f"missing, by class: {shares}", 40), fontsize=9)
        legend(figure, grid[0][0])
        yield Plot(plot, caption + note, figure)


def _correlations(
    results: _AnyResults, distributions: list[FeatureDistribution], matrices: Mapping[str, FloatArray]
) -> Plot:
    places, note = _leading(results, distributions, _MOST_CORRELATED)
    names = [wrap(results.label(distributions[place].name), 28, 1) for place in places]
    side, margin = max(2.4, 0.15 * len(names)), 0.07 * max(len(plain_text(name)) for name in names)
    figure, grid = panels(
        len(matrices),
        2 if len(matrices) == 4 else 3,
        width=side + 0.7 + margin / 2,
        height=side + 0.7 + margin,
    )
    size = 9 if len(names) <= 12 else 7.5
    for axes, (kind, stored) in zip(grid, matrices.items(), strict=True):
        matrix = stored[np.ix_(places, places)]
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none", aspect="auto")
        axes.set_xticks(
            range(len(names)), names, rotation=90 * (margin > 0.3 or len(names) > 8), fontsize=size
        )
        is_first = (place := axes.get_subplotspec()) and place.is_first_col()
        axes.set_yticks(*((range(len(names)), names) if is_first else ([], [])), fontsize=size)
        axes.tick_params(which="both", length=0)
        title(axes, class_title(results.bare_label(kind)))
        for (row, column), value in np.ndenumerate(matrix if len(names) <= 6 else np.empty((0, 0))):
            if np.isfinite(value):
                colour = "white" if abs(value) > 0.6 else "black"
                axes.text(
                    column,
                    row,
                    f"{value:z.2f}".replace("-", "−"),
                    ha="center",
                    va="center",
                    color=colour,
                    fontsize=8,
                )
    figure.colorbar(image, ax=grid, label="Correlation", ticks=[-1, -0.5, 0, 0.5, 1])
    caption = (
        "The linear correlation of each pair of features, in each class. A method that treats the features "
        "one at a time cannot use these correlations."
    )
    return Plot("correlations", caption + note, figure)


def _importance(results: _AnyResults, falls: _Falls, loss: str) -> Plot:
    everything = list(next(iter(falls.values())))
    features = sorted(everything, key=lambda f: -max(fall[f].value for fall in falls.values()))[
        :_MOST_IMPORTANT
    ]
    row_height = min(max(0.24, 0.075 * len(falls)), 0.6)
    figure, axes = new_axes(
        f"{loss} when the feature is shuffled", "", 7.0, max(1 + row_height * len(features), 2.4)
    )
    for offset, (name, style) in zip(offsets(len(falls)), markers(falls).items(), strict=True):
        value = [falls[name][feature].value for feature in features]
        error = [falls[name][feature].error for feature in features]
        height = np.arange(len(features)) + offset
        axes.errorbar(
            without_rounding(np.array(value)),
            height,
            xerr=without_rounding(np.array(error)),
            ls="none",
            label=results.bare_label(name),
            **style,
        )
    for row in range(1, len(features), 2):
        axes.axhspan(row - 0.5, row + 0.5, color=NEUTRAL, alpha=0.07, linewidth=0)
    axes.axvline(0, color=NEUTRAL, linewidth=0.8)
    axes.set_yticks(range(len(features)), [wrap(results.label(feature), 36, 1) for feature in features])
    axes.set_ylim(len(features) - 0.5, -0.5)
    legend(figure, axes)
    caption = (
        "How much each classifier loses when one feature's values are shuffled among the events. The further "
        "right a point lies, the more the classifier relies on that feature. Correlated features can stand "
        "in for each other, so a small loss does not show that a feature can be dropped."
    )
    return Plot(
        "importance",
        caption
        + f" Only the {len(features)} most important features are shown." * (len(everything) > len(features)),
        figure,
    )
