"""The plots of the classifiers with `uniform_in`: how flat they are, and what that costs."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from mvaflow.metrics.records import UniformTraining
from mvaflow.metrics.uniformity import EFFICIENCIES
from mvaflow.report.plots.drawing import label_below, label_left, pages, title
from mvaflow.report.plots.style import Plot, legend, line_style, point_style
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import each_model
from mvaflow.studies.shared.training.learnt import learnt


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    yield from _profiles(results, curves)
    yield from _costs(results)


def _profiles(results: Results, curves: Curves) -> Iterator[Plot]:
    models = results.summary.models
    profiles = [
        (name, uniformity, profile)
        for name, drawn in each_model(curves.classifiers).items()
        if (uniformity := models[name].uniformity)
        for profile in drawn.uniformity or ()
    ]
    caption = (
        "The efficiency of the test events in bins of each spectator, at several cuts. For a uniform "
        "classifier, the points of each cut lie on their horizontal line."
    )
    for page, figure, shown in pages("uniformity", profiles, height=3.0):
        for axes, (name, uniformity, profile) in shown:
            for i, (overall, points) in enumerate(zip(uniformity.by_efficiency, profile.cuts, strict=True)):
                colour = line_style(i)["color"]
                axes.axhline(float(overall), color=colour, lw=0.6, alpha=0.5)
                values, errors = [p.value for p in points], [p.error for p in points]
                label = f"Cut that keeps {float(overall):.0%}"
                axes.errorbar(profile.places, values, errors, ls="none", label=label, **point_style(i))
            lowest = min(map(float, uniformity.by_efficiency))
            if lowest < min(EFFICIENCIES):
                axes.set_yscale("log")
                axes.set_ylim(lowest / 3, 1.1)
            else:
                axes.set_ylim(0, 1)
            title(axes, results.bare_label(name))
            label_below(axes, results.label(profile.spectator))
            axes.set_ylabel(f"{uniformity.of.capitalize()} efficiency")
        legend(figure, max((axes for axes, _ in shown), key=lambda axes: len(axes.containers)))
        yield Plot(page, caption, figure)


def _costs(results: Results) -> Iterator[Plot]:
    models = [
        (name, model.auc, model.uniformity.non_uniformity, how)
        for name, model in results.summary.models.items()
        if model.uniformity and (how := learnt(model.info).uniformity)
    ]
    caption = (
        "How much AUC a flat efficiency costs. Each point on the line is a training with the strength that "
        "stands beside it, and the strength 0 is the plain classifier. These points use the first fold's "
        "training events, each scored by a model that was not trained on it. The square is the final "
        "classifier."
    )
    for page, figure, shown in pages("uniformity-cost", models, height=3.0):
        for axes, (name, auc, found, how) in shown:
            _draw_strengths(axes, how)
            style = {"fmt": "s", "ms": 4, "color": line_style(1)["color"], "label": "Test events"}
            axes.errorbar(100 * found.value, auc.value, auc.error, 100 * found.error, **style)
            axes.margins(0.12)
            axes.grid(alpha=0.25)
            title(axes, results.bare_label(name), f"by {how.by}, strength {how.strength:g}")
            label_below(axes, "Non-uniformity [%]")
            label_left(axes, "AUC")
        legend(figure, shown[0][0])
        yield Plot(page, caption, figure)


def _draw_strengths(axes: Axes, how: UniformTraining) -> None:
    x, y = [100 * cost.non_uniformity.value for cost in how.costs], [cost.auc for cost in how.costs]
    errors = [100 * cost.non_uniformity.error for cost in how.costs]
    axes.errorbar(x, y, xerr=errors, marker="o", ms=3, lw=1, label="Training events", **line_style(0))
    for cost, place in zip(how.costs, zip(x, y, strict=True), strict=True):
        axes.annotate(f"{cost.strength:g}", place, (4, -10), textcoords="offset points", fontsize="x-small")
