"""The answer of a study with `classes`, and what deserves attention."""

from collections.abc import Iterator

from mvaflow.report.blocks import code
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.classes.summary import Summary
from mvaflow.studies.classification.report.answer import leader, useless_sentence
from mvaflow.studies.classification.report.attention import few_events_attention, useless_attention
from mvaflow.studies.classification.report.overtraining import is_badly_overtrained, overtraining_attention
from mvaflow.wording import listed


def _useless(summary: Summary) -> list[str]:
    chance = 1 - 1 / len(summary.classes)
    rates = {name: figures.error_rate for name, figures in summary.classifiers.items()}
    return [name for name, rate in rates.items() if rate.value > chance - 2 * rate.error]


def answer(summary: Summary) -> str:
    best, *others = summary.ranking
    name, figures = best.name, summary.classifiers[best.name]
    gaps = {rank.name: rank.behind[name].log_loss for rank in others}
    text = leader(name, "log loss", "lowest", figures.log_loss, gaps) + (
        f" With all {len(summary.classes)} classes counted alike, {code(name)} assigns "
        f"{format_measurement(figures.error_rate, percent=True)} of the events to a wrong class."
    )
    text += f" {useless_sentence(name)}" * (name in _useless(summary))
    if figures.unfolded and (yields := figures.unfolded.yields):
        found = (
            f"{format_measurement(measured)} events of {code(label)}" for label, measured in yields.items()
        )
        where = f" in the bins of {code(data.by)}" if (data := summary.data) and data.outside else ""
        text += f" The data{where} hold {listed(found)}."
    return text


def attention(summary: Summary) -> Iterator[str]:
    overtrained = {
        code(name): (figures.overtraining.train_log_loss, figures.overtraining.test_log_loss)
        for name, figures in summary.classifiers.items()
        if any(is_badly_overtrained(own.overtraining) for own in figures.classes.values())
    }
    yield from overtraining_attention("log loss", overtrained)
    yield from useless_attention("error rate", [code(name) for name in _useless(summary)])
    effective = {code(label): count.effective for label, count in summary.test_events.items()}
    yield from few_events_attention("test events belong to", effective, "Add events.")
