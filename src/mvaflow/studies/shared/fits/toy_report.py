"""What the reports of fits say about pseudo-experiments."""

from collections.abc import Iterator

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Table
from mvaflow.report.rounding import format_measurement, format_number
from mvaflow.studies.shared.fits.report import ToyResults, p_text
from mvaflow.studies.shared.phrases import heading, mention
from mvaflow.wording import listed

# Several numbers are looked at for each parameter, so a remark needs more than the usual 3σ.
_SIGNIFICANT = 4


FROM_THE_TRUTH = (
    "In the pseudo-experiments below, each fit starts at the true values and does not search for a lower "
    "minimum."
)


def toy_parts(results: ToyResults) -> list[Part]:
    toys = results.summary.toys
    if not toys or toys.expected_coverage is None:
        return []
    profiled = any(toy.profile_coverage for toy in toys.parameters.values())
    rows: list[list[Cell]] = [
        [
            heading(results, name),
            toy.bias,
            toy.spread,
            toy.pull.mean,
            toy.pull.width,
            *(share and share.scaled(100) for share in (toy.coverage, toy.profile_coverage)[: 1 + profiled]),
        ]
        for name, toy in toys.parameters.items()
    ]
    columns = ["Quantity", "Bias", "Spread", "Pull mean", "Pull width", "Coverage [%]"]
    caption = (
        "The bias is the mean of estimate − true value, and the spread is its standard deviation. A pull is "
        "that difference divided by the fit's uncertainty, so the pulls should have a mean of 0 and a width "
        "of 1. The coverage is the share of intervals that hold the true value, and should be "
        f"{100 * toys.expected_coverage:.1f}%."
    )
    text = (
        f"Each of {toys.n_toys:,} pseudo-experiments draws new measurements around the result, and fits "
        "them. "
    )
    text += (
        f"{toys.n_failed:,} of these fits did not converge, and are left out."
        if toys.n_failed
        else "All these fits converged."
    )
    if chi2 := toys.chi2:
        text += (
            f" Their mean χ² is {format_measurement(chi2.mean)}, where {results.summary.ndf:,} is expected. "
            f"The Kolmogorov-Smirnov check of their χ² distribution gives {p_text(chi2.ks_p_value)}."
        )
    table = Table("toys", caption, columns + ["Profile coverage [%]"] * profiled, rows)
    return [Part("Pseudo-experiments", [text, table, Figures(["toys"])])]


def departs(measured: Measurement | None, expected: float, allowance: float) -> bool:
    """Whether the difference is both significant and large enough to matter."""
    return bool(measured and abs(measured.value - expected) > max(_SIGNIFICANT * measured.error, allowance))


def toy_remarks(results: ToyResults) -> Iterator[str]:
    if not (toys := results.summary.toys):
        return
    if toys.n_failed > 0.001 * toys.n_toys:
        yield (
            f"{toys.n_failed:,} of {toys.n_toys:,} pseudo-experiments did not converge. They are left "
            "out, so the results may look better than they are."
        )
    if (expected := toys.expected_coverage) is None:
        return
    biased, miscovered = [], []
    for name, toy in toys.parameters.items():
        label, coverage = mention(results, name), toy.profile_coverage or toy.coverage
        if toy.coverage and toy.bias and toy.spread and departs(toy.bias, 0, 0.2 * toy.spread.value):
            biased.append(
                f"{format_number(toy.bias.value / toy.spread.value, 2)} standard deviations in {label}"
            )
        if coverage and departs(coverage, expected, 0.03):
            miscovered.append(f"{100 * coverage.value:.0f}% for {label}")
    if biased:
        yield f"Pseudo-experiments show a bias of {listed(biased)}."
    if miscovered:
        yield (
            f"The intervals should hold the true value in {100 * expected:.0f}% of the pseudo-experiments. "
            f"They do so in {listed(miscovered)}."
        )
