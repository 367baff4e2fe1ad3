"""What deserves attention in a classification study's figures of merit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from mvaflow.report.blocks import code
from mvaflow.studies.classification.report.overtraining import is_badly_overtrained, overtraining_attention
from mvaflow.studies.classification.report.scan import scan_attention
from mvaflow.studies.classification.report.sculpting import sculpting_attention
from mvaflow.studies.classification.report.significance import emptied_attention
from mvaflow.studies.classification.report.systematics import systematics_attention
from mvaflow.studies.classification.report.uniformity import uniformity_attention
from mvaflow.studies.classification.summary import AtCut, ClassifierSummary, Summary
from mvaflow.wording import listed

_FEW_EVENTS = 25

Named = Mapping[str, ClassifierSummary]
"""By a classifier's name in the report, which may add a category or a value of the parameter."""


def named(summary: Summary, suffix: str = "") -> dict[str, ClassifierSummary]:
    """Each classifier, in each category if there are any."""
    return {
        code(name) + f" in {code(category)}" * bool(category) + suffix: figures
        for name, whole in summary.ranked.items()
        for category, figures in (whole.categories or {"": whole}).items()
    }


def each_cut(classifiers: Named) -> dict[str, AtCut]:
    """Each cut of each classifier once, by its name in the report."""
    found: dict[str, AtCut] = {name: f for name, f in classifiers.items() if not f.working_point}
    for name, figures in classifiers.items():
        found |= {f"{name} at {code(point)}": measured for point, measured in figures.working_points.items()}
    return found


def attention(summaries: Mapping[str, Summary]) -> Iterator[str]:
    """`summaries` has a study, or each point of its parameter, by what follows the classifiers' names."""
    classifiers = {name: f for suffix, own in summaries.items() for name, f in named(own, suffix).items()}
    cuts, first = each_cut(classifiers), next(iter(summaries.values()))
    yield from sculpting_attention(cuts)
    yield from uniformity_attention(classifiers)
    yield from emptied_attention(cuts)
    overtrained = {
        name: (check.train_auc, check.test_auc)
        for name, figures in classifiers.items()
        if is_badly_overtrained(check := figures.overtraining)
    }
    yield from overtraining_attention("AUC", overtrained)
    yield from useless_attention("AUC", [name for name, f in classifiers.items() if is_useless(f)])
    beyond = [
        code(rank.name) + suffix
        for suffix, own in summaries.items()
        for rank in own.ranking
        if (gap := rank.behind_limit) and gap.value < -3 * gap.error
    ]
    if beyond:
        yield (
            f"The AUC of {listed(beyond)} is more than three standard deviations above the Neyman-Pearson "
            "limit. So the densities that give the Neyman-Pearson limit cannot be those of these events."
        )
    for kind in ("signal", "background"):
        counts = {name: measured.effective_events[kind] for name, measured in cuts.items()}
        yield from few_events_attention(
            f"{kind} test events pass the cut of", counts, "Loosen the cut or add events."
        )
    yield from _sparse_samples(cuts)
    yield from _limited_points(classifiers, first.n_folds)
    yield from scan_attention(first.scan)
    noisy = (line for suffix, own in summaries.items() for line in systematics_attention(own, suffix))
    yield from islice(noisy, 3)


def is_useless(figures: ClassifierSummary) -> bool:
    return figures.auc.value < 0.5 + 2 * figures.auc.error


def useless_attention(figure: str, useless: Sequence[str]) -> Iterator[str]:
    if useless:
        yield (
            f"The {figure} of {listed(useless)} is no better than that of a random choice, within two "
            "standard deviations."
        )


def few_events_attention(which: str, effective: Mapping[str, float], advice: str) -> Iterator[str]:
    if thin := [f"{name} ({count:.0f})" for name, count in effective.items() if count < _FEW_EVENTS]:
        yield (
            f"Fewer than {_FEW_EVENTS} effective {which} {listed(thin)}. Uncertainties from so few events "
            f"are rough, and may be too small. {advice}"
        )


def _sparse_samples(cuts: Mapping[str, AtCut]) -> Iterator[str]:
    sparse = defaultdict(list)
    for name, measured in cuts.items():
        for sample in measured.sparse_samples or []:
            sparse[sample].append(name)
    for sample, found in sparse.items():
        yield (
            f"No test event of the sample {code(sample)} passes the cut of {listed(found)}. Its events are "
            "so heavy that a single one would outweigh the uncertainty from all that do pass. The quoted "
            "uncertainty allows for this by extrapolating the sample's scores. To check that, simulate more "
            "of the sample."
        )


def _limited_points(classifiers: Named, n_folds: int) -> Iterator[str]:
    for point in next(iter(classifiers.values())).working_points:
        if short := [name for name, f in classifiers.items() if f.working_points[point].limited]:
            folds = f", or set {code('split.folds')} so that every event is a test event" * (n_folds == 1)
            yield (
                f"The working point {code(point)} is limited by the size of the background sample. A tighter "
                f"cut might serve its goal better, but would leave fewer background events than "
                f"{code('min_background_events')} asks for. This affects {listed(short)}. Simulate more "
                f"background{folds}."
            )
