"""The tables, plots and explanations of a regression study."""

import math
from collections.abc import Iterator

from mvaflow.fitting.records import Parameter
from mvaflow.report.blocks import Cell, Figures, Part, Table, code, decimal, probability
from mvaflow.studies.regression.report.comparison import CORRECTED, Comparison, in_percent
from mvaflow.studies.regression.report.systematics import figure_keys, size_cell, systematics_part
from mvaflow.studies.regression.summary import EnergyFit, NoEnergyFit
from mvaflow.studies.shared.phrases import held_out_sentence, names


def parts(study: Comparison) -> Iterator[Part]:
    yield Part(
        "Resolution", [*_definitions(study), *_comparison(study), Figures(["estimates*", "residuals"])]
    )
    yield Part(
        "Bias and resolution in bins",
        [
            Figures(["against-target"]),
            *_edge_bias(study),
            *_energy_fits(study),
            Figures(["against-features*"]),
        ],
    )
    if blocks := list(_intervals(study)):
        yield Part("Each event's uncertainty", blocks)
    if study.options.variations:
        yield systematics_part(study)
    if blocks := list(_learning_curves(study)):
        yield Part("What more training events would gain", blocks)
    yield Part("The bins in numbers", [_bins(study)], folded=True)


def _definitions(study: Comparison) -> Iterator[str]:
    if any(sample.generate == "calorimeter" for sample in study.options.events or ()):
        yield (
            "These events come from a stand-in for the calorimeter of Glen Cowan's notes, whose data are not "
            "public. The stand-in was tuned to give the notes' resolutions: about 16.7% for linear "
            "regression, and about 10% for their MLP. So agreement with those two figures does not reproduce "
            "the notes' results."
        )
    if study.relative:
        yield (
            "An event's relative residual is r = (estimate − truth)/truth. The bias is the mean of r, and "
            "the resolution is its standard deviation. Estimates that are all too low have a smaller "
            "standard deviation without being any better. So the regressors are ranked by resolution/(1 + "
            "bias)."
        )
        yield (
            "A regressor can also narrow r by moving its estimates towards the most common true values. The "
            "corrected resolution gains nothing from that, so it is the one to quote for a detector. At a "
            "true value y, let m be the mean of the estimates and σ their standard deviation. The corrected "
            "resolution is then σ/(y·dm/dy)."
        )
    else:
        yield f"{study.legend} The regressors are ranked by the RMSE."
        if study.options.residuals != "absolute":
            yield (
                "The residuals are not divided by the truth, since the target comes near zero or is negative."
            )
    if (n_folds := study.summary.n_folds) > 1:
        yield f"Every event is a test event. {held_out_sentence(n_folds)}"


def _comparison(study: Comparison) -> Iterator[str | Table]:
    yield study.table(
        "resolution",
        "The figures on the test events. The RMSE is the root mean square of estimate − truth. The 68% "
        "half-width is half the distance between the 16% and 84% quantiles of the residuals. Each "
        "uncertainty comes from the size of the test sample.",
    )
    if tailed := [name for name, found in study.ranked.items() if math.isnan(found.rmse.error)]:
        yield (
            f"The RMSE of {names(tailed)} is given without an uncertainty, because a few events in the tail "
            "decide it. On other events it may be much larger. The 68% half-width does not depend on that "
            "tail."
        )
    yield Table(
        "ranking",
        "How far each regressor is behind the best. All are judged on the same events, so a difference "
        "between two is known better than either figure. The last column is the same figure on the events "
        "that trained the regressor.",
        [
            *("Regressor", "Method", "Loss", study.headings.merit),
            *(f"Behind the best{study.unit}", f"On training events{study.unit}"),
        ],
        [
            [
                *(code(name), code(found.method), found.info.get("loss"), study.cell(found.merit)),
                study.cell(study.summary.ranking[rank].behind_best) if rank else None,
                study.cell(found.on_training_events),
            ]
            for rank, (name, found) in enumerate(study.ranked.items())
        ],
    )


def _edge_bias(study: Comparison) -> Iterator[str]:
    best = next((name for name, found in study.ranked.items() if found.method != "formula"), None)
    if best is None:
        return
    yield (
        "A trained regressor has an edge bias: near the ends of the training range, its estimates lean "
        "towards the middle. It has learnt that no event lies beyond those ends. So it overestimates events "
        "at the low end, and underestimates those at the high end. The edge bias reaches inwards by about "
        "twice the resolution, and narrows the spread there. More events do not reduce it, but the corrected "
        "resolution allows for it. To avoid it, train on a wider range than you will measure in."
    )
    if len(biases := [cell.mean for cell in study.ranked[best].bins]) >= 3:
        inner = max(biases[1:-1], key=lambda bias: abs(bias.value))
        yield (
            f"The bias of {code(best)} is {study.text(biases[0])} in the lowest bin and "
            f"{study.text(biases[-1])} in the highest. The largest in between is {study.text(inner)}."
        )


def _energy_fits(study: Comparison) -> Iterator[str | Table]:
    fits = {name: found.energy_fit for name, found in study.ranked.items() if found.energy_fit}
    rows: list[list[Cell]] = [
        [
            code(name),
            *(_term(fit.parameters[term], scale) for term, scale in (("a", 100), ("b", 1), ("c", 100))),
            *(decimal(fit.chi2, 1), fit.ndf, probability(fit.p_value)),
        ]
        for name, fit in fits.items()
        if isinstance(fit, EnergyFit)
    ]
    if rows:
        yield Table(
            "energy-fit",
            "A fit of the corrected resolution against the true value E, in the target's unit. The form is "
            "a/√E ⊕ b/E ⊕ c, where ⊕ adds in quadrature. b is held at 0 unless freeing it lowers χ² by more "
            "than 4, but the uncertainties allow for any b. For a term near zero, '<' gives the upper end of "
            "its 68% interval. ndf is the number of degrees of freedom. A small p-value shows that this form "
            "does not describe the regressor.",
            ["Regressor", "a [%]", "b", "c [%]", "χ²", "ndf", "p-value"],
            rows,
        )
    failures = {name: fit.failure for name, fit in fits.items() if isinstance(fit, NoEnergyFit)}
    for cause in dict.fromkeys(failures.values()):
        yield f"There is no energy fit for {names(n for n in failures if failures[n] == cause)}: {cause}."
    if study.options.energy_fit and not fits:
        yield "There is no energy fit, since the target is not strictly positive."


def _term(parameter: Parameter, scale: float) -> Cell:
    """A term enters squared, so near zero its parabolic error says nothing."""
    if not parameter.low > 0 and parameter.value < parameter.high / 2:
        return f"< {scale * parameter.high:.2g}"
    term = parameter.scaled(scale)
    below, above = scale * (parameter.value - parameter.low), scale * (parameter.high - parameter.value)
    if max(below, above) > 2 * min(below, above):
        return f"{term.value:.3g} (+{above:.2g}, −{below:.2g})"
    return term


def _intervals(study: Comparison) -> Iterator[Table | Figures]:
    intervals = {name: found.interval for name, found in study.ranked.items() if found.interval}
    if intervals:
        yield Table(
            "intervals",
            "Each event gets an interval that should hold its true value. The coverage is the share of test "
            "events for which it does. The intervals come from quantiles that were learnt and calibrated "
            "inside the training sample. The promised coverage holds for events like the training events. It "
            "holds among events with the same estimate, but not among those with the same true value. An "
            "event beyond the training range, or at its very edge, gets an infinite interval. "
            "The mean half-width leaves such events out.",
            ["Regressor", "Promised [%]", "Coverage [%]", f"Mean half-width{study.unit}"],
            [
                [code(name), 100 * found.level, found.coverage.scaled(100), study.cell(found.mean_half_width)]
                for name, found in intervals.items()
            ],
        )
        yield Figures(["coverage"])


def _learning_curves(study: Comparison) -> Iterator[Table | Figures]:
    rows: list[list[Cell]] = [
        [code(name), points[-2].n_events, points[-1].n_events, study.cell(points[-2].excess)]
        for name, found in study.ranked.items()
        if len(points := found.learning_curve or []) > 1
    ]
    if rows:
        yield Figures(["learning-curve"])
        yield Table(
            "learning-curve",
            "What the last tripling of the training events gained. Expect less from the next tripling. The "
            "uncertainty comes from the test sample, and leaves out how much one training differs from "
            "another.",
            ["Regressor", "From events", "To events", f"Fall in {study.headings.merit}"],
            rows,
        )


def _bins(study: Comparison) -> Table:
    headings = [study.headings.mean, study.headings.spread, *[study.headings.merit] * study.relative]
    corrects = any(cell.corrected_resolution for found in study.ranked.values() for cell in found.bins)
    is_varied, key = bool(study.options.variations), figure_keys(study).mean_in_bins
    systematic = f"Systematic uncertainty on the {study.headings.mean[0].lower()}{study.headings.mean[1:]}"
    return Table(
        "bins",
        f"The figures in bins of the true {study.target_heading}.",
        ["Regressor", "From", "To", *headings, *[CORRECTED] * corrects, *[systematic] * is_varied],
        [
            [
                code(name),
                cell.low,
                cell.high,
                *map(study.cell, [cell.mean, cell.spread, cell.comparable_spread][: len(headings)]),
                *[in_percent(cell.corrected_resolution)] * corrects,
                *(
                    size_cell(getattr(total, key)[k], study.relative)
                    for total in [found.systematic_uncertainty]
                    if total
                ),
            ]
            for name, found in study.ranked.items()
            for k, cell in enumerate(found.bins)
        ],
    )
