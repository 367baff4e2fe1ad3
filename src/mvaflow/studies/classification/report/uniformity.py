"""What the report says of the classifiers with `uniform_in`."""

from collections.abc import Iterator, Mapping

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Figures, Part, Table
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.summary import ClassifierSummary, Summary
from mvaflow.studies.shared.training.learnt import learnt
from mvaflow.wording import listed

_FLAT = 0.05


def _is_uneven(found: Measurement) -> bool:
    return found.value - 2 * found.error > _FLAT


def uniformity_attention(classifiers: Mapping[str, ClassifierSummary]) -> Iterator[str]:
    for name, figures in classifiers.items():
        if not (uniformity := figures.uniformity):
            continue
        found, how = uniformity.non_uniformity, learnt(figures.info).uniformity
        uneven = [cut for cut, own in uniformity.by_efficiency.items() if _is_uneven(own)]
        if _is_uneven(found) or uneven:
            where = ""
            if not _is_uneven(found):
                found = uniformity.by_efficiency[uneven[0]]
                where = f" at the cut that keeps {float(uneven[0]):.0%}"
            percent = format_measurement(Measurement(100 * found.value, 100 * found.error))
            yield (
                f"{name} is not flat within {_FLAT:.0%}{where}: the {uniformity.of}'s efficiency varies by "
                f"({percent})% along {listed(uniformity.spectators)}. The flattest is 'uniform_by: "
                "quantiles' with the strength 1, on many events, for a method whose scores take many "
                "values."
            )
        if how and how.gap and how.strength < 1:
            yield (
                f"There is signal and no background in {how.gap}, and with the strength {how.strength:g} "
                f"{name} is not flat there. It can keep several times the background that is quoted. Leave "
                "uniform_strength out."
            )
        elif how and how.gap:
            yield (
                f"There is signal and no background in {how.gap}, so the flatness of {name} is inferred "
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
            tight = (f"{float(tightest):.0%}", found.by_efficiency[tightest])
            rows.append([*what, found.non_uniformity, *tight, figures.auc])
            if how.detrended:
                notes.append(f"{name} takes the trend with the spectators out of {listed(how.detrended)}.")
    if not rows:
        return
    caption = (
        "The non-uniformity is the relative standard deviation of the class's efficiency between bins of "
        "the spectators, without what chance gives. It is averaged over the cuts that keep 90% to 10% of "
        "the class. It is also given at the tightest cut at which the test events can measure it."
    )
    columns = [
        "Classifier",
        "Class",
        "Flat in",
        "By",
        "Strength",
        "Non-uniformity",
        "Tightest cut",
        "At that cut",
        "AUC",
    ]
    yield Part("Uniformity", [Table("uniformity", caption, columns, rows), *notes, Figures(["uniformity*"])])
