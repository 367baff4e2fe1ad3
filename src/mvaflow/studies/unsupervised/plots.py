"""The plots of an unsupervised study."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mvaflow.arrays import FloatArray
from mvaflow.report.plots.drawing import CLASS_COLOURS, REFERENCE, class_title, numbers
from mvaflow.report.plots.style import NEUTRAL, PALETTE, Plot, legend, line_style, new_figure, panels, wrap
from mvaflow.studies.unsupervised.report import METHOD_NAMES, Results
from mvaflow.studies.unsupervised.summary import AnomalyHistograms, Curves, DrawnEvents, Summary

_MOST_FEATURES = 25
_MOST_COMPONENTS = 10
_MOST_LABELS = 16
_MOST_DOTS = 2000
"""More would hide each other, and swell the PDF."""
_MARKERS = "o^sDvP*"


def figures(results: Results) -> Iterator[Plot]:
    curves = results.read("curves.json", Curves)
    every = slice(None, None, -(-len(curves.points.pc1) // _MOST_DOTS))
    dots = {key: values[every] for key, values in vars(curves.points).items() if values is not None}
    points = replace(curves.points, **dots)
    yield _components(results)
    yield _clusters(results, points)
    if not results.options.n_clusters:
        yield _choice(results.summary)
    yield _anomaly(results, curves.anomaly, points)


def _components(results: Results) -> Plot:
    pca = results.summary.pca
    components = pca.components[:_MOST_COMPONENTS]
    names = list(components[0].loadings)
    loadings = numbers([list(component.loadings.values()) for component in components]).T
    shown = np.sort(np.argsort(-np.abs(loadings).max(axis=1), kind="stable")[:_MOST_FEATURES])
    figure = new_figure(9.5, max(3.4, 1.0 + 0.2 * len(shown)))
    left, right = figure.subplots(1, 2)
    shares = pca.variances / sum(pca.variances)
    left.stairs(shares, np.arange(len(shares) + 1) + 0.5, fill=True, color=PALETTE[0], label="One component")
    style: dict[str, Any] = {"color": NEUTRAL, "marker": "o", "markersize": 3 if len(shares) < 40 else 0}
    left.plot(np.arange(len(shares)) + 1, shares.cumsum(), label="Sum up to this component", **style)
    left.set(xlabel="Principal component", ylabel="Share of the variance", ylim=(0, 1.05))
    left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    image = right.imshow(loadings[shown], cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    right.set_xticks(range(len(components)), [str(i + 1) for i in range(len(components))])
    right.set_yticks(range(len(shown)), [wrap(results.label(names[j]), 28, 1) for j in shown])
    right.set_xlabel("Principal component")
    right.tick_params(which="both", length=0)
    figure.colorbar(image, label="Loading", ticks=[-1, -0.5, 0, 0.5, 1])
    legend(figure, left)
    caption = (
        "A principal component is a weighted sum of the features. The left panel shows how much of the "
        "variance each component holds. A steep fall means that a few components describe the events. The "
        "right panel shows each feature's weight in each component, which is called its loading."
    )
    more = f" Only the {len(shown)} features with the largest loadings are shown." * (len(shown) < len(names))
    return Plot("components", caption + more, figure)


def _plane(axes: Axes, points: DrawnEvents) -> tuple[FloatArray, FloatArray]:
    """The first two components, or the only one against the anomaly score, without the farthest events."""
    second = points.anomaly if points.pc2 is None else points.pc2
    axes.set(
        xlabel="Principal component 1",
        ylabel="Anomaly score" if points.pc2 is None else "Principal component 2",
    )
    for values, set_limits in ((points.pc1, axes.set_xlim), (second, axes.set_ylim)):
        low, high = np.quantile(values, [0.01, 0.99])
        if high > low:
            margin = (high - low) / 2
            set_limits(
                max(low - margin, values.min() - margin / 10), min(high + margin, values.max() + margin / 10)
            )
    return points.pc1, second


def _label_style(labels: Sequence[str], index: int) -> dict[str, Any]:
    return {"color": CLASS_COLOURS[labels[index]]} if set(labels) == set(CLASS_COLOURS) else line_style(index)


def _clusters(results: Results, points: DrawnEvents) -> Plot:
    labels = results.summary.labels
    figure, grid = panels(2 + bool(labels), 3, 3.3 if labels else 4.2, 3.4)
    groups = {"kmeans": points.kmeans, "mixture": points.mixture, "label": points.label}
    for axes, (key, title) in zip(grid, (METHOD_NAMES | {"label": "True labels"}).items(), strict=False):
        x, y = _plane(axes, points)
        axes.set_title(title)
        for value in np.unique(groups[key]).astype(int):
            # Clusters start after the first two colours, which stand for signal and background.
            index, members = value + (key != "label"), groups[key] == value
            colour = (_label_style(labels, index) if key == "label" else line_style(index))["color"]
            marker = _MARKERS[index // len(PALETTE) % len(_MARKERS)]
            style: dict[str, Any] = {"linewidths": 0, "alpha": 0.6}
            axes.scatter(x[members], y[members], 7 if len(x) > 300 else 20, colour, marker=marker, **style)
            if key == "label" and len(labels) <= _MOST_LABELS:
                axes.plot([], [], marker, color=colour, label=class_title(results.bare_label(labels[index])))
            elif key != "label":
                box = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour}
                middle = np.median(x[members]), np.median(y[members])
                axes.annotate(str(value), middle, ha="center", va="center", size=9, bbox=box, in_layout=False)
    legend(figure, grid[-1])
    caption = (
        "Each panel shows the same events, picked in proportion to their weights and coloured by their "
        "group. The clusters are found with all features, so they can overlap in these two dimensions."
    )
    return Plot("clusters", caption, figure)


def _choice(summary: Summary) -> Plot:
    figure, (left, right) = panels(2, 2, 4.2, 3.0)
    bic = summary.mixture.bic
    curves = summary.kmeans.silhouette, {k: value - min(bic.values()) for k, value in bic.items()}
    for axes, key, curve, name in zip(
        (left, right), METHOD_NAMES, curves, ("Silhouette", "BIC − its minimum"), strict=True
    ):
        axes.plot(list(curve), list(curve.values()), marker="o", color=PALETTE[0])
        axes.axvline(summary.clusterings[key].n_clusters, **REFERENCE)
        axes.set(xlabel="Number of clusters", ylabel=name, title=METHOD_NAMES[key])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    caption = (
        "How each method chose its number of clusters, which the dashed line marks. A silhouette near 1 "
        "means well separated clusters, and one below 0.3 means that there are none. The Bayesian "
        "information criterion (BIC) is lower for a better fit, and adds a penalty for each parameter."
    )
    return Plot("number-of-clusters", caption, figure)


def _anomaly(results: Results, stored: AnomalyHistograms, points: DrawnEvents) -> Plot:
    figure, (left, right) = panels(2, 2, 4.5, 3.4)
    names = list(stored.shares)
    for index, name in enumerate(names[:_MOST_LABELS]):
        label = class_title(results.bare_label(name)) if len(names) > 1 else None
        left.stairs(
            stored.shares[name], stored.edges, label=label, linewidth=1.3, **_label_style(names, index)
        )
    left.set(xlabel="Anomaly score", ylabel="Fraction of events", yscale="log")
    x, y = _plane(right, points)
    order = np.argsort(points.anomaly)
    style: dict[str, Any] = {"vmin": stored.edges[0], "vmax": stored.edges[-1]}
    dots = right.scatter(
        x[order], y[order], 8, points.anomaly[order], cmap="viridis_r", linewidths=0, **style
    )
    figure.colorbar(dots, label="Anomaly score")
    legend(figure, left)
    caption = (
        "An event's anomaly score is −ln of the reference events' density, so it is high where such events "
        "are rare. Each histogram sums to 1, and its last bin holds the tail."
    )
    return Plot(
        "anomaly",
        caption + f" Only the first {_MOST_LABELS} labels are shown." * (len(names) > _MOST_LABELS),
        figure,
    )
