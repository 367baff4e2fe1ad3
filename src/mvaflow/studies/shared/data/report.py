"""What the report says about a study's data."""

from collections.abc import Iterator

from mvaflow.config.base import Study
from mvaflow.report.blocks import Cell, Figures, Part, Table, probability
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.data.comparison import FILE, Compared, DataComparison, Region
from mvaflow.studies.shared.templates.options import WHOLE_SELECTION

_FALSE_ALARMS = 0.01
"""The chance that the report flags any distribution of a simulation that is right."""
_MOST_NAMED = 6


def load_comparison(results: StudyResults[Study, object]) -> DataComparison | None:
    return results.read(FILE, DataComparison) if FILE in results.files else None


def quantity_label(results: StudyResults[Study, object], compared: Compared) -> str:
    return (
        f"Score of {compared.name} {compared.part}".strip()
        if compared.is_score
        else results.label(compared.name)
    )


def data_parts(results: StudyResults[Study, object]) -> list[Part]:
    if not (comparison := load_comparison(results)):
        return []
    blocks: list[str | Table | Figures] = [_blindness(comparison), _yields(comparison), Figures(["data-*"])]
    if lines := [(s.name, line.cut, line.n_events) for s in comparison.samples for line in s.cut_flow]:
        caption = "The data that are left after each condition."
        blocks.append(Table("data-cut-flow", caption, ["Sample", "Condition", "Events"], lines))
    shapes = _shapes(results, comparison)
    return [
        Part("Data and simulation", blocks),
        Part("Data and simulation: the shapes", [shapes], folded=True),
    ]


def data_attention(results: StudyResults[Study, object]) -> Iterator[str]:
    if not (comparison := load_comparison(results)):
        return
    if comparison.has_copies:
        yield "A file of the data holds some events twice, and each copy counts. If not meant, remove them."
    for name, count in comparison.n_unseen.items():
        if count:
            yield (
                f"Events of the data with a value of {name} that training never saw: {count:,}. They are "
                f"scored as if {name} had not been given."
            )
    n_tests = sum(len(region.quantities) for region in comparison.regions.values())
    for name, region in comparison.regions.items():
        where = "" if name == WHOLE_SELECTION else f" in the region {name}"
        if _total_disagrees(region):
            yield (
                f"The data have {region.data:,} events{where}, and the simulation expects a background of "
                f"{region.background.value:,.1f}. Check the luminosity, the cross sections and the selection."
            )
        poor = sorted(
            (q for q in region.quantities if q.p_value < _FALSE_ALARMS / n_tests), key=lambda q: q.p_value
        )
        if poor:
            names = ", ".join(quantity_label(results, each) for each in poor[:_MOST_NAMED])
            names += f" and {len(poor) - _MOST_NAMED} more" * (len(poor) > _MOST_NAMED)
            yield (
                f"The simulation does not describe the data's shape{where} in: {names}. A classifier's "
                "efficiencies may then differ in the data. Correct the simulation, or cover it with a "
                "variation."
            )


def _total_disagrees(region: Region) -> bool:
    """By four standard deviations, with any amount of signal up to the expected one."""
    least, error = region.background.value, region.background.error
    most = least + max(signal.value for signal in region.signals.values())
    return max(least - region.data, region.data - most) > 4 * (max(most, 0) + 1 + error**2) ** 0.5


def _blindness(comparison: DataComparison) -> str:
    if not (blind := comparison.blind):
        return "No event is blind, so all the data are shown."
    return (
        f"The data are blind wherever a classifier or a fit expects more than {blind.above:g} signal events "
        f"for each background event. That covers {blind.signal_share:.0%} of the signal and "
        f"{100 * blind.background_share:.2g}% of the background. The tables and plots here leave those "
        "events out of both the data and the simulation. To see them, set 'unblind: true'."
    )


def _yields(comparison: DataComparison) -> Table:
    regions = list(comparison.regions.values())
    columns = [
        name + " (visible part)" * (not region.is_whole) for name, region in comparison.regions.items()
    ]
    rows: list[list[Cell]] = []
    if len(regions[0].backgrounds) > 1:
        rows += [[name, *(region.backgrounds[name] for region in regions)] for name in regions[0].backgrounds]
    rows.append(["All background", *(region.background for region in regions)])
    rows.append(["Data", *(region.data for region in regions)])
    rows += [[name, *(region.signals[name] for region in regions)] for name in regions[0].signals]
    caption = (
        "The events expected and seen, before any fit. An uncertainty holds the simulation's statistical "
        "error and the study's systematic ones."
    )
    return Table("data-yields", caption, ["Events", *columns], rows)


def _shapes(results: StudyResults[Study, object], comparison: DataComparison) -> Table:
    by_quantity = zip(*(region.quantities for region in comparison.regions.values()), strict=True)
    return Table(
        "data-shapes",
        "The p-value of a χ² test of each shape, with the uncertainties of the band and a free "
        "normalisation. It is for the background alone or with the signal, whichever agrees better. A dash "
        "means too few events.",
        ["Quantity", *comparison.regions],
        [[quantity_label(results, each[0]), *(probability(q.p_value) for q in each)] for each in by_quantity],
    )
