"""What the report says about a study's data."""

from collections.abc import Iterator

from mvaflow.config.base import Study
from mvaflow.report.blocks import Cell, Figures, Part, Table, code, probability
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.data.comparison import FILE, Compared, DataComparison, Region
from mvaflow.studies.shared.phrases import heading
from mvaflow.studies.shared.templates.options import WHOLE_SELECTION
from mvaflow.wording import counted, listed

_FALSE_ALARMS = 0.01
"""The chance that the report flags any distribution of a simulation that is right."""
_MOST_NAMED = 6


def load_comparison(results: StudyResults[Study, object]) -> DataComparison | None:
    return results.read(FILE, DataComparison) if FILE in results.files else None


def quantity_label(results: StudyResults[Study, object], compared: Compared) -> str:
    return (
        f"Score of {results.bare_label(compared.name)} {compared.part}".strip()
        if compared.is_score
        else results.label(compared.name)
    )


def _quantity(results: StudyResults[Study, object], compared: Compared) -> str:
    """As `quantity_label`, with names in code type."""
    score = f"the score of {code(compared.name)} {compared.part}".strip()
    return score if compared.is_score else heading(results, compared.name)


def data_parts(results: StudyResults[Study, object]) -> list[Part]:
    if not (comparison := load_comparison(results)):
        return []
    blocks: list[str | Table | Figures] = [_blindness(comparison), _yields(comparison), Figures(["data-*"])]
    if lines := [(code(s.name), line.cut, line.n_events) for s in comparison.samples for line in s.cut_flow]:
        caption = "The events of the data that are left after each condition."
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
        yield (
            "A file of the data holds some events twice, and each copy counts. If that is not meant, remove "
            "the copies."
        )
    for name, count in comparison.n_unseen.items():
        if count:
            yield (
                f"For {counted(count, 'event')} of the data, {code(name)} has a value that training never "
                f"saw. Such an event is scored as if {code(name)} had not been given."
            )
    n_checks = sum(len(region.quantities) for region in comparison.regions.values())
    for name, region in comparison.regions.items():
        where = "" if name == WHOLE_SELECTION else f" in the region {code(name)}"
        if _total_disagrees(region):
            yield (
                f"The data have {region.data:,} events{where}, and the simulation expects a background of "
                f"{region.background.value:,.1f}. Check the luminosity, the cross sections and the selection."
            )
        poor = sorted(
            (q for q in region.quantities if q.p_value < _FALSE_ALARMS / n_checks), key=lambda q: q.p_value
        )
        if poor:
            which = listed((_quantity(results, each) for each in poor), _MOST_NAMED)
            yield (
                f"The simulation does not describe the data's shape{where} for {which}. A classifier's "
                "efficiencies may then be different in the data. Correct the simulation, or cover the "
                "difference with a variation."
            )


def _total_disagrees(region: Region) -> bool:
    """By four standard deviations, with any amount of signal up to the expected one."""
    least, error = region.background.value, region.background.error
    most = least + max(signal.value for signal in region.signals.values())
    return max(least - region.data, region.data - most) > 4 * (max(most, 0) + 1 + error**2) ** 0.5


def _blindness(comparison: DataComparison) -> str:
    if not (blind := comparison.blind):
        return "No event is hidden for blindness, so all the data are shown."
    return (
        "To keep the analysis blind, the data are hidden wherever a classifier or a fit expects more than "
        f"{blind.above:g} signal events for each background event. That hides {blind.signal_share:.0%} of "
        f"the signal and {100 * blind.background_share:.2g}% of the background. The tables and plots in this "
        "part leave those events out of both the data and the simulation. To see them, set "
        f"{code('unblind: true')}."
    )


def _yields(comparison: DataComparison) -> Table:
    regions = list(comparison.regions.values())
    columns = [
        code(name) + " (visible part)" * (not region.is_whole) for name, region in comparison.regions.items()
    ]
    rows: list[list[Cell]] = []
    if len(regions[0].backgrounds) > 1:
        rows += [
            [code(name), *(region.backgrounds[name] for region in regions)] for name in regions[0].backgrounds
        ]
    rows.append(["All background", *(region.background for region in regions)])
    rows.append(["Data", *(region.data for region in regions)])
    rows += [[code(name), *(region.signals[name] for region in regions)] for name in regions[0].signals]
    caption = (
        "The events that are expected and seen, before any fit. Each uncertainty combines the simulation's "
        "statistical uncertainty with the study's systematic ones."
    )
    return Table("data-yields", caption, ["Events", *columns], rows)


def _shapes(results: StudyResults[Study, object], comparison: DataComparison) -> Table:
    by_quantity = zip(*(region.quantities for region in comparison.regions.values()), strict=True)
    return Table(
        "data-shapes",
        "A small p-value shows that a quantity has different shapes in the data and the simulation. Each "
        "comes from a χ² that includes the uncertainties of the plots' band, and leaves the normalisation "
        "free. The data are compared with the background alone, and with signal and background together, and "
        "the better agreement counts. A dash means that there are too few events.",
        ["Quantity", *map(code, comparison.regions)],
        [[_quantity(results, each[0]), *(probability(q.p_value) for q in each)] for each in by_quantity],
    )
