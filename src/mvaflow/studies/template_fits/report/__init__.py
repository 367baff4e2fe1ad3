"""The report of a template fit."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mvaflow.fitting.histfactory.records import MEDIAN, Expected, FittedParameter, Observed
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Rounded, Section, Table, decimal, probability
from mvaflow.report.rounding import format_measurement
from mvaflow.report.tables import cell_text
from mvaflow.studies.shared.fits.report import p_text
from mvaflow.studies.shared.fits.source_report import with_interval
from mvaflow.studies.template_fits.report.templates import template_attention, template_parts
from mvaflow.studies.template_fits.results import Results, plot_name
from mvaflow.studies.template_fits.summary import DETAILS, Details, FitSummary, ScanSummary, Summary, fits_in
from mvaflow.wording import listed

_LARGE_PULL = 2.0
# A nuisance parameter whose error the fit cuts to less than this share is worth a look.
_TIGHT = 0.5


def section(results: Results) -> Section:
    summary, details = results.summary, results.read(DETAILS, dict[str, Details])
    if isinstance(summary, FitSummary):
        answer, attention = _answer(summary), list(_remarks(summary))
        parts = list(_parts(summary, details[""], ""))
    else:
        name, fits = summary.parameter_name, summary.parameter
        answer = _scan_answer(summary)
        attention = _by_point(summary)
        local = "Each significance is local: it does not allow for having looked at several values."
        parts = [Part(f"Limits against {name}", [Figures(["limits"]), local])]
        for label, fit in fits.items():
            blocks = [block for part in _parts(fit, details[label], label) for block in part.blocks]
            parts.append(Part(f"The fit at {name} = {label}", blocks, folded=True))
    return Section(
        answer, _headline(summary), attention + template_attention(results), parts + template_parts(results)
    )


def _by_point(summary: ScanSummary) -> list[str]:
    """Each remark once, with the values that it holds for."""
    places: dict[str, list[str]] = {}
    for label, fit in summary.parameter.items():
        for remark in _remarks(fit):
            places.setdefault(remark, []).append(label)
    return [f"{summary.parameter_name} = {listed(labels)}: {remark}" for remark, labels in places.items()]


def _interval(parameter: FittedParameter) -> str:
    return with_interval(parameter) or format_measurement(parameter)


def _significance(tests: Expected | Observed) -> Cell:
    return decimal(tests.significance, 2) if math.isfinite(tests.significance) else "infinite"


def _beyond_toys(fit: FitSummary) -> bool:
    tests = [fit.toys.expected, fit.toys.observed] if fit.toys else []
    return not all(math.isfinite(each.significance) for each in tests if each)


def _limit(value: float) -> Cell:
    return Rounded(value, "#.3g" if value < 100 else ".0f") if math.isfinite(value) else None


def _answer(fit: FitSummary) -> str:
    expected, observed = fit.quoted
    z, limit = cell_text(_significance(expected)), cell_text(_limit(expected.upper_limit[MEDIAN]))
    source = f" The {'limits' if _beyond_toys(fit) else 'significances and limits'} are from toys." * bool(
        fit.toys
    )
    if not observed:
        return (
            f"No data were fitted. A signal would give μ = {_interval(fit.mu)} and a significance of {z}. "
            f"Without one, the expected upper limit on μ is {limit} at 95% CL.{source}"
        )
    return (
        f"μ = {_interval(fit.mu)}, with a significance of {cell_text(_significance(observed))} ({z} "
        f"expected). The upper limit on μ is {cell_text(_limit(observed.upper_limit))} at 95% CL ({limit} "
        f"expected).{source}"
    )


def _scan_answer(summary: ScanSummary) -> str:
    name, tests = summary.parameter_name, {label: fit.quoted for label, fit in summary.parameter.items()}

    def excluded(limits: dict[str, float]) -> str:
        labels = [label for label, limit in limits.items() if limit < 1]
        return f"{name} = {listed(labels)}" if labels else f"no value of {name}"

    expected = excluded({label: each.upper_limit[MEDIAN] for label, (each, _) in tests.items()})
    if not (seen := {label: each for label, (_, each) in tests.items() if each}):
        return f"No data were fitted. Without a signal, they are expected to exclude {expected} at 95% CL."
    best = max(seen, key=lambda label: np.nan_to_num(seen[label].significance, nan=np.inf))
    z = cell_text(_significance(seen[best]))
    excess = f"The highest local significance is {z}, at {name} = {best}."
    return (
        f"At 95% CL the data exclude {excluded({label: each.upper_limit for label, each in seen.items()})} "
        f"(expected: {expected}). {excess if seen[best].significance else 'None shows an excess.'}"
    )


def _headline(summary: Summary) -> Table:
    fits, first = fits_in(summary), [summary.parameter_name] if isinstance(summary, ScanSummary) else []
    rows: list[list[Cell]] = []
    for label, fit in fits.items():
        expected, observed = fit.quoted
        rows.append(
            [
                *[label] * len(first),
                fit.mu,
                _significance(expected),
                _limit(expected.upper_limit[MEDIAN]),
            ]
        )
        if observed:
            rows[-1] += [_significance(observed), _limit(observed.upper_limit)]
    seen = any(fit.observed for fit in fits.values())
    columns = [
        *first,
        "μ" if seen else "Expected μ",
        "Expected Z",
        "Expected limit",
        *["Observed Z", "Observed limit"] * seen,
    ]
    caption = "The signal strength μ, the significance Z, and the upper limit on μ at 95% CL."
    if with_toys := [label for label, fit in fits.items() if fit.toys]:
        where = f" for {first[0]} = {listed(with_toys)}" if len(with_toys) < len(fits) else ""
        caption += f" Z and the limits are from toys{where}."
    return Table("result", caption, columns, rows)


def _remarks(fit: FitSummary) -> Iterator[str]:
    yield from fit.remarks
    yield from _test_remarks(fit)
    goodness = fit.goodness_of_fit
    if goodness and goodness.p_value is not None and goodness.p_value < 0.05:
        yield (
            f"The fit is poor ({p_text(goodness.p_value)}): the model may lack a background or an "
            "uncertainty."
        )
    parameters = fit.parameters.items()
    if names := [name for name, each in parameters if not math.isfinite(each.error)]:
        yield (
            f"The data cannot determine {listed(names)}: the model does not change with them, or others "
            "mimic them."
        )
    if names := [name for name, each in parameters if each.at_bound]:
        yield f"The fit ended on a bound of {listed(names)}."
    if math.isfinite(fit.mu.error) and not math.isfinite(fit.mu.low):
        yield "The interval of μ has no lower end, as when its bins are empty. Quote the upper limit."
    pulls = {name: each.pull for name, each in parameters if each.pull}
    if names := [
        f"{name} ({pull.value:+.1f}σ)" for name, pull in pulls.items() if abs(pull.value) > _LARGE_PULL
    ]:
        yield f"The fit pulls {listed(names)} far from the nominal value."
    tight = [
        name
        for name, pull in pulls.items()
        if pull.error < _TIGHT and fit.parameters[name].kind == "systematic"
    ]
    if tight:
        yield (
            f"The fit cuts the uncertainty of {listed(tight)} to less than half. Check that one parameter "
            "can describe such a source in all bins."
        )


def _test_remarks(fit: FitSummary) -> Iterator[str]:
    if fit.rich_background is not None:
        yield (
            "The bins that are richest in signal expect under ten background events, too few for the "
            "asymptotic formulas. "
            + (
                "The results of toys are quoted."
                if fit.toys
                else "Their results are quoted, since toys is 0."
            )
        )
    expected, observed = fit.quoted
    asymptotic = [each.significance for each in (fit.expected, fit.observed) if each]
    if not np.isfinite(asymptotic).all():
        yield (
            "A bin expects signal and no background, so that a single event there has infinite significance."
        )
    if not math.isfinite(expected.upper_limit[MEDIAN]) or (
        observed and not math.isfinite(observed.upper_limit)
    ):
        yield (
            "No upper limit was found: other parameters can make up for any signal"
            + ", or the toys are too few" * bool(fit.toys)
            + "."
        )
    if toys := fit.toys:
        if _beyond_toys(fit):
            yield (
                f"{toys.n_toys:,} toys can show a significance of {toys.highest_significance:.1f} at most. "
                "Where it is higher, the asymptotic one is quoted."
            )
        if toys.n_failed:
            yield f"{toys.n_failed:,} fits of toys did not converge, and are left out."


def _parts(fit: FitSummary, details: Details, label: str) -> Iterator[Part]:
    def plots(*names: str) -> Figures:
        return Figures([plot_name(name, label) for name in names])

    yield Part("Signal strength and limit", [_strength(fit), plots("profile", "cls"), _tests(fit, label)])
    yield Part(
        "Before and after the fit", [*_goodness(fit), plots("prefit*", "postfit*"), _yields(details, label)]
    )
    if len(fit.parameters) > 1:
        yield Part(
            "Pulls and impacts",
            [plots("impacts", "correlations")] * bool(fit.impacts) or ["μ has no impacts."],
        )
        yield Part("All parameters", [_parameters(fit, label)], folded=True)


def _strength(fit: FitSummary) -> str:
    low, high = fit.statistical_interval
    statistical = _interval(replace(fit.mu, low=low, high=high))
    origin = (
        "The fit gives" if fit.observed else "If the data were just what μ = 1 predicts, the fit would give"
    )
    text = f"{origin} μ = {_interval(fit.mu)}, where μ multiplies the signal's predicted yield."
    if any(each.pull for each in fit.parameters.values()):
        text += f" With the statistical uncertainty of the data alone, it would be {statistical}."
    return text


def _tests(fit: FitSummary, label: str) -> Table:
    def column(expected: Expected, observed: Observed | None) -> list[float]:
        seen = [observed.significance, observed.upper_limit, observed.cls] if observed else []
        return [*seen, expected.significance, *expected.upper_limit, expected.cls[MEDIAN]]

    names = [
        *["Observed significance", "Observed limit", "Observed CLs at μ = 1"] * bool(fit.observed),
        "Expected significance",
        *(f"Expected limit, {band}" for band in ("−2σ", "−1σ", "median", "+1σ", "+2σ")),
        "Expected CLs at μ = 1",
    ]
    rows: list[list[Cell]] = [
        [name, probability(value) if "CLs" in name else _limit(value)]
        for name, value in zip(names, column(fit.expected, fit.observed), strict=True)
    ]
    caption = (
        "The significance, and the CLs upper limit on μ at 95% CL. The expected limit assumes no signal."
    )
    if toys := fit.toys:
        errors = column(toys.errors.expected, toys.errors.observed)
        for row, value, error in zip(rows, column(toys.expected, toys.observed), errors, strict=True):
            row.append(Measurement(value, error))
        caption += f" The errors are those of {toys.n_toys:,} toys for each hypothesis."
    return Table(plot_name("limits", label), caption, ["", "Asymptotic", *["Toys"] * bool(fit.toys)], rows)


def _goodness(fit: FitSummary) -> list[str]:
    if not (goodness := fit.goodness_of_fit) or goodness.p_value is None:
        return []
    return [
        f"Against a model that meets every count, χ²/ndf = {goodness.chi2:.1f}/{goodness.ndf} "
        f"({p_text(goodness.p_value)}). That p-value is only rough if many bins have few events."
    ]


def _yields(details: Details, label: str) -> Table:
    rows: list[list[Cell]] = []
    for name, before in details.prefit.items():
        rows.append([name, before.total])
        if details.data is not None:
            after = details.postfit[name]
            signal = sum(
                float(yields.sum()) for sample, yields in after.samples.items() if sample in details.signals
            )
            rows[-1] += [
                after.total,
                Rounded(signal, "z.4g"),
                Rounded(float(details.data[name].sum()), ".10g"),
            ]
    columns = [
        "Channel",
        "Before the fit",
        *["After the fit", "Of which signal", "Data"] * bool(details.data),
    ]
    return Table(
        plot_name("yields", label), "The events in each channel. Before the fit, μ is 1.", columns, rows
    )


def _parameters(fit: FitSummary, label: str) -> Table:
    rows: list[list[Cell]] = []
    for name in dict.fromkeys([fit.poi, *fit.impacts, *fit.parameters]):
        each, impact = fit.parameters[name], fit.impacts.get(name)
        pull = [decimal(each.pull.value, 2), decimal(each.pull.error, 2)] if each.pull else [None, None]
        shifts = [Rounded(impact.up, "+z.2g"), Rounded(impact.down, "+z.2g")] if impact else [None, None]
        if not each.fixed:
            rows.append([name, each.kind, each, *pull, *shifts])
    caption = (
        "The fitted parameters, by their impact on μ. The pull is the distance from the nominal value, and "
        "the constraint is the error after the fit, both in units of the error before it."
    )
    columns = ["Parameter", "Kind", "Value", "Pull", "Constraint", "Δμ at +1σ", "Δμ at −1σ"]
    return Table(plot_name("parameters", label), caption, columns, rows)
