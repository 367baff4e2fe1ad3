"""What the report says about the systematic variations."""

from collections.abc import Iterator

from mvaflow.report.blocks import Cell, Figures, Part, Table, code, decimal
from mvaflow.report.rounding import shown_shift, without_residue
from mvaflow.studies.classification.summary import ClassifierSummary, ShiftSizes, Summary
from mvaflow.studies.shared.events.variation_captions import SHIFTS, TOTAL, VARIATIONS
from mvaflow.studies.shared.phrases import names


def systematics_part(summary: Summary) -> Part:
    blocks = _sources_table(summary), Figures(["variations*", "systematics"]), _entries_table(summary)
    return Part("Systematic uncertainties", [VARIATIONS, *blocks])


def _percent(size: float, nominal: float) -> Cell:
    return decimal(100 * size / nominal if nominal > 0 else None, 1)


def _sources_table(summary: Summary) -> Table:
    def row(name: str, source: str, figures: ClassifierSummary, sizes: ShiftSizes) -> list[Cell]:
        return [
            code(name),
            source,
            _percent(sizes.signal_efficiency, figures.signal_efficiency.value),
            _percent(sizes.background_efficiency, figures.background_efficiency.value),
            *(
                without_residue(size or 0.0, total)
                for size, total in zip(
                    (sizes.signal_yield, sizes.background_yield),
                    (summary.yields or {}).values(),
                    strict=False,
                )
            ),
        ]

    rows = []
    for name, figures in summary.ranked.items():
        total = figures.systematic_uncertainty
        assert total  # Variations apply to every classifier.
        rows += [row(name, code(source), figures, sizes) for source, sizes in total.sources.items()]
        if (flat := summary.background_uncertainty) and (b := figures.background_yield):
            sizes = ShiftSizes(0.0, flat * figures.background_efficiency.value, 0.0, flat * b.value)
            rows.append(row(name, code("background_uncertainty"), figures, sizes))
        rows.append(row(name, "Total", figures, total))
    return Table(
        "systematic-uncertainties",
        f"The systematic uncertainty on the signal and on the background that pass the cut. {TOTAL}",
        ["Classifier", "Source", "Signal (%)", "Background (%)"] + ["On s", "On b"] * bool(summary.yields),
        rows,
    )


def _entries_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [
            code(name),
            code(entry),
            shown_shift(shift.signal_efficiency),
            shown_shift(shift.background_efficiency),
            *(
                own and shown_shift(own, total)
                for own, total in zip(
                    (shift.signal_yield, shift.background_yield),
                    (summary.yields or {}).values(),
                    strict=False,
                )
            ),
        ]
        for name, figures in summary.ranked.items()
        for entry, shift in (figures.variations or {}).items()
    ]
    return Table(
        "variations",
        f"{SHIFTS} Each efficiency is a share of the nominal events before the cut, so its shift includes "
        "any change in the number of events.",
        ["Classifier", "Variation", "Shift in signal efficiency", "Shift in background efficiency"]
        + ["Shift in s", "Shift in b"] * bool(summary.yields),
        rows,
    )


def systematics_attention(summary: Summary, suffix: str) -> Iterator[str]:
    """A shift that is mostly noise adds little to the total, although it may be as large as its error."""
    name, figures = next(iter(summary.ranked.items()))
    if not (total := figures.systematic_uncertainty):
        return
    noisy = [
        entry
        for entry, shift in (figures.variations or {}).items()
        if (error := shift.background_efficiency.error) > total.background_efficiency / 2
        and abs(shift.background_efficiency.value) < 2 * error
    ]
    if noisy:
        yield (
            f"Too few events pass the cut of {code(name)}{suffix} to measure how the background shifts under "
            f"{names(noisy)}. So the background's systematic uncertainty is poorly known. The total leaves "
            "out this noise, and the uncertainty on the significance allows for a shift that the noise may "
            "hide. Simulate more events, or loosen the cut."
        )
