"""What the report says both of one constrained fit and of a table of them."""

from collections.abc import Sequence

from mvaflow.fitting.error_patterns import Pattern
from mvaflow.report.blocks import code
from mvaflow.studies.constrained_fits.results import Results
from mvaflow.studies.shared.fits.toy_report import FROM_THE_TRUTH
from mvaflow.studies.shared.phrases import mention
from mvaflow.wording import listed


def method_sentences(results: Results) -> str:
    text = (
        "The fit moves the measured values as little as their uncertainties allow, until they obey the "
        "constraints. Those uncertainties are then propagated to the results"
    )
    if results.options.curvature:
        text += ", allowing for any curvature of the constraints."
    else:
        text += ", treating the constraints as linear, as the program APLCON does."
    return text + f" {FROM_THE_TRUTH}" * bool(results.options.toys)


def typed_errors_remark(results: Results, quantities: Sequence[str], pattern: Pattern) -> str:
    rule, formula = (
        ("the square root of each count", "sqrt({})")
        if pattern == "counts"
        else ("a fixed share of each value", "0.1*{}")
    )
    return (
        f"The uncertainties on {listed(mention(results, name) for name in quantities)} look like {rule}. "
        "They were used as given, which biases the fit. Give a formula such as "
        f"{code(formula.format(quantities[0]))} instead, which is evaluated at the true value."
    )
