"""A classification study's answer."""

import math
from collections.abc import Mapping

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import code
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.report.significance import significance_sentences
from mvaflow.studies.classification.summary import Summary
from mvaflow.studies.shared.phrases import lead_sentence


def leader(name: str, figure: str, best: str, value: Measurement, gaps: Mapping[str, Measurement]) -> str:
    """The sentences on the first classifier. `gaps` has how far each other one is behind it."""
    has = f"the {best} test {figure}," if gaps else f"a test {figure} of"
    return f"{code(name)} has {has} {format_measurement(value)}.{lead_sentence(gaps)}"


def answer(summary: Summary, goals: Mapping[str, WorkingPoint]) -> str:
    """The exact likelihood ratio gives the Neyman-Pearson limit, and is no contender if there is another."""
    classifiers, ranking = summary.classifiers, summary.ranking
    best, *others = [r for r in ranking if classifiers[r.name].method != "likelihood_ratio"] or ranking
    name, figures = best.name, classifiers[best.name]
    text = leader(name, "AUC", "highest", figures.auc, {rank.name: rank.behind[name] for rank in others})
    if (limit := summary.limit) and limit.classifier != name:
        source = f", if the formulas of {code(limit.classifier)} are right" * bool(limit.classifier)
        text += f" The Neyman-Pearson limit is {format_measurement(limit.auc)}{source}."
    signal = format_measurement(figures.signal_efficiency, percent=True)
    background = format_measurement(figures.background_efficiency, percent=True)
    text += f" At its cut, {code(name)} keeps {signal} of the signal and {background} of the background"
    if not math.isnan(figures.purity.value):
        text += f", for a purity of {format_measurement(figures.purity, percent=True)}"
    for point, measured in figures.working_points.items():
        if goals[point].maximise and measured.quoted_significance:
            return f"{text}. {significance_sentences(f'At the working point {code(point)}', measured)}"
    if figures.combined_significance:
        return f"{text}. {significance_sentences('At that cut', figures)}"
    return f"{text}."
