"""What a reweighting says in the report."""

import math
from collections.abc import Iterator, Mapping

from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code, decimal, probability
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.reweighting.options import Reweighting
from mvaflow.studies.reweighting.summary import QuantityClosure, Summary
from mvaflow.studies.shared.events.report import with_events
from mvaflow.studies.shared.phrases import heading, held_out_sentence, mention
from mvaflow.wording import listed

Results = StudyResults[Reweighting, Summary]

_SIGNIFICANT = 3
"""Standard deviations."""
_RARE = 0.003
"""The chance that any of the quantities looks that bad by accident."""
_FEW_LEFT = 0.1
_MOST_NAMED = 3


def section(results: Results) -> Section:
    summary = results.summary
    closure, effective = summary.closure, summary.effective_events
    rows: list[list[Cell]] = [
        ["Original", closure.auc_before, round(effective.before), summary.total_before],
        ["Reweighted", closure.auc_after, round(effective.after), summary.total_after],
    ]
    caption = (
        "The original sample, before and after each weight is multiplied by the factor. The AUC is the area "
        "under the ROC curve of a classifier that tries to tell the sample from the target. It is 0.5 if the "
        "classifier cannot."
    )
    own = Section(
        answer=_answer(summary),
        headline=Table("headline", caption, ["Sample", "AUC", "Effective events", "Sum of weights"], rows),
        attention=list(_attention(results)),
        parts=list(_parts(results)),
    )
    return with_events(results, own)


def _is_flat(summary: Summary) -> bool:
    return not any(fold.is_tilted or fold.n_trees for fold in summary.folds)


def _answer(summary: Summary) -> str:
    closure, effective = summary.closure, summary.effective_events
    if _is_flat(summary):
        where = " where both have events" * bool(summary.uncovered)
        return f"There is no evidence that the samples differ{where}, so the reweighting factor is 1."
    left = f"{effective.after:,.0f} of the original's {effective.before:,.0f} effective events remain"
    if math.isnan(closure.auc_before.value + closure.auc_after.value):
        return f"After the reweighting, {left}."
    return (
        "A classifier tells the original from the target with an AUC of "
        f"{format_measurement(closure.auc_before)} before the reweighting, and "
        f"{format_measurement(closure.auc_after)} after it. Samples that agree would give 0.5. After the "
        f"reweighting, {left}."
    )


def _attention(results: Results) -> Iterator[str]:
    summary = results.summary
    closure, effective, factor = summary.closure, summary.effective_events, summary.factor
    if regions := summary.uncovered:
        places = "; ".join(code(region.where) for region in regions[:_MOST_NAMED])
        places += f"; and {len(regions) - _MOST_NAMED} more" * (len(regions) > _MOST_NAMED)
        share = sum(region.target_share.value for region in regions)
        yield (
            f"{share:.1%} of the target lies where the original has no events, or too few: {places}. No "
            "factor can fill that in, and the rest of the original is scaled up to keep the total. Select "
            "the same region in both samples."
        )
    if math.isnan(closure.auc_after.value):
        yield "There are too few effective events for a classifier to check that the samples now agree."
    elif closure.auc_after.value - 0.5 > _SIGNIFICANT * closure.auc_after.error:
        yield (
            "A classifier still tells the reweighted original from the target, with an AUC of "
            f"{format_measurement(closure.auc_after)}."
        )
    if differing := _differing(results, closure.features):
        yield f"The reweighted original still differs from the target in {differing}."
    if differing := _differing(results, closure.spectators):
        yield f"The samples still differ in the spectators {differing}. The factor was not trained on them."
    if factor.n_at_limit:
        yield (
            f"The factor of {factor.n_at_limit:,} of the original's events is held at its maximum of "
            f"{factor.max_factor:.3g}, so the original still has less weight than the target in their region."
        )
    if effective.after < _FEW_LEFT * effective.before:
        yield (
            f"Only {effective.after / effective.before:.1%} of the effective events remain. A lower "
            f"{code('max_factor')} would keep more of them, but the samples would agree less well."
        )


def _differing(results: Results, closures: Mapping[str, QuantityClosure]) -> str:
    return listed(
        mention(results, name)
        for name, found in closures.items()
        if found.after.p_value * len(closures) < _RARE
    )


def _parts(results: Results) -> Iterator[Part]:
    summary = results.summary
    closure, factor = summary.closure, summary.factor
    how = (
        "Closure means that the reweighted original agrees with the target. "
        f"{held_out_sentence(len(summary.folds))} So no event helped to learn its own factor. The AUC comes "
        "from boosted trees that took no part in the reweighting. They are trained on half of the events, "
        "and judged on the other half."
    )
    table = _agreement(
        results,
        "features",
        closure.features,
        "The factor was learnt from these same samples, so χ² after the reweighting tends to be lower than "
        "ndf.",
    )
    yield Part("Closure", [how, table, Figures(["closure-features*"])])
    if closure.spectators:
        table = _agreement(
            results, "spectators", closure.spectators, "The factor was not trained on the spectators."
        )
        yield Part("Spectators", [table, Figures(["closure-spectators*"])])
    if summary.uncovered:
        table = Table(
            "uncovered",
            "In these regions, the original has too few events to stand for the target. No event is counted "
            "in two regions.",
            ["Region", "Share of the target [%]", "Events of the original"],
            [[code(one.where), one.target_share.scaled(100), one.n_original] for one in summary.uncovered],
        )
        yield Part("Where the original has no events", [table])
    spread = (
        f"The factor runs from {factor.lowest:.3g} to {factor.highest:.3g}, with a median of "
        f"{factor.median:.3g}. The largest value allowed is {factor.max_factor:.3g}. The target has "
        f"{summary.effective_events.target:,.0f} effective events."
    )
    models = Table(
        "folds",
        "Each fold's model may have a smooth part and trees. It gets them only if its training events show "
        "that they are needed.",
        ["Fold", "Smooth part", "Trees"],
        [[i, "yes" if fold.is_tilted else "no", fold.n_trees] for i, fold in enumerate(summary.folds)],
    )
    yield Part("The factor", [spread, Figures(["factor"]), models])


def _agreement(results: Results, kind: str, closures: Mapping[str, QuantityClosure], note: str) -> Table:
    return Table(
        f"closure-{kind}",
        "χ² compares the shapes of the original and the target, in bins of equal weight. It has ndf degrees "
        f"of freedom. The distance is the largest gap between the two cumulative distributions. {note}",
        ["Quantity", "χ² before", "χ² after", "ndf", "p-value after", "Distance before", "Distance after"],
        [
            [
                *(heading(results, name), decimal(found.before.chi2, 1), decimal(found.after.chi2, 1)),
                *(found.after.ndf, probability(found.after.p_value)),
                *(decimal(found.before.distance, 4), decimal(found.after.distance, 4)),
            ]
            for name, found in closures.items()
        ],
    )
