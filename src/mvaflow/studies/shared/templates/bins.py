"""The artifact of the step `bins`: the channel and the bin of any event, and what each bin expects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.categories import CATEGORY, misplaced
from mvaflow.errors import InputError
from mvaflow.events.columns import Column
from mvaflow.formulas.per_event import evaluate_events
from mvaflow.jsonfiles import write_json
from mvaflow.models.rescaling import ScoreMap
from mvaflow.records import read_record
from mvaflow.studies.shared.binning import NO_BIN, bins_of
from mvaflow.studies.shared.templates.options import BinOptions

_FILE = "bins.json"


@dataclass(frozen=True)
class Rows:
    """Events, simulated or real, as far as they decide their bins."""

    columns: Mapping[str, Column]
    """Each of `Selection.columns`. A classifier's is the score from the `train` step of the row's fold."""
    fold: IntArray
    """The fold whose models scored each row."""


@dataclass(frozen=True)
class Selection:
    """How rows come by their channel, and by their value of the fitted variable."""

    variable: str
    regions: dict[str, str]
    categories: list[str]
    """Empty in a study that has none."""
    columns: list[str]
    """The classifiers, features and spectators that the formulas use; with categories, `CATEGORY` too."""
    constants: dict[str, float]
    """The study's `parameter` and its value, which they may use too."""
    scales: dict[str, list[list[ScoreMap]]]
    """By classifier, category and fold, the map to the score as it is published, if that is another."""

    @property
    def channels(self) -> list[tuple[str, str | None]]:
        """The region and the category of each."""
        categories: Sequence[str | None] = self.categories or [None]
        return [(region, category) for region in self._options.region_names for category in categories]

    def locate(self, rows: Rows) -> tuple[IntArray, FloatArray]:
        """Each row's place in `channels`, or NO_BIN, and its value of the variable."""
        category, n_rows = self._category(rows), len(rows.fold)
        columns = self._published(rows, category)
        variable, regions = self._options.formulas(self.columns)
        channel = np.full(n_rows, NO_BIN if regions else 0)
        for index, (name, formula) in enumerate(regions.items()):
            passed = evaluate_events(formula, columns, n_rows).passed()
            if len(others := channel[passed & (channel != NO_BIN)]):
                raise InputError(
                    f"regions: {list(regions)[others[0]]} and {name} overlap, so some events would count "
                    "twice. Give them conditions that no event meets both of."
                )
            channel[passed] = index
        channel = np.where(channel == NO_BIN, NO_BIN, channel * max(len(self.categories), 1) + category)
        return channel, evaluate_events(variable, columns, n_rows).floats().astype(float)

    @property
    def _options(self) -> BinOptions:
        return BinOptions(variable=self.variable, regions=self.regions)

    def _category(self, rows: Rows) -> IntArray:
        codes = rows.columns[CATEGORY] if self.categories else np.zeros(len(rows.fold))
        for code in codes[~(codes >= 0)][:1]:  # Only data can be: the simulation has been checked.
            raise InputError(f"data: some events are {misplaced(code, self.categories)}.")
        return codes.astype(np.intp)

    def _published(self, rows: Rows, category: IntArray) -> dict[str, Column]:
        columns = {**rows.columns, **{name: np.full(len(rows.fold), v) for name, v in self.constants.items()}}
        for name, scales in self.scales.items():
            score = columns[name] = np.array(columns[name], float)
            for code, by_fold in enumerate(scales):
                for fold, scale in enumerate(by_fold):
                    own = (category == code) & (rows.fold == fold)
                    score[own] = scale(score[own])
        return columns


@dataclass(frozen=True)
class ChannelBins:
    region: str
    category: str | None
    edges: FloatArray
    """Folds × edges. The first and the last are NaN where the bins have no end."""

    @property
    def n_bins(self) -> int:
        return self.edges.shape[1] - 1

    def find(self, values: FloatArray, fold: IntArray) -> IntArray:
        bins = np.full(len(values), NO_BIN)
        for number, edges in enumerate(self.edges):
            rows = fold == number
            bins[rows] = bins_of(values[rows], edges)
        return bins


@dataclass(frozen=True)
class Binning:
    """The bins of one likelihood. They are numbered through, channel after channel."""

    selection: Selection
    value: float | None
    """That of the study's `parameter`, at which rows are to be scored. None if it has none."""
    channels: list[ChannelBins]
    signal: FloatArray
    """The number of events that each bin expects, from the simulated events as they are."""
    background: FloatArray

    @property
    def slices(self) -> list[slice]:
        """The bins of each channel."""
        stops = np.cumsum([channel.n_bins for channel in self.channels]).tolist()
        return [slice(*ends) for ends in zip([0, *stops], stops, strict=False)]

    def assign(self, rows: Rows) -> tuple[IntArray, IntArray]:
        """Each row's channel and bin. Outside the regions both are NO_BIN, and beyond the edges the bin."""
        channel, values = self.selection.locate(rows)
        bins = np.full(len(values), NO_BIN)
        for index, (own, place) in enumerate(zip(self.channels, self.slices, strict=True)):
            inside = channel == index
            found = own.find(values[inside], rows.fold[inside])
            bins[inside] = np.where(found == NO_BIN, NO_BIN, found + place.start)
        return channel, bins


def save_bins(folder: Path, binnings: list[Binning]) -> None:
    write_json(folder / _FILE, binnings)


def load_bins(folder: Path) -> list[Binning]:
    """One for each value of the study's `parameter`, or else just one."""
    return read_record(folder / _FILE, list[Binning])
