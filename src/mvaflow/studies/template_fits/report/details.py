"""The tables, plots and explanations of one likelihood's fit."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mvaflow.fitting.histfactory.records import MEDIAN, Expected, Observed
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Rounded, Table, code, decimal, probability
from mvaflow.report.rounding import without_residue
from mvaflow.studies.shared.fits.report import p_text
from mvaflow.studies.template_fits.report.answer import limit_cell, strength_text
from mvaflow.studies.template_fits.results import plot_name
from mvaflow.studies.template_fits.summary import Details, FitSummary
from mvaflow.wording import counted


def fit_parts(fit: FitSummary, details: Details, label: str) -> Iterator[Part]:
    def plots(*names: str) -> Figures:
        return Figures([plot_name(name, label) for name in names])

    yield Part(
        "Signal strength and upper limit", [_strength(fit), plots("profile", "cls"), _limits(fit, label)]
    )
    yield Part(
        "Before and after the fit", [*_goodness(fit), plots("prefit*", "postfit*"), _yields(details, label)]
    )
    if len(fit.parameters) > 1:
        yield Part(
            "Pulls and impacts",
            [plots("impacts", "correlations")] * bool(fit.impacts) or ["There is no impact on μ to show."],
        )
        yield Part("All parameters", [_parameters(fit, label)], folded=True)


def _strength(fit: FitSummary) -> str:
    low, high = fit.statistical_interval
    statistical = strength_text(replace(fit.mu, low=low, high=high))
    origin = (
        "The fit gives" if fit.observed else "If the data were just what μ = 1 predicts, the fit would give"
    )
    text = f"{origin} μ = {strength_text(fit.mu)}, where μ multiplies the signal's predicted yield."
    if any(each.pull for each in fit.parameters.values()):
        text += f" With the statistical uncertainty of the data alone, it would be {statistical}."
    return text


def _limits(fit: FitSummary, label: str) -> Table:
    def column(expected: Expected, observed: Observed | None) -> list[float]:
        seen = [observed.significance, observed.upper_limit, observed.cls] if observed else []
        return [*seen, expected.significance, *expected.upper_limit, expected.cls[MEDIAN]]

    labels = [
        *["Observed significance", "Observed upper limit", "Observed CLs at μ = 1"] * bool(fit.observed),
        "Expected significance",
        *(f"Expected upper limit, {band}" for band in ("−2σ", "−1σ", "median", "+1σ", "+2σ")),
        "Expected CLs at μ = 1",
    ]
    rows: list[list[Cell]] = [
        [name, probability(value) if "CLs" in name else limit_cell(value)]
        for name, value in zip(labels, column(fit.expected, fit.observed), strict=True)
    ]
    caption = (
        "The significance, and the upper limit on μ at 95% confidence level. CLs is the p-value of a signal "
        "strength, divided by the same tail probability without a signal. The upper limit is the μ at which "
        "CLs falls to 0.05. The expected upper limits assume no signal, and the rows from −2σ to +2σ show "
        "how much they vary by chance."
    )
    if toys := fit.toys:
        errors = column(toys.errors.expected, toys.errors.observed)
        for row, value, error in zip(rows, column(toys.expected, toys.observed), errors, strict=True):
            row.append(Measurement(value, error))
        caption += (
            f" The uncertainties in the last column come from having only {toys.n_toys:,} pseudo-experiments "
            "for each hypothesis."
        )
    return Table(
        plot_name("limits", label),
        caption,
        ["", "Asymptotic", *["Pseudo-experiments"] * bool(fit.toys)],
        rows,
    )


def _goodness(fit: FitSummary) -> list[str]:
    if not (goodness := fit.goodness_of_fit) or goodness.p_value is None:
        return []
    return [
        f"Compared with a model that matches every count, the fit has χ² = {goodness.chi2:.1f} for "
        f"{counted(goodness.ndf, 'degree')} of freedom ({p_text(goodness.p_value)}). If many bins have few "
        "events, that p-value is rough."
    ]


def _yields(details: Details, label: str) -> Table:
    rows: list[list[Cell]] = []
    for name, before in details.prefit.items():
        rows.append([code(name), before.total])
        if details.data is not None:
            after = details.postfit[name]
            signal = sum(
                float(yields.sum()) for sample, yields in after.samples.items() if sample in details.signals
            )
            rows[-1] += [
                after.total,
                Rounded(without_residue(signal, after.total.value), "z.4g"),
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
    scale = max(abs(fit.mu.value), 1.0)
    for name in dict.fromkeys([fit.poi, *fit.impacts, *fit.parameters]):
        each, impact = fit.parameters[name], fit.impacts.get(name)
        pull = [decimal(each.pull.value, 2), decimal(each.pull.error, 2)] if each.pull else [None, None]
        moves = (impact.up, impact.down) if impact else (math.nan, math.nan)
        shifts = [Rounded(without_residue(move, scale), "+z.2g") for move in moves]
        if not each.fixed:
            rows.append([code(name), each.kind, each, *pull, *shifts])
    caption = (
        "The fitted parameters, ordered by their impact on μ. The pull is the fitted minus the nominal "
        "value, divided by the uncertainty before the fit. The constraint is the uncertainty after the fit, "
        "divided by the one before. The impact Δμ is how far μ moves when the parameter is held one standard "
        "deviation σ above or below its fitted value. The ± uncertainties here are symmetric approximations, "
        "so for μ quote the interval above."
    )
    if any(each.kind == "staterror" for each in fit.parameters.values()):
        caption += (
            f" A {code('staterror')} is the uncertainty of one bin's simulation. Its name counts the bins "
            "from 0, while the plots and the other tables count them from 1."
        )
    columns = ["Parameter", "Kind", "Value", "Pull", "Constraint", "Δμ at +1σ", "Δμ at −1σ"]
    return Table(plot_name("parameters", label), caption, columns, rows)
