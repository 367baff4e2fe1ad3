"""A regression study's answer, and what its reader should not miss."""

import math
from collections.abc import Iterator

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import code
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.regression.report.comparison import Comparison
from mvaflow.studies.regression.report.systematics import figure_keys, systematics_attention
from mvaflow.studies.shared.phrases import lead_sentence, names
from mvaflow.wording import counted

_FEW_EVENTS = 100
_SIGNIFICANT = 3
"""Standard deviations."""
_NOTABLE_GAIN = 1.15
_NOTABLE_RATIO = 0.03
_LARGE_BIAS = 0.5
"""In a bin, as a share of the spread there."""
_NOTABLE_SHARE, _FEW_OUTSIDE = 0.02, 20


def answer(study: Comparison) -> str:
    first, *others = study.summary.ranking
    name, best = code(first.name), study.ranked[first.name]
    if best.separate_values:
        return (
            f"{study.target} is too discrete for a resolution. It gathers at {best.separate_values:,} "
            f"separate values, and {name} can round its estimates to them."
        )
    total, keys = best.systematic_uncertainty, figure_keys(study)

    def quoted(measured: Measurement, key: str) -> str:
        return study.in_full(measured, getattr(total, key) if total else None)

    is_rough = not study.relative and math.isnan(best.merit.error)
    if is_rough:
        figures = f"an RMSE of roughly {best.merit.value:.2g}{study.target_unit}"
    elif not study.relative:
        figures = f"an RMSE of {quoted(best.merit, keys.merit)}"
    elif best.corrected_resolution:
        figures = f"a corrected resolution of {quoted(best.corrected_resolution, 'corrected_resolution')}"
        if best.threshold:
            figures += f" (for true values above {best.threshold.clear_from:.4g}{study.target_unit})"
    else:
        figures = f"a resolution/(1 + bias) of {quoted(best.merit, keys.merit)}"
    n_strays = study.summary.stray_targets
    if (study.relative or total) and not n_strays:
        figures += f" and a {'bias' if study.relative else 'mean residual'} of {quoted(best.mean, keys.mean)}"
    text = f"{name} estimates {study.target}{' best,' * bool(others)} with {figures}."
    if is_rough:
        text += (
            f" A few events decide {'the RMSE' if total else 'that figure'}, so its uncertainty is unknown."
        )
        text += " So is the significance of its lead." * bool(others)
    elif lead := lead_sentence(
        {rank.name: study.cell(rank.behind_best) for rank in others},
        " percentage points" if study.relative else study.target_unit,
    ):
        ranking = " The ranking and the lead are measured by resolution/(1 + bias)."
        text += lead + ranking * bool(best.corrected_resolution)
    if n_strays:
        text += (
            f" This leaves out {counted(n_strays, 'test event')} whose target lies far from those of similar "
            "events."
        )
    return text


def attention(study: Comparison) -> Iterator[str]:
    if (effective := study.summary.test_events.effective) < _FEW_EVENTS:
        yield f"The test sample has {effective:,.0f} effective events, so even the uncertainties are rough."
    if study.rounding:
        yield (
            f"{names(study.rounding)} can learn the separate values of {study.target}. Such a regressor "
            "makes the detector look better than it is, and fails between those values. Train on a "
            "continuous spectrum, or use a formula or a linear method."
        )
    if n_strays := study.summary.stray_targets:
        yield (
            f"In {n_strays:,} of the test events, the target lies far from those of similar events. The "
            "ranking and the corrected resolution leave them out, but the other figures include them. If "
            "they are mistakes, remove them with a selection."
        )
    yield from _thresholds(study)
    yield from _biased_bins(study)
    yield from systematics_attention(study)
    for regressor, found in study.ranked.items():
        name, merit, training = code(regressor), found.merit, found.on_training_events
        if math.isnan(merit.value):
            yield f"{name} cannot be ranked: its mean estimate is not positive, or negative weights dominate."
        elif training.value < 0.75 * merit.value and _differs(merit, training.value):
            yield (
                f"{name} is overtrained: its {'resolution/(1 + bias)' if study.relative else 'RMSE'} is "
                f"{study.text(training)} on its training events, but {study.text(merit)} on the test events. "
                "Use it only on events that it never saw."
            )
        if (interval := found.interval) and _differs(interval.coverage, interval.level, 0.02):
            yield (
                f"The {100 * interval.level:g}% intervals of {name} hold the true value for "
                f"{format_measurement(interval.coverage, percent=True)} of the test events."
            )
    name, best = code(study.summary.ranking[0].name), next(iter(study.ranked.values()))
    far_off = best.spread.value > 2 * best.central_half_width.value + 1e-9 * study.relative
    if far_off and not (n_strays or best.separate_values):
        yield (
            f"A few events with large residuals decide the resolution of {name}. It is more than twice the "
            "68% half-width."
        )
    corrected, plain = None if best.threshold else best.corrected_resolution, best.merit
    if corrected and corrected.value > _NOTABLE_GAIN * plain.value and _differs(corrected, plain.value):
        yield (
            f"{name} has learnt which true values are common, and that narrows its residuals to "
            f"{study.text(plain)}. For the detector, quote the corrected resolution of "
            f"{study.text(corrected)}."
        )
    if (ratio := best.mean_ratio) and _differs(ratio, 1.0, _NOTABLE_RATIO):
        side = "below" if ratio.value < 1 else "above"
        yield (
            f"The mean estimate of {name} is {abs(ratio.value - 1):.0%} {side} the mean true {study.target}."
            + f" If you will add up the estimates of many events, use {code('residuals: absolute')}."
            * study.relative
        )
    if (best.share_outside or 0) > max(_NOTABLE_SHARE, _FEW_OUTSIDE / study.summary.test_events.rows):
        yield (
            f"{best.share_outside:.0%} of the test events lie beyond the training range. Train on a wider "
            "range."
        )


def _biased_bins(study: Comparison) -> Iterator[str]:
    """The best regressor's worst bin of the target, which a small bias over all events can hide."""
    name, best = next(iter(study.ranked.items()))
    biased = [
        cell
        for cell in best.bins
        if study.cell(cell.mean).value and _differs(cell.mean, 0.0, _LARGE_BIAS * cell.spread.value)
    ]
    if not biased or best.separate_values or len(best.bins) < 2:
        return
    worst = max(biased, key=lambda cell: abs(cell.mean.value))
    text = (
        f"{code(name)} has a large bias of {study.text(worst.mean)} where the true {study.target} is "
        f"between {worst.low:.4g} and {worst.high:.4g}{study.target_unit}. Its resolution there is "
        f"{study.text(worst.spread)}. Over all events, its bias is {study.text(best.mean)}."
    )
    if n_more := len(biased) - 1:
        text += f" The bias is also large in {counted(n_more, 'other bin')}."
    leans_inwards = worst is best.bins[0 if worst.mean.value > 0 else -1]
    # A regressor that knows little leans inwards everywhere, and a wider range would not help it.
    if leans_inwards and best.method != "formula" and 2 * len(biased) <= len(best.bins):
        yield (
            f"{text} A trained regressor leans towards the middle at the ends of its training range. To "
            "avoid this edge bias, train on a wider range than you will measure in."
        )
    else:
        yield f"{text} Allow for this before you use the estimates in that range."


def _thresholds(study: Comparison) -> Iterator[str]:
    starts = {name: found.threshold.clear_from for name, found in study.ranked.items() if found.threshold}
    for start in dict.fromkeys(starts.values()):
        which = names(name for name in starts if starts[name] == start)
        effect = (
            f"below a true {study.target} of {start:.4g}{study.target_unit}. The corrected resolution and "
            f"the energy fit of {which} leave that range out, but the other figures include it"
            if start
            else f"at nearly every true {study.target}, so there is no corrected resolution for {which}"
        )
        yield (
            f"A threshold on a measured value removes some of the events {effect}. To measure at lower "
            "values, loosen that threshold and select on the true value."
        )


def _differs(measured: Measurement, reference: float, least: float = 0.0) -> bool:
    """Whether it differs from `reference` significantly, and by more than `least`."""
    distance = abs(measured.value - reference)
    return distance > _SIGNIFICANT * measured.error and distance > least
