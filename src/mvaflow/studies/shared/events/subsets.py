"""A part of a study's events as a study of its own: one point of its parameter, or one category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.config.parameter import cut_name
from mvaflow.errors import InputError, blamed_on
from mvaflow.events.sample import NO_FOLD, Events, Fold, Incoming, Normalisation, VariedEvents
from mvaflow.events.weighting.yields import require_positive_sums
from mvaflow.studies.shared.events.inputs import StudyEvents, load_study_events


class Place(NamedTuple):
    """Which part of a study is meant."""

    point: str | None = None
    category: str | None = None

    @property
    def key(self) -> str:
        """'in barrel at 300', and nothing for the study as a whole."""
        return cut_name("", self.point, self.category).strip()

    @property
    def cuts_file(self) -> str:
        """Where a `choose_cuts` artifact has this part's cuts, and the maps to its folds' common scale."""
        return cut_name("cuts", self.point, self.category) + ".json"


@dataclass(frozen=True)
class Subset:
    """The events of some samples that have some value in a feature. All keep their weights and folds.

    Under a variation, an event that loses the value stays with no weight, and one that gains it comes in.
    """

    whole: StudyEvents
    samples: Sequence[int]
    column: int | None = None
    value: float = 0.0

    @cached_property
    def holds(self) -> BoolArray:
        """For each nominal row of the whole study."""
        return self._belongs(self.whole.events)

    @cached_property
    def part(self) -> StudyEvents:
        events, described, rows = self.whole.events, self.whole.description, np.flatnonzero(self.holds)
        sample = np.searchsorted(self.samples, events.sample[rows])
        counts = np.bincount(sample, minlength=len(self.samples)).tolist()
        samples = [
            # A given yield is exact only for the sample as a whole.
            own if n == own.n_events else replace(own, n_events=n, normalisation=None)
            for own, n in zip((described.samples[i] for i in self.samples), counts, strict=True)
        ]
        part = replace(
            events,
            x=events.x[rows],
            y=events.y[rows],
            weight=events.weight[rows],
            sample=sample,
            sample_names=tuple(own.name for own in samples),
            group=None if events.group is None else events.group[rows],
            spectators={name: values[rows] for name, values in events.spectators.items()},
            variations={name: self._varied(varied, rows) for name, varied in events.variations.items()},
            normalisation=self._normalisation(rows),
            parameter=None,
            categories=events.categories if self.column is None else (),
        )
        folds = [
            Fold(*(self._place[side[self.holds[side]]] for side in (fold.train, fold.test)))
            for fold in self.whole.folds
        ]
        return StudyEvents(part, folds, replace(described, samples=samples))

    def among(self, fold: int, is_test: bool, varied: VariedEvents | None = None) -> IntArray:
        """Where the part's rows are among the whole study's test or training rows of a fold.

        With one of the whole study's variations, the same for the rows of `VariedRows`.
        """
        rows = self.whole.folds[fold].test if is_test else self.whole.folds[fold].train
        places = [np.flatnonzero(self.holds[rows])]
        if varied:
            migrants = np.flatnonzero(self._migrates(varied)[rows])
            places.append(migrants[np.argsort(rows[migrants])])
            if incoming := varied.incoming:
                arrives = self._belongs(incoming)[incoming.in_part(fold, is_test)]
                places.append(len(rows) + np.flatnonzero(arrives))
        return np.concatenate(places)

    def _belongs(self, rows: Events | Incoming) -> BoolArray:
        belongs = np.isin(rows.sample, self.samples)
        return belongs if self.column is None else belongs & (rows.x[:, self.column] == self.value)

    def _holds_under(self, varied: VariedEvents) -> BoolArray:
        events = self.whole.events
        if self.column is None or (values := varied.columns.get(events.features[self.column])) is None:
            return self.holds
        return np.isin(events.sample, self.samples) & (values == self.value)

    def _migrates(self, varied: VariedEvents) -> BoolArray:
        return self._holds_under(varied) & ~self.holds

    @cached_property
    def _place(self) -> IntArray:
        """Each row's number in the part, or −1. The last entry serves a partner of −1."""
        return np.append(np.where(self.holds, np.cumsum(self.holds) - 1, -1), -1)

    def _normalisation(self, rows: IntArray) -> Normalisation | None:
        """The events that are left out stay in their sample's sum of weights."""
        events = self.whole.events
        if (whole := events.normalisation) is None:
            return None
        rest = whole.rest + np.bincount(events.sample, whole.counted * ~self.holds, len(whole.rest))
        samples = list(self.samples)
        return Normalisation(whole.raw[rows], whole.counted[rows], whole.total[samples], rest[samples])

    def _varied(self, varied: VariedEvents, rows: IntArray) -> VariedEvents:
        stays = self._holds_under(varied)[rows]
        weight = self.whole.events.weight if varied.weight is None else varied.weight
        return VariedEvents(
            varied.source,
            weight=None if varied.weight is None and stays.all() else weight[rows] * stays,
            columns={name: values[rows] for name, values in varied.columns.items()},
            incoming=self._incoming(varied),
            spectators={name: values[rows] for name, values in varied.spectators.items()},
        )

    def _incoming(self, varied: VariedEvents) -> Incoming | None:
        """The rows that migrate from the rest of the study, and then those that the whole study gains."""
        pieces = list(self._arrivals(varied))
        if not pieces:
            return None
        x, y, weight, sample, fold, group, partner, counts_for = map(
            np.concatenate, zip(*pieces, strict=True)
        )
        if self.whole.events.group is None:  # A collision's number is then its row's.
            place = self._place.take(group, mode="clip")
            group = np.where(place < 0, len(self.holds) + group, place)
        sample, partner = np.searchsorted(self.samples, sample), self._place[partner]
        return Incoming(x, y, weight, sample, fold, group, partner, counts_for * (self.column is None))

    def _arrivals(self, varied: VariedEvents) -> Iterator[tuple[np.ndarray, ...]]:
        events = self.whole.events
        if len(rows := np.flatnonzero(self._migrates(varied))):
            x = events.x[rows].astype(np.float64)
            for name, values in varied.columns.items():
                x[:, events.features.index(name)] = values[rows]
            tested_in = np.full(len(events.y), NO_FOLD, np.int8)
            for number, fold in enumerate(self.whole.folds):
                tested_in[fold.test] = number
            weight = events.weight if varied.weight is None else varied.weight
            group = rows if events.group is None else events.group[rows]
            yield x, events.y[rows], weight[rows], events.sample[rows], tested_in[rows], group, rows, 0 * rows
        if new := varied.incoming:
            arrays = new.x, new.y, new.weight, new.sample, new.fold, new.group, new.partner, new.counts_for
            belongs = self._belongs(new)
            yield tuple(values[belongs] for values in arrays)


def point_subset(whole: StudyEvents, point: str) -> Subset:
    """One point's signal, and all the background."""
    parameter = whole.events.parameter
    assert parameter
    return Subset(whole, parameter.samples_at(parameter.points[point]))


def category_subset(whole: StudyEvents, category: str) -> Subset:
    events = whole.events
    column, code = events.features.index(CATEGORY), events.categories.index(category)
    return Subset(whole, range(len(events.sample_names)), column, code)


def category_codes(whole: StudyEvents, fold: int, is_test: bool, varied: VariedEvents | None) -> FloatArray:
    """The category of each of a fold's test or training rows; with a variation, of its `VariedRows`."""
    events, rows = whole.events, whole.folds[fold].test if is_test else whole.folds[fold].train
    column = events.features.index(CATEGORY)
    codes = (varied.columns if varied else {}).get(CATEGORY, events.x[:, column])[rows]
    if varied and (new := varied.incoming):
        return np.append(codes, new.x[new.in_part(fold, is_test), column])
    return codes


def parts(whole: StudyEvents, point: str | None = None) -> Iterator[tuple[Place, StudyEvents]]:
    """All that gets figures of its own, one at a time."""
    if parameter := whole.events.parameter:
        for label in parameter.points:
            yield from parts(point_subset(whole, label).part, label)
        return
    yield Place(point), whole
    for category in whole.events.categories:
        yield Place(point, category), category_subset(whole, category).part


def check_parts(artifact: Path) -> None:
    """Each part needs what a study needs: events of each class, on each side of the split."""
    whole = load_study_events({"events": artifact})
    parameter = whole.events.parameter
    for place, part in parts(whole):
        where = [f"categories.{place.category}"] * bool(place.category)
        where += [f"{parameter.name} = {place.point}"] if parameter else []
        if not where:
            continue
        with blamed_on(", ".join(where)):
            if not len(part.events.y):
                raise InputError("no selected event is in it.")
            require_positive_sums(part.events, part.folds)
