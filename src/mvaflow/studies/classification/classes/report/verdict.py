"""The answer of a study with `classes`, and what deserves attention."""

from collections.abc import Iterator

from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.classes.summary import Summary
from mvaflow.studies.classification.report.verdict import FEW_EVENTS, is_badly_overtrained, leader
from mvaflow.wording import listed


def answer(summary: Summary) -> str:
    best, *others = summary.ranking
    name, figures = best.name, summary.classifiers[best.name]
    gaps = {rank.name: rank.behind[name].log_loss for rank in others}
    text = leader(name, "log loss", "lowest", figures.log_loss, gaps) + (
        f" Over the {len(summary.classes)} classes, it assigns "
        f"{format_measurement(figures.error_rate, percent=True)} of the events wrongly."
    )
    if figures.unfolded and (yields := figures.unfolded.yields):
        found = (f"{format_measurement(measured)} of {label}" for label, measured in yields.items())
        where = f" in the bins of {data.by}" if (data := summary.data) and data.outside else ""
        text += f" The data{where} hold {listed(found)}."
    return text


def attention(summary: Summary) -> Iterator[str]:
    classifiers, chance = summary.classifiers, 1 - 1 / len(summary.classes)
    overtrained = [
        f"{name} (log loss {test.train_log_loss:.3g} in training, {test.test_log_loss:.3g} in the test)"
        for name, figures in classifiers.items()
        if (test := figures.overtraining)
        and any(is_badly_overtrained(own.overtraining) for own in figures.classes.values())
    ]
    if overtrained:
        yield (
            f"Overtraining: {listed(overtrained)}. The figures here are valid, but a simpler model, or more "
            "training events, will probably do better."
        )
    if useless := [
        name for name, f in classifiers.items() if f.error_rate.value > chance - 2 * f.error_rate.error
    ]:
        yield f"No better than a random choice, within two errors of the error rate: {listed(useless)}."
    if thin := [
        f"{label} ({n.effective:.0f})" for label, n in summary.test_events.items() if n.effective < FEW_EVENTS
    ]:
        yield (
            f"There are fewer than {FEW_EVENTS} effective test events of {listed(thin)}. The errors that "
            "follow from so few are rough, and may not cover."
        )
