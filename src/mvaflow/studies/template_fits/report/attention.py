"""What deserves attention in a template fit."""

import math
from collections.abc import Iterator

import numpy as np

from mvaflow.fitting.histfactory.records import MEDIAN
from mvaflow.report.blocks import code
from mvaflow.studies.shared.fits.report import p_text
from mvaflow.studies.shared.phrases import each_once, names, stored_note
from mvaflow.studies.template_fits.report.answer import from_toys, is_beyond_toys
from mvaflow.studies.template_fits.summary import FitSummary, ScanSummary
from mvaflow.wording import listed

_LARGE_PULL = 2.0
# A nuisance parameter whose error the fit cuts to less than this share is worth a look.
_TIGHT = 0.5


def remarks_by_point(summary: ScanSummary) -> list[str]:
    remarks = ((label, fit_remarks(fit)) for label, fit in summary.parameter.items())
    return each_once(remarks, f"{code(summary.parameter_name)} = ")


def fit_remarks(fit: FitSummary) -> Iterator[str]:
    yield from map(stored_note, fit.remarks)
    yield from _limit_remarks(fit)
    goodness = fit.goodness_of_fit
    if goodness and goodness.p_value is not None and goodness.p_value < 0.05:
        yield (
            f"The fit is poor ({p_text(goodness.p_value)}). The model may lack a background or an "
            "uncertainty."
        )
    parameters = fit.parameters.items()
    if unknown := [name for name, each in parameters if not math.isfinite(each.error)]:
        yield (
            f"The data cannot determine {names(unknown)}. Either the model does not depend on such a "
            "parameter, or other parameters can mimic it."
        )
    if bounded := [name for name, each in parameters if each.at_bound]:
        yield f"The fit ended on a bound of {names(bounded)}."
    if math.isfinite(fit.mu.error) and not math.isfinite(fit.mu.low):
        yield (
            "The interval of μ has no lower end. That happens when the signal's bins are empty. Quote the "
            "upper limit."
        )
    pulls = {name: each.pull for name, each in parameters if each.pull}
    if moved := [
        f"{code(name)} ({pull.value:+.1f}σ)" for name, pull in pulls.items() if abs(pull.value) > _LARGE_PULL
    ]:
        yield (
            f"The fit moves {listed(moved)} far from the nominal value. σ is the uncertainty before the fit."
        )
    tight = [
        name
        for name, pull in pulls.items()
        if pull.error < _TIGHT and fit.parameters[name].kind == "systematic"
    ]
    if tight:
        yield (
            f"The fit reduces the uncertainty on {names(tight)} to less than half. Check that a single "
            "parameter can describe such a source in all bins."
        )


def _limit_remarks(fit: FitSummary) -> Iterator[str]:
    if fit.rich_background is not None:
        yield (
            "The bins that are richest in signal expect fewer than ten background events. That is too few "
            "for the asymptotic formulas, which assume large counts. "
            + (
                f"So the {from_toys(fit)} come from pseudo-experiments."
                if fit.toys
                else f"Their results are quoted all the same, because of {code('toys: 0')}."
            )
        )
    expected, observed = fit.quoted
    asymptotic = [each.significance for each in (fit.expected, fit.observed) if each]
    if not np.isfinite(asymptotic).all():
        yield (
            "A bin expects signal and no background, so a single event there would have an infinite "
            "significance."
        )
    if not math.isfinite(expected.upper_limit[MEDIAN]) or (
        observed and not math.isfinite(observed.upper_limit)
    ):
        yield (
            "No upper limit was found. Other parameters may be able to make up for any signal"
            + ", or there are too few pseudo-experiments" * bool(fit.toys)
            + "."
        )
    if toys := fit.toys:
        if is_beyond_toys(fit):
            yield (
                f"{toys.n_toys:,} pseudo-experiments cannot measure a significance above "
                f"{toys.highest_significance:.1f}. Any higher significance in this report comes from the "
                "asymptotic formulas."
            )
        if toys.n_failed:
            yield f"{toys.n_failed:,} fits of pseudo-experiments did not converge, and are left out."
