"""What the report says of the classifiers with `uniform_in`."""

from collections.abc import Iterator, Mapping

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Figures, Part, Table
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.summary import ClassifierSummary, Summary
from mvaflow.studies.shared.training.learnt import learnt
from mvaflow.wording import listed

_FLAT = 0.05


def uniformity_attention(classifiers: Mapping[str, ClassifierSummary]) -> Iterator[str]:
    for name, figures in classifiers.items():
        if not (uniformity := figures.uniformity):
            continue
        found, how = uniformity.non_uniformity, learnt(figures.info).uniformity
        if found.value - 2 * found.error > _FLAT:
            percent = format_measurement(Measurement(100 * found.value, 100 * found.error))
            yield (
                f"{name} is not flat within {_FLAT:.0%}: the {uniformity.of}'s efficiency varies by "
                f"({percent})% along {listed(uniformity.spectators)}. The flattest is 'uniform_by: "
                "quantiles' with the strength 1, on many events, for a method whose scores take many "
                "values."
            )
        if how and how.gap:
            yield (
                f"There is signal and no background in {how.gap}, so the flatness of {name} is interpolated "
                "there and cannot be measured. It holds if each feature follows the spectator smoothly, and "
                "no combination of features gives the spectator away. Check it on a simulated background."
            )


def uniformity_part(summary: Summary) -> Iterator[Part]:
    rows: list[list[str | float | Measurement]] = []
    notes = []
    for name, figures in summary.models.items():
        if (found := figures.uniformity) and (how := learnt(figures.info).uniformity):
            tightest = min(found.by_efficiency, key=float)
            what = (name, found.of, ", ".join(found.spectators), how.by, how.strength)
            rows.append([*what, found.non_uniformity, found.by_efficiency[tightest], figures.auc])
            if how.detrended:
                notes.append(f"{name} takes the trend with the spectators out of {listed(how.detrended)}.")
    if not rows:
        return
    caption = (
        "The non-uniformity is the relative standard deviation of the class's efficiency between bins of "
        "the spectators, without what chance gives. It is averaged over the cuts that keep 90% to 10% of "
        "the class."
    )
    columns = ["Classifier", "Class", "Flat in", "By", "Strength", "Non-uniformity", "At the 10% cut", "AUC"]
    yield Part("Uniformity", [Table("uniformity", caption, columns, rows), *notes, Figures(["uniformity*"])])
