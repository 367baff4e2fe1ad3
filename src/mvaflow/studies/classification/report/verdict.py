"""A classification study's answer, and what deserves attention."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import CombinedSignificance, QuotedSignificance, ShapeChange
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.classification.report.uniformity import uniformity_attention
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import AtCut, ClassifierSummary, Summary, TrainingAgainstTest
from mvaflow.wording import listed

SIGNIFICANCE_NAMES = {"asimov": "Asimov significance", "s/sqrt(b)": "s/√b", "s/sqrt(s+b)": "s/√(s+b)"}
_SMALL_P_VALUE = 0.01
FEW_EVENTS = 25
_LARGE_SCULPTING, _SCULPTING_P_VALUE = 0.1, 0.001
"""The p-value is stricter than others since each cut is tested in each spectator."""


def leader(name: str, figure: str, best: str, value: Measurement, gaps: Mapping[str, Measurement]) -> str:
    """The sentence on the first classifier. `gaps` has how far each other one is behind it."""
    text = f"{name} has the {best} test {figure}, " if gaps else f"{name} has a test {figure} of "
    text += format_measurement(value)
    if level := [other for other, gap in gaps.items() if gap.value <= 2 * gap.error]:
        text += f", with {listed(level)} within two standard deviations"
    return text + "."


def answer(summary: Summary, goals: Mapping[str, WorkingPoint]) -> str:
    """The exact likelihood ratio is the yardstick, and no contender while there is another."""
    classifiers, ranking = summary.classifiers, summary.ranking
    best, *others = [r for r in ranking if classifiers[r.name].method != "likelihood_ratio"] or ranking
    name, figures = best.name, classifiers[best.name]
    text = leader(name, "AUC", "highest", figures.auc, {rank.name: rank.behind[name] for rank in others})
    if (limit := summary.limit) and limit.classifier != name:
        source = f", if the formulas of {limit.classifier} are right" * bool(limit.classifier)
        text += f" The Neyman-Pearson limit is {format_measurement(limit.auc)}{source}."
    signal = format_measurement(figures.signal_efficiency, percent=True)
    background = format_measurement(figures.background_efficiency, percent=True)
    text += f" At its cut, {name} keeps {signal} of the signal and {background} of the background"
    if not math.isnan(figures.purity.value):
        text += f", for a purity of {format_measurement(figures.purity, percent=True)}"
    text += "."
    for point, measured in figures.working_points.items():
        if goals[point].maximise and (combined := measured.combined_significance):
            return f"{text} At the working point {point}, {_combined(combined)}."
        if goals[point].maximise and (quoted := measured.quoted_significance):
            return f"{text} At the working point {point}, its {_significance(quoted)}."
    if combined := figures.combined_significance:
        text += f" There, {_combined(combined)}."
    return text


def _combined(combined: CombinedSignificance) -> str:
    text = (
        f"the categories' combined {SIGNIFICANCE_NAMES[combined.formula]} is {format_measurement(combined)}"
    )
    return text + f", without {listed(combined.left_out)}" if combined.left_out else text


def _significance(quoted: QuotedSignificance) -> str:
    text = f"{SIGNIFICANCE_NAMES[quoted.formula]} is {format_measurement(quoted)}"
    if not quoted.simulation_statistics:
        return f"{text}, projected to unlimited simulation"
    text += f" ({format_measurement(quoted.unlimited_simulation)} with unlimited simulation)"
    if lower := _if_emptied_pass(quoted):
        text += f", but {format_measurement(lower)} if the samples that the selection empties can pass it"
    return text


def selections(classifiers: Mapping[str, ClassifierSummary]) -> dict[str, AtCut]:
    """Each cut of each classifier once, by its name in the report."""
    found: dict[str, AtCut] = {name: f for name, f in classifiers.items() if not f.working_point}
    for name, figures in classifiers.items():
        found |= {f"{name} at {point}": measured for point, measured in figures.working_points.items()}
    return found


def _in_each_category(
    summary: Summary, classifiers: Mapping[str, ClassifierSummary]
) -> dict[str, ClassifierSummary]:
    """Each classifier in each category, by its name in the report."""
    if not summary.categories:
        return dict(classifiers)
    return {
        f"{name} in {category}": figures
        for name, whole in classifiers.items()
        for category, figures in (whole.categories or {}).items()
    }


def attention(results: Results) -> Iterator[str]:
    summary = results.summary
    classifiers = _in_each_category(summary, summary.classifiers)
    yield from _sculpted(selections(classifiers))
    yield from uniformity_attention(classifiers)
    yield from _emptied(selections(_in_each_category(summary, summary.ranked)))
    overtrained = [
        f"{name} (AUC {test.train_auc:.3f} in training, {test.test_auc:.3f} in the test)"
        for name, figures in classifiers.items()
        if is_badly_overtrained(test := figures.overtraining)
    ]
    if overtrained:
        yield (
            f"Overtraining (p < {_SMALL_P_VALUE}): {listed(overtrained)}. The figures here are valid, but a "
            "simpler model will probably do better. Use shallower trees, larger leaves, fewer bins or more "
            "neighbours, let search choose these, or train on more events."
        )
    if useless := [name for name, f in classifiers.items() if f.auc.value < 0.5 + 2 * f.auc.error]:
        yield f"No better than a random choice, within two standard deviations of the AUC: {listed(useless)}."
    beyond = [r.name for r in summary.ranking if (gap := r.behind_limit) and gap.value < -3 * gap.error]
    if beyond:
        yield (
            f"Above the Neyman-Pearson limit by more than three standard deviations: {listed(beyond)}. The "
            "densities behind the limit cannot be those of these events."
        )
    yield from _thin_selections(selections(classifiers))
    for point in results.options.working_points:
        if short := [name for name, f in classifiers.items() if f.working_points[point].limited]:
            yield (
                f"The working point {point} is limited by the size of the background sample for "
                f"{listed(short)}. The goal may call for a tighter cut, but the cut used is the best that "
                "leaves min_background_events. Simulate more background"
                + ", or use folds to test on all of it" * (summary.n_folds == 1)
                + "."
            )
    if (scan := summary.scan) and scan.best_iterations > 0.9 * scan.iterations[-1] > 9:
        yield "The scan's cross-validated error is lowest at its end, so more iterations may do better still."


def _sculpted(selections: Mapping[str, AtCut]) -> Iterator[str]:
    """The most sculpted spectator first."""
    large: dict[str, dict[str, ShapeChange]] = defaultdict(dict)
    changes = [(name, *item) for name, cut in selections.items() for item in (cut.sculpting or {}).items()]
    for name, spectator, change in sorted(changes, key=lambda entry: -entry[2].value):
        if change.value > _LARGE_SCULPTING and change.p_value < _SCULPTING_P_VALUE:
            large[spectator][name] = change
    for spectator, by_cut in large.items():
        name, worst = next(iter(by_cut.items()))
        low, high = (f"{100 * end:.3g}%" for end in (worst.lowest_efficiency, worst.highest_efficiency))
        yield (
            f"Sculpting of {spectator} by the cut of {listed(list(by_cut))}. For {name}, the background's "
            f"efficiency runs from {low} to {high} along it. So the quoted b and significance do not hold "
            f"in a window of {spectator}, and the cut can fake a peak. If you fit {spectator} or use its "
            f"sidebands, give the classifier 'uniform_in: [{spectator}]', or remove the features that "
            "follow it."
        )


def _if_emptied_pass(quoted: QuotedSignificance) -> Measurement | None:
    """The significance that allows for the samples that the selection empties, where they matter."""
    lower = quoted.with_emptied_samples
    return lower if lower and lower.value < quoted.value - quoted.error else None


def _emptied(selections: Mapping[str, AtCut]) -> Iterator[str]:
    falls = [
        f"{name} (from {format_measurement(quoted)} to {format_measurement(lower)})"
        for name, measured in selections.items()
        if (quoted := measured.quoted_significance) and (lower := _if_emptied_pass(quoted))
    ]
    if falls:
        yield (
            "The significance holds only if the background samples that the selection empties cannot pass "
            f"it. Allowing for one event of each lowers it for {listed(falls, 3)}. If they can pass, quote "
            "the lower figure or simulate more. If they cannot, remove them from the study."
        )


def is_badly_overtrained(test: TrainingAgainstTest) -> bool:
    """A flexible method is always a little better on its training events, even at its best settings."""
    gap = test.train_auc - test.test_auc
    has_memorised = gap > 0.02 and 1 - test.train_auc < (1 - test.test_auc) / 4
    return test.p_value < _SMALL_P_VALUE and (gap > 0.05 or has_memorised)


def _thin_selections(selections: Mapping[str, AtCut]) -> Iterator[str]:
    for kind in ("signal", "background"):
        counts = {name: measured.effective_events[kind] for name, measured in selections.items()}
        if thin := [f"{name} ({count:.0f})" for name, count in counts.items() if count < FEW_EVENTS]:
            yield (
                f"Fewer than {FEW_EVENTS} effective {kind} test events pass the cut of {listed(thin)}. The "
                "errors that follow from so few are rough, and may not cover. Loosen the cut or add events."
            )
    sparse = defaultdict(list)
    for name, measured in selections.items():
        for sample in measured.sparse_samples or []:
            sparse[sample].append(name)
    for sample, names in sparse.items():
        yield (
            f"No test event of the sample {sample} passes the cut of {listed(names)}, and a single one would "
            "outweigh the error of those that do. The quoted error allows for this by extrapolating the "
            "sample's scores. To check that, simulate more of the sample."
        )
