"""What the report says about a cut that changes a spectator's shape."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from mvaflow.metrics.records import ShapeChange
from mvaflow.report.blocks import Cell, Table, code, probability
from mvaflow.report.rounding import shown_shift
from mvaflow.studies.classification.summary import AtCut
from mvaflow.wording import listed

SHAPE_COLUMNS = ("Sculpting", "p-value", "Lowest efficiency", "Highest efficiency")
_LARGE_SCULPTING, _SCULPTING_P_VALUE = 0.1, 0.001
"""The p-value is stricter than others since each cut is checked in each spectator."""


def sculpting_caption(efficiency: str) -> str:
    return (
        f"A cut sculpts a spectator if it changes that spectator's shape. To show this, {efficiency} is "
        "measured in bins of the spectator. The sculpting is the relative standard deviation of those "
        "efficiencies, and is 0 if the shape stays. A small p-value shows that they differ by more than "
        "chance."
    )


def shape_cells(change: ShapeChange) -> list[Cell]:
    """Those of `SHAPE_COLUMNS`."""
    size = shown_shift(change)
    return [size, probability(change.p_value), change.lowest_efficiency, change.highest_efficiency]


def sculpting_table(cuts: Mapping[str, AtCut], mention: Callable[[str], str]) -> Table:
    return Table(
        "sculpting",
        sculpting_caption("the background efficiency"),
        ["Cut", "Spectator", *SHAPE_COLUMNS],
        [
            [name, mention(spectator), *shape_cells(change)]
            for name, figures in cuts.items()
            for spectator, change in (figures.sculpting or {}).items()
        ],
    )


def sculpting_attention(cuts: Mapping[str, AtCut]) -> Iterator[str]:
    """The most sculpted spectator first."""
    large: dict[str, dict[str, ShapeChange]] = defaultdict(dict)
    changes = [(name, *item) for name, cut in cuts.items() for item in (cut.sculpting or {}).items()]
    for name, spectator, change in sorted(changes, key=lambda entry: -entry[2].value):
        if change.value > _LARGE_SCULPTING and change.p_value < _SCULPTING_P_VALUE:
            large[spectator][name] = change
    for spectator, by_cut in large.items():
        (name, worst), *others = by_cut.items()
        low, high = (f"{100 * end:.3g}%" for end in (worst.lowest_efficiency, worst.highest_efficiency))
        more = f" Other cuts change the shape too: those of {listed(dict(others), 3)}." * bool(others)
        yield (
            f"The cut of {name} changes the background's shape in {code(spectator)}: the background "
            f"efficiency runs from {low} to {high} along this spectator.{more} Such a cut can fake a peak, "
            "and the quoted background and significance do not hold in a window of the spectator. If you fit "
            f"it or use its sidebands, give the classifier {code(f'uniform_in: [{spectator}]')}, or remove "
            "the features that depend on it."
        )
