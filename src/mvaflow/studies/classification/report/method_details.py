"""What only the classifiers that rest on cuts, densities and distances can say about themselves."""

import math
from collections.abc import Callable
from typing import Any

from mvaflow.records import as_record
from mvaflow.report.blocks import Table, code
from mvaflow.report.rounding import format_number
from mvaflow.studies.classification.report.method_infos import (
    Condition,
    CutsInfo,
    Distance,
    Factor,
    HistogramInfo,
    KdeInfo,
    KnnInfo,
    LikelihoodRatioInfo,
    NaiveBayesInfo,
    SvmInfo,
)
from mvaflow.studies.shared.phrases import names
from mvaflow.studies.shared.training.learnt import Info

Label = Callable[[str], str]
Blocks = list[str | Table]
_TOO_EMPTY = 0.1


def method_blocks(name: str, method: str, info: Info, label: Label) -> Blocks:
    """Paragraphs and tables on one trained classifier; none for a method that is not one of these."""
    if method not in _WRITERS:
        return []
    record, write = _WRITERS[method]
    return write(name, as_record(info, record), label)


def method_attention(name: str, method: str, info: Info) -> list[str]:
    if method != "histogram" or (grid := as_record(info, HistogramInfo)).in_empty_cells < _TOO_EMPTY:
        return []
    return [
        f"{code(name)} has {_count(grid.cells)} cells for {grid.n_events:,} training events, so about "
        f"{grid.in_empty_cells:.0%} of new events fall in an empty cell. Use fewer bins or features."
    ]


def condition_text(condition: Condition, label: Label = str) -> str:
    """'0.3 < x < 2', with what happens to a missing value where that is not simply to fail."""
    name = label(condition.feature)
    if not condition.present_passes:
        return f"{name} is missing"
    above, below = (
        None if v is None else repr(float(v)).removesuffix(".0") for v in (condition.above, condition.below)
    )
    if above and below:
        text = f"{above} < {name} < {below}"
    else:
        text = f"{name} > {above}" if above else f"{name} < {below}" if below else f"{name} is present"
    return f"({text} or missing)" if condition.missing_passes else text


def _cuts(name: str, info: CutsInfo, label: Label) -> Blocks:
    rows: dict[str, list[str]] = {}
    for box in info.boxes:
        text = " and ".join(condition_text(condition, label) for condition in box.conditions) or "no cut"
        if text not in rows or box.default:
            efficiencies = (f"{box.signal_efficiency:.3f}", f"{box.background_efficiency:.3f}")
            rows[text] = [*efficiencies, text, f"{box.cut:g}" + " (default)" * box.default]
    caption = (
        f"The conditions that {code(name)} sets on the features, for each signal efficiency. The "
        "efficiencies come from the training events, so they are a little optimistic. An event with a "
        "missing value fails a condition, unless the condition says otherwise. The last column is the cut on "
        "the score that selects the same events."
    )
    columns = ["Signal efficiency", "Background efficiency", "Conditions", "Cut on the score"]
    return [Table(f"cuts-{name}", caption, columns, list(rows.values()))]


def _naive_bayes(name: str, info: NaiveBayesInfo, label: Label) -> Blocks:
    def smoothing(row: Factor) -> str:
        if row.copy_of is not None:
            return f"left out: it ranks the events as {label(row.copy_of)} does"
        return "flat" if row.bandwidth is None else format_number(row.bandwidth, 2)

    ranked = sorted(info.features, key=lambda row: -row.separation)
    caption = (
        f"{code(name)} multiplies one factor for each feature: the ratio of the signal's density s(x) to the "
        "background's density b(x). The product ignores correlations, so the score overstates the evidence "
        "where features are correlated. The separation is ½ ∫ (s − b)²/(s + b) dx. It is 0 for equal "
        "densities, and 1 if they do not overlap. The bandwidth is the width of the smoothing, after the "
        "feature has been transformed to a standard Gaussian."
    )
    rows = [[label(row.feature), f"{row.separation:.3f}", smoothing(row)] for row in ranked]
    return [Table(f"factors-{name}", caption, ["Feature", "Separation", "Bandwidth"], rows)]


def _histogram(name: str, info: HistogramInfo, label: Label) -> Blocks:
    bins, n, events = info.bins, info.n_features, info.n_events
    axes = ", ".join(f"{count} in {label(feature)}" for feature, count in bins.items()) or "none"
    text: Blocks = [
        f"{'Cross-validation chose these' if info.chosen else 'These are the'} numbers of bins: {axes}. That "
        f"makes {_count(info.cells)} cells, of which the {events:,} training events fill "
        f"{info.filled_cells:,}. About {info.in_empty_cells:.1%} of new events will fall in an empty cell, "
        "where the score is 0.5."
    ]
    if 10**n > events / 10:
        text.append(
            "With M bins in each of n features there are Mⁿ cells, and each cell needs events of its own. "
            f"Ten bins in each of these {n} features would make {_count(10**n)} cells. To have ten events in "
            f"each cell, this sample allows only M = {(events / 10) ** (1 / n):.1f}. "
            + f"So {n - len(bins)} of the features were left out. " * (len(bins) < n)
            + f"A method that adapts to the events, such as {code('gradient_boosting')}, avoids this problem."
        )
    return text


def _count(number: int) -> str:
    return f"{number:,}" if number < 10**9 else f"about 10^{round(math.log10(number))}"


def _metric(name: str, info: Distance, label: Label) -> Blocks:
    if not info.relevance:
        return ["In the distance between two events, all features count alike, each in units of its spread."]
    caption = (
        f"How much each feature counts in the distance that {code(name)} uses. Each feature is divided by "
        "its spread, and then multiplied by its stretch. The stretch is proportional to how well the feature "
        f"separates the classes by itself, to the power {info.relevance:g}."
    )
    ranked = sorted(info.stretch.items(), key=lambda item: -item[1])
    rows = [[label(feature), f"{stretch:.2f}"] for feature, stretch in ranked]
    return [Table(f"metric-{name}", caption, ["Feature", "Stretch"], rows)]


def _kde(name: str, info: KdeInfo, label: Label) -> Blocks:
    text = (
        f"The densities of signal and background are sums of {info.kernels:,} Gaussian kernels. The kernels' "
        f"width, or bandwidth, is {format_number(info.bandwidth, 3)} for standardised features."
    )
    caption = f"The standard deviation of the kernel of {code(name)}, in each feature's own units."
    rows = [[label(feature), format_number(width, 3)] for feature, width in info.widths.items()]
    return [text, Table(f"bandwidths-{name}", caption, ["Feature", "Bandwidth"], rows)]


def _knn(name: str, info: KnnInfo, label: Label) -> Blocks:
    text = f"The score is the signal's share of the weight among the {info.n_neighbors:,} nearest events."
    if info.events_kept is not None:
        text += (
            " The larger class was thinned, so that the neighbours include both classes. That leaves "
            f"{info.events_kept:,} events."
        )
    return [text, *_metric(name, info, label)]


def _svm(name: str, info: SvmInfo, label: Label) -> Blocks:
    solution = (
        "solved exactly, and has {:,} support vectors"
        if info.exact
        else "approximated on {:,} landmark events"
    )
    text = (
        f"The penalty for an event on the wrong side of the margin is C = {format_number(info.C, 3)}. "
        f"Between events at a distance d, the kernel is exp(−γd²), with γ = {format_number(info.gamma, 3)}. "
        f"The machine is {solution.format(info.kernels)}. Its score is calibrated to a probability on "
        "training events that it did not see."
    )
    return [text, *_metric(name, info, label)]


def _likelihood_ratio(name: str, info: LikelihoodRatioInfo, label: Label) -> Blocks:
    given = names(f"{key} = {text}" for key, text in info.formulas.items())
    source = (
        f"It comes from {given}. If that is right, then"
        if given
        else "These are the generator's exact densities, so"
    )
    return [
        f"The score is the logarithm of the signal's density divided by the background's. {source} no "
        "classifier has a higher signal efficiency at the same background efficiency. This is the "
        "Neyman-Pearson limit."
    ]


_WRITERS: dict[str, tuple[type, Callable[[str, Any, Label], Blocks]]] = {
    "cuts": (CutsInfo, _cuts),
    "naive_bayes": (NaiveBayesInfo, _naive_bayes),
    "histogram": (HistogramInfo, _histogram),
    "kde": (KdeInfo, _kde),
    "knn": (KnnInfo, _knn),
    "svm": (SvmInfo, _svm),
    "likelihood_ratio": (LikelihoodRatioInfo, _likelihood_ratio),
}
