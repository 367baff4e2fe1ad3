"""The data over the stacked simulation."""

from collections.abc import Iterator

import numpy as np

from mvaflow.config.base import Study
from mvaflow.report.marks import code
from mvaflow.report.plots.stacked import stacked_figure
from mvaflow.report.plots.style import Plot
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.data.comparison import Compared
from mvaflow.studies.shared.data.report import load_comparison, quantity_label

_PER_FIGURE = 6
_MOST_DRAWN = 24
"""Of the scores, and of the features, in one region."""


def data_figures(results: StudyResults[Study, object]) -> Iterator[Plot]:
    comparison = load_comparison(results)
    for index, (name, region) in enumerate(comparison.regions.items() if comparison else ()):
        where = f" in the region {code(name)}" * bool(index)
        for kind in ("scores", "features"):
            own = [each for each in region.quantities if each.is_score == (kind == "scores")]
            caption = (
                f"The {kind} of the data (points) and of the simulated backgrounds (stacked){where}. The "
                "hatched band is the background's statistical and systematic uncertainty. Each lower panel "
                "divides the data by the background. The end bins hold the tails."
                + (
                    " Blind events are left out of both the data and the simulation. A bin that is mostly "
                    "blind is grey, and shows no data and all of its simulated events."
                )
                * (not region.is_whole)
                + f" Only the {_MOST_DRAWN} of {len(own):,} that agree least are shown."
                * (len(own) > _MOST_DRAWN)
            )
            drawn = _least_agreeing(own)
            for page, start in enumerate(range(0, len(drawn), _PER_FIGURE)):
                shown = drawn[start : start + _PER_FIGURE]
                figure = stacked_figure(
                    [each.stack for each in shown],
                    [quantity_label(results, each) for each in shown],
                    [name * bool(index)] * len(shown),
                    results.bare_label,
                )
                stem = (
                    f"data-{kind}" + f"-{name.replace(' ', '-')}" * bool(index) + f".{page + 1}" * bool(page)
                )
                yield Plot(stem, caption, figure, shows_data=True)


def _least_agreeing(quantities: list[Compared]) -> list[Compared]:
    worst = np.argsort([each.p_value for each in quantities], kind="stable")[:_MOST_DRAWN]
    return [quantities[index] for index in sorted(worst)]
