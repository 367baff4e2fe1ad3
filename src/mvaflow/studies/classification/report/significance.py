"""What the report says about significances, and about the uncertainty on b that they include."""

import math
from collections.abc import Iterable, Iterator, Mapping

from mvaflow.config.working_points import WorkingPoint
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import QuotedSignificance
from mvaflow.report.blocks import Cell, Table, code
from mvaflow.report.rounding import format_measurement, format_number, without_residue
from mvaflow.studies.classification.summary import AtCut, AtWorkingPoint, Summary
from mvaflow.studies.shared.phrases import names
from mvaflow.wording import listed

_ASIMOV = "Asimov significance"
_WITH_SIGMA = {"asimov": _ASIMOV, "s/sqrt(b)": "s/√(b + σ²)", "s/sqrt(s+b)": "s/√(s + b + σ²)"}
_WITHOUT_SIGMA = {"asimov": _ASIMOV, "s/sqrt(b)": "s/√b", "s/sqrt(s+b)": "s/√(s + b)"}

EXPLANATION = (
    "Above the cut, s signal events and b background events are expected. σ is the uncertainty on b. It adds "
    "two parts in quadrature: the systematic uncertainties that the config declares, and the statistical "
    "uncertainty of the simulated sample. A significance includes σ, so it is lower than s and b alone would "
    "give. In a projection to unlimited simulation, σ has only the systematic part. A small correction "
    "removes the bias that the simulation's fluctuations give the formula."
)


def goal_name(goal: WorkingPoint) -> str:
    """What a working point maximises."""
    if sigmas := goal.punzi_sigmas:
        return f"value of Punzi's figure, which is the signal efficiency divided by {sigmas:g}/2 + √(b + σ²)"
    return _WITH_SIGMA[goal.formula or "asimov"]


def _parts_of_sigma(quoted: QuotedSignificance, b: Measurement) -> tuple[float, float]:
    """The systematic and the statistical one."""
    systematic = without_residue(quoted.systematic_uncertainty, 1.0) * abs(b.value)
    return systematic, b.error if quoted.simulation_statistics else 0.0


def _three_digits(number: float) -> str:
    return format_number(number, 3)


def _sources_of_sigma(quoted: QuotedSignificance, b: Measurement) -> str:
    sources = "the systematic uncertainties", "the statistical uncertainty of the simulation"
    return " and ".join(name for name, size in zip(sources, _parts_of_sigma(quoted, b), strict=True) if size)


def significance_sentences(where: str, classifier: str, figures: AtCut) -> str:
    """The significance to quote, and which uncertainties it includes."""
    quoted, combined, b = figures.quoted_significance, figures.combined_significance, figures.background_yield
    assert quoted and b
    if math.isnan((combined or quoted).value):
        return f"At {where}, {code(classifier)} leaves too few simulated events to give a significance."
    text = f"At {where}, {code(classifier)} has an expected significance of "
    text += format_measurement(combined or quoted)
    if combined:
        left_out = f" except {names(combined.left_out)}" * bool(combined.left_out)
        text += f" for all categories{left_out} combined"
    text += ", projected to unlimited simulation" * (not quoted.simulation_statistics)
    sources = _sources_of_sigma(quoted, b)
    text += f". This includes {sources}." if sources else ". This takes the background as known exactly."
    if not combined and (lower := _if_emptied_pass(quoted)):
        text += (
            f" The significance falls to {format_measurement(lower)} if the samples that the selection "
            "empties can pass that selection."
        )
    return text


def ingredients(figures: AtCut) -> str:
    """The formula and the numbers that a reader needs to compute the significance to quote."""
    if combined := figures.combined_significance:
        formula = "Asimov formula" if combined.formula == "asimov" else f"formula {code(combined.formula)}"
        return f"The combined significance counts each category by itself, and uses the {formula}."
    quoted, s, b = figures.quoted_significance, figures.signal_yield, figures.background_yield
    assert quoted and s and b
    text = (
        f"At that working point, s = {_three_digits(s.value)} signal events and b = {_three_digits(b.value)} "
        "background events are expected"
    )
    if math.isnan(quoted.value):
        return f"{text}."
    sigma = math.hypot(*_parts_of_sigma(quoted, b))
    text += f", and the uncertainty on b is σ = {_three_digits(sigma)}" * bool(sigma)
    formula = (_WITH_SIGMA if sigma else _WITHOUT_SIGMA)[quoted.formula]
    text += f". The significance is {'from the Asimov formula' if formula == _ASIMOV else formula}."
    if quoted.simulation_statistics:
        text += f" With unlimited simulation, it would be {format_measurement(quoted.unlimited_simulation)}."
    return text


def _cells(figures: AtCut) -> dict[str, Cell]:
    quoted, b = figures.quoted_significance, figures.background_yield
    assert quoted and b
    name, (systematic, statistical) = _WITH_SIGMA[quoted.formula], _parts_of_sigma(quoted, b)
    cells: dict[str, Cell] = {"s": figures.signal_yield, "b": b}
    cells["σ"] = math.hypot(systematic, statistical)
    cells["Systematic part of σ"] = systematic
    if quoted.simulation_statistics:
        cells[name] = Measurement(quoted.value, quoted.error)
    cells[f"{name}, unlimited simulation"] = quoted.unlimited_simulation
    if combined := figures.combined_significance:
        cells["Categories combined"] = Measurement(combined.value, combined.error)
    if isinstance(figures, AtWorkingPoint) and figures.punzi:
        cells["Punzi's figure"] = figures.punzi
    return cells


def with_significance(table: Table, measured: Iterable[AtCut]) -> Table:
    """With s, b, σ and the significance to quote in each row, from that row's figures."""
    cells = [_cells(figures) for figures in measured]
    columns = list(dict.fromkeys(column for own in cells for column in own))
    if not any(own["Systematic part of σ"] for own in cells):
        columns.remove("Systematic part of σ")
    rows = [[*row, *map(own.get, columns)] for row, own in zip(table.rows, cells, strict=True)]
    return Table(table.name, table.caption, [*table.columns, *columns], rows)


def significance_blocks(summary: Summary) -> Iterator[str | Table]:
    if not (yields := summary.yields):
        return
    ranked, relative = summary.ranked, summary.background_uncertainty
    yield EXPLANATION
    caption = (
        "The significance at each classifier's cut. Before any cut, "
        f"{format_number(yields['signal'])} signal events and {format_number(yields['background'])} "
        "background events are expected."
    )
    table = Table("significance", caption, ["Classifier"], [[code(name)] for name in ranked])
    yield with_significance(table, ranked.values())
    assumed = "They take b as known exactly."
    if relative:
        assumed = (
            f"Here σ is only the {code('background_uncertainty')}, which is {100 * relative:g}% of b. It "
            "leaves out any variations, and the size of the simulated sample."
        )
    formulas = _WITH_SIGMA if relative else _WITHOUT_SIGMA
    yield Table(
        "plain-significance",
        f"The three usual formulas, for comparison and not to quote. {assumed}",
        ["Classifier", *formulas.values()],
        [[code(name), *map((own.significance or {}).get, formulas)] for name, own in ranked.items()],
    )


def _if_emptied_pass(quoted: QuotedSignificance) -> Measurement | None:
    """The significance that allows for the samples that the selection empties, where they matter."""
    lower = quoted.with_emptied_samples
    return lower if lower and lower.value < quoted.value - quoted.error else None


def emptied_attention(cuts: Mapping[str, AtCut]) -> Iterator[str]:
    falls = [
        f"{name} (from {format_measurement(quoted)} to {format_measurement(lower)})"
        for name, measured in cuts.items()
        if (quoted := measured.quoted_significance) and (lower := _if_emptied_pass(quoted))
    ]
    if falls:
        yield (
            "The selection leaves no event of some background samples, and the significance assumes that "
            "they cannot pass it. Allowing for one event of each sample lowers the significance for "
            f"{listed(falls, 3)}. If such events can pass, quote the lower figure or simulate more. If they "
            "cannot, remove those samples from the study."
        )
