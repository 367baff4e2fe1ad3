"""What the report says of the classifiers with `uniform_in`."""

from collections.abc import Iterator, Mapping

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Figures, Part, Table, code
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.summary import ClassifierSummary, Summary
from mvaflow.studies.shared.phrases import names
from mvaflow.studies.shared.training.learnt import learnt

_FLAT = 0.05


def _is_uneven(found: Measurement) -> bool:
    return found.value - 2 * found.error > _FLAT


def uniformity_attention(classifiers: Mapping[str, ClassifierSummary]) -> Iterator[str]:
    """`classifiers` are by their names in the report."""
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
            yield (
                f"{name} is not flat within {_FLAT:.0%}{where}: the {uniformity.of} efficiency varies by "
                f"{format_measurement(found, percent=True)} along {names(uniformity.spectators)}. For the "
                f"flattest result, use {code('uniform_by: quantiles')} and {code('uniform_strength: 1')}. "
                "That needs many events, and a method whose scores take many values."
            )
        if how and how.gap and how.strength < 1:
            yield (
                f"There is signal but no background in {code(how.gap)}. With a strength of {how.strength:g}, "
                f"{name} is not flat there, and can keep several times the quoted background. Remove "
                f"{code('uniform_strength')} from the config."
            )
        elif how and how.gap:
            yield (
                f"There is signal but no background in {code(how.gap)}, so the flatness of {name} cannot be "
                "measured there. It is inferred from two assumptions: each feature depends smoothly on the "
                "spectator, and no combination of features gives the spectator away. Check the flatness on a "
                "simulated background."
            )


def uniformity_part(summary: Summary) -> Iterator[Part]:
    rows: list[list[str | float | Measurement]] = []
    notes = []
    for name, figures in summary.models.items():
        if (found := figures.uniformity) and (how := learnt(figures.info).uniformity):
            tightest = min(found.by_efficiency, key=float)
            what = (code(name), found.of, ", ".join(map(code, found.spectators)), code(how.by), how.strength)
            tight = (f"{float(tightest):.0%}", found.by_efficiency[tightest])
            rows.append([*what, found.non_uniformity, *tight, figures.auc])
            if how.detrended:
                notes.append(
                    f"{code(name)} first removes from {names(how.detrended)} any trend with the spectators."
                )
    if not rows:
        return
    caption = (
        "The non-uniformity says how much a class's efficiency varies between bins of the spectators. It is "
        "the relative standard deviation of those efficiencies, after subtracting what chance alone gives. "
        "The first figure is an average over the cuts that keep from 90% to 10% of the class. The second is "
        "for the tightest cut that the test events can measure, which is given as the share that it keeps."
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
