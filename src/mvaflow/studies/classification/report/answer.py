"""A classification study's answer."""

import math
from collections.abc import Mapping

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import code
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.report.attention import is_useless
from mvaflow.studies.classification.report.significance import ingredients, significance_sentences
from mvaflow.studies.classification.summary import AtCut, ClassifierSummary, Summary
from mvaflow.studies.shared.phrases import lead_sentence


def leader(name: str, figure: str, best: str, value: Measurement, gaps: Mapping[str, Measurement]) -> str:
    """The sentences on the first classifier. `gaps` has how far each other one is behind it."""
    has = f"the {best} test {figure}," if gaps else f"a test {figure} of"
    return f"{code(name)} has {has} {format_measurement(value)}.{lead_sentence(gaps)}"


def useless_sentence(name: str) -> str:
    return f"{code(name)} does not do significantly better than a random choice."


def answer(summary: Summary, goals: Mapping[str, WorkingPoint]) -> tuple[str, str]:
    """A section's `answer` and its `details`.

    The exact likelihood ratio gives the Neyman-Pearson limit, and is no contender if there is another.
    """
    classifiers, ranking = summary.classifiers, summary.ranking
    best, *others = [r for r in ranking if classifiers[r.name].method != "likelihood_ratio"] or ranking
    name, figures = best.name, classifiers[best.name]
    first = [leader(name, "AUC", "highest", figures.auc, {rank.name: rank.behind[name] for rank in others})]
    if is_useless(figures):
        first.append(useless_sentence(name))
    rest = []
    if (limit := summary.limit) and limit.classifier != name:
        source = f", if the formulas of {code(limit.classifier)} are right" * bool(limit.classifier)
        rest.append(f"The Neyman-Pearson limit is an AUC of {format_measurement(limit.auc)}{source}.")
    if quoted := _cut_to_quote(figures, goals):
        where, measured = quoted
        first.append(significance_sentences(where, name, measured))
        rest = [ingredients(measured), _efficiencies(name, figures), *rest]
    else:
        first.append(_efficiencies(name, figures))
    return " ".join(first), " ".join(filter(None, rest))


def _cut_to_quote(figures: ClassifierSummary, goals: Mapping[str, WorkingPoint]) -> tuple[str, AtCut] | None:
    """The cut whose significance belongs in the answer, with the words that name it."""
    for point, measured in figures.working_points.items():
        if goals[point].maximise and measured.quoted_significance:
            return f"the working point {code(point)}", measured
    return ("its own cut", figures) if figures.combined_significance else None


def _efficiencies(name: str, figures: AtCut) -> str:
    signal = format_measurement(figures.signal_efficiency, percent=True)
    background = format_measurement(figures.background_efficiency, percent=True)
    text = f"At its own cut, {code(name)} keeps {signal} of the signal and {background} of the background"
    if not math.isnan(figures.purity.value):
        text += f", for a purity of {format_measurement(figures.purity, percent=True)}"
    return f"{text}."
