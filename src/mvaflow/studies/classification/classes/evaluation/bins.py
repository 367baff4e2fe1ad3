"""The bins of the data in which the yields are found."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.errors import InputError
from mvaflow.events.categorical import require_numbers
from mvaflow.events.columns import Column, is_text
from mvaflow.events.sample import Events
from mvaflow.studies.classification.classes.options import MOST_BINS, Unfold, unknown_column
from mvaflow.studies.shared.binning import NO_BIN, bins_of
from mvaflow.studies.shared.data.stored import Data

_MOST_CELLS = 4000
"""Of all bins' matrices together. Their covariance has the square of this."""


@dataclass(frozen=True)
class Bins:
    column: str
    names: list[str]
    common_matrix: bool
    edges: FloatArray | None = None
    values: list[float | str] | None = None
    """Each bin's, where there are no edges."""

    @property
    def label(self) -> str:
        return "Category" if self.column == CATEGORY else self.column

    def of(self, values: Column) -> IntArray:
        if self.edges is not None:
            if is_text(values):
                raise InputError(f"unfold: {self.column} is text, so it takes no edges.")
            return bins_of(values, self.edges)
        numbers = {value: i for i, value in enumerate(self.values or ())}
        distinct, index = np.unique(values, return_inverse=True)
        return np.array([numbers.get(value, NO_BIN) for value in distinct.tolist()], np.intp)[index]

    def columns(self, data: Data) -> dict[str, FloatArray]:
        """What is known of each bin, by the names that a curve fit has for it."""
        if is_text(values := column_of(data, self.column)) or self.column == CATEGORY:
            return {}
        if self.edges is None:
            return {self.column: np.array(self.values, float)}
        bins, low, high = self.of(values), self.edges[:-1], self.edges[1:]
        counts, sums = (np.bincount(bins + 1, weights, len(low) + 1)[1:] for weights in (None, values))
        mean = np.divide(sums, counts, out=(low + high) / 2, where=counts > 0)
        return {self.column: mean, "bin_low": low, "bin_high": high}


def column_of(events: Events | Data, name: str) -> Column:
    features = list(events.features if isinstance(events, Events) else events.description.features)
    if name in features:
        return events.x[:, features.index(name)]
    if name not in events.spectators:
        raise InputError(unknown_column(name, [*features, *events.spectators]))
    return events.spectators[name]


def data_bins(unfold: Unfold | None, data: Data, events: Events) -> Bins | None:
    """Without `unfold`, the study's categories if it has any."""
    if not (unfold or events.categories):
        return None
    column, common = (unfold.column, unfold.common_matrix) if unfold else (CATEGORY, False)
    require_numbers(events, [column], "unfold")
    values, n_classes = column_of(data, column), len(events.classes)
    if not unfold:
        bins = Bins(column, list(events.categories), common, values=list(range(len(events.categories))))
    elif unfold.edges:
        names = [f"{low:.10g} to {high:.10g}" for low, high in pairwise(unfold.edges)]
        bins = Bins(column, names, common, edges=np.array(unfold.edges, float))
    elif len(distinct := np.unique(values[values == values])) > MOST_BINS:
        raise InputError(
            f"unfold: {column} takes {len(distinct):,} values in the data, and there can be {MOST_BINS} "
            "bins. Give edges."
        )
    else:
        bins = Bins(column, [str(v).removesuffix(".0") for v in distinct], common, values=distinct.tolist())
    if not common and len(bins.names) * n_classes**2 > _MOST_CELLS:
        raise InputError(
            f"unfold: {n_classes} classes allow {_MOST_CELLS // n_classes**2} bins with a matrix of their "
            f"own, and there are {len(bins.names)}. Use fewer bins."
        )
    if not (bins.of(values) >= 0).any():
        raise InputError(f"unfold: no event of the data has a value of {column} in any bin.")
    return bins
