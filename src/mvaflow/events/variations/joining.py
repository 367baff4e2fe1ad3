"""Joins what each systematic shift makes of a study's files, and normalises it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.sources import Sample
from mvaflow.config.variations import Entry
from mvaflow.errors import InputError, blamed_on, suggest
from mvaflow.events.candidates import shares
from mvaflow.events.columns import Column, join_files
from mvaflow.events.description import EventsDescription
from mvaflow.events.elements import entries_of
from mvaflow.events.matrix import in_order_of
from mvaflow.events.readings import Reading, other_readings, variation_readings
from mvaflow.events.rows import refuse_infinite
from mvaflow.events.sample import NO_FOLD, Events, Fold, Incoming, VariedEvents
from mvaflow.events.tables import Source, StudyTables
from mvaflow.events.ties.repeated_files import refuse_repeated_file
from mvaflow.events.variations.incoming import KEYS, UNDECIDED, Arrivals, Placement, collision_keys
from mvaflow.events.variations.of_file import Arriving, Shifted, VariedFile, read_variations
from mvaflow.events.weighting.weight_sums import BranchSum, given_sum
from mvaflow.events.weighting.weights import part_factors, whole_scales
from mvaflow.memory import require_memory
from mvaflow.remote.files import File

_LARGEST_RATE = 1.5
"""Other files whose weights differ by more than this factor are taken for a sample of another size."""


@dataclass
class _Collected:
    """What the files give for one entry. Weights are not yet normalised."""

    entry: Entry
    weight: FloatArray
    """Of each nominal row."""
    columns: dict[str, FloatArray] = field(default_factory=dict)
    spectators: dict[str, list[tuple[IntArray, Column]]] = field(default_factory=lambda: defaultdict(list))
    """Nominal rows, and their shifted values."""
    y: FloatArray | None = None
    """The targets of each nominal row, once one of them has changed."""
    arrivals: dict[int, list[Arrivals]] = field(default_factory=lambda: defaultdict(list))
    """By sample."""
    used: set[str] = field(default_factory=set)
    """The shifted columns and features that some formula uses."""


@dataclass(frozen=True)
class _Place:
    """Where a file is in the study."""

    sample: int
    file: int
    """The same number for all samples that select from one file, and for a file that takes its place."""
    rows: slice = field(default_factory=lambda: slice(0, 0))
    fold: int = UNDECIDED


class VariationReader:
    def __init__(
        self, tables: StudyTables, events: Events, folds: list[Fold], description: EventsDescription
    ) -> None:
        self._tables, self._study, self._events, self._folds = tables, tables.study, events, folds
        self._features = description.inputs.features
        self._event_level = [
            name for tied in description.tied_rows if tied.bond == "shared_values" for name in tied.columns
        ]
        self._raw, self._scales = events.raw_weight, whole_scales(events)
        self._labels = self._study.sample_labels()
        self._keys = np.zeros(len(events.y), KEYS)
        self._files: dict[int, list[int]] = defaultdict(list)
        self._names = dict.fromkeys(self._features)
        """What a shift could name."""

    def read(self, entries: Sequence[Entry], selected: Sequence[IntArray]) -> dict[str, VariedEvents]:
        """`selected` are the nominal entries of each table."""
        events = self._events
        require_memory(
            8 * len(events.y) * sum(1 + len(entry.shift.features) for entry in entries),
            f"Varying {len(events.y):,} events in {len(entries)} ways",
            "Tighten 'selection', or use fewer variations.",
        )
        found = {entry.name: _Collected(entry, self._raw.copy()) for entry in entries}
        self._read_nominal_files(found, selected)
        placement = Placement(events, self._folds, self._keys, self._tables.seed)
        varied = {}
        for name in list(found):  # Each entry's raw weights are let go as it is finished.
            with blamed_on(f"variations.{name}"):
                varied[name] = self._finish(found.pop(name), placement)
        return varied

    def _read_nominal_files(self, found: dict[str, _Collected], selected: Sequence[IntArray]) -> None:
        remaining, start = iter(selected), 0
        files: dict[object, int] = {}
        for reading in variation_readings(self._study, [collected.entry for collected in found.values()]):
            sample = reading.index
            for source, (varied,) in self._tables.read(reading, remaining):
                if varied.features is None:
                    continue
                varied, path = self._with_all_features(varied, reading, source), self._tables.path(source)
                file = files.setdefault((path.resolve(), varied.tree) if path else sample, len(files))
                self._files[sample].append(file)
                rows = slice(start, start := start + len(source.selected))
                values = [self._events.column(name)[rows] for name in self._event_level]
                number = np.concatenate(varied.numbers) if varied.numbers else None
                entries = entries_of(source.selected, self._study.for_each)
                self._keys[rows] = collision_keys(file, entries, number, values)
                fold = (0 if source.for_testing else NO_FOLD) if self._events.has_test_files else UNDECIDED
                for name in varied.shifts:
                    with blamed_on(f"variations.{name}"):
                        self._add(found[name], varied, _Place(sample, file, rows, fold))

    def _with_all_features(self, varied: VariedFile, reading: Reading, source: Source) -> VariedFile:
        if self._features.keys() <= set(varied.features or ()):
            return varied
        tables = self._tables.with_features(self._features.values())
        return next(read_variations(tables, source, **reading.arguments))

    def _add(self, collected: _Collected, varied: VariedFile, place: _Place) -> None:
        shifted: Shifted = varied.shifts[collected.entry.name]
        self._names |= dict.fromkeys(varied.columns)
        collected.used |= {text for text, by in shifted.used.items() if by is None or by in self._features}
        collected.weight[place.rows] = 0
        for staying in shifted.staying:
            at = place.rows.start + staying.rows
            collected.weight[at] = staying.weight
            for j, name in enumerate(self._features):
                if name in staying.features:
                    if name not in collected.columns:
                        collected.columns[name] = self._events.x[:, j].astype(float)
                    collected.columns[name][at] = staying.features[name]
            for name in filter(self._events.spectators.__contains__, staying.spectators):
                collected.spectators[name].append((at, staying.spectators[name]))
            for text, values in staying.targets.items():
                if collected.y is None:
                    collected.y = self._events.y.astype(float)
                collected.y.reshape(len(collected.y), -1)[at, self._study.targets.index(text)] = values
        for arriving in shifted.arriving:
            collected.arrivals[place.sample].append(self._arrivals(arriving, varied.features or [], place))

    def _arrivals(self, arriving: Arriving, features: list[str], place: _Place) -> Arrivals:
        refuse_infinite(arriving.infinite, self._features)
        values = []
        for name in self._event_level:
            if (column := arriving.unshifted.get(name, arriving.x[:, features.index(name)])) is None:
                raise InputError(
                    f"{name} marks a collision, but it has no nominal value for some of the events that come "
                    "in. Name the columns that identify a collision in 'event_id'."
                )
            values.append(column)
        if arriving.targets:
            y = np.column_stack(arriving.targets).reshape(-1, *self._events.y.shape[1:])
        else:
            y = np.full(len(arriving.x), self._labels[place.sample], np.int8)
        return Arrivals(
            in_order_of(self._features, features, arriving.x),
            y,
            arriving.weight,
            np.zeros(len(y)),
            collision_keys(place.file, arriving.entries, arriving.number, values),
            np.full(len(arriving.x), place.fold) if arriving.fold is None else arriving.fold,
            {name: each for name, each in arriving.spectators.items() if name in self._events.spectators},
        )

    def _finish(self, collected: _Collected, placement: Placement) -> VariedEvents:
        events, shift, scales = self._events, collected.entry.shift, self._scales.copy()
        for reading in other_readings(self._study, collected.entry):
            scales[reading.index] = self._read_other_events(collected, reading)
        for text in shift.features:
            if text not in collected.used:
                users = "feature, cut, weight or target" if self._study.targets else "feature, cut or weight"
                raise InputError(f"no {users} is or uses {text!r}. {suggest(text, self._names)}")
        arrivals = {}
        for sample, parts in collected.arrivals.items():
            joined = Arrivals.joined(parts)
            arrivals[sample] = replace(joined, weight=joined.weight * scales[sample])
        incoming = placement.place(arrivals, shift.has_other_events) if arrivals else None
        if incoming and len(self._folds) == 1:
            for sample in np.unique(incoming.sample[incoming.counts_for > 0]).tolist():
                self._scale_test_part(incoming, sample, shift.yield_)
        weight = collected.weight * self._scales[events.sample]
        _require_weight(events, weight, incoming)
        is_reweighted = not np.array_equal(collected.weight, self._raw)
        spectators = {
            name: _replaced(name, events.spectators[name], parts)
            for name, parts in collected.spectators.items()
        }
        return VariedEvents(
            collected.entry.source,
            weight if is_reweighted else None,
            collected.columns,
            incoming,
            spectators,
            collected.y,
        )

    def _scale_test_part(self, incoming: Incoming, sample: int, given: float | None) -> None:
        """So that the test rows stand for the total exactly, whatever share of the events they have drawn."""
        events, test, own = self._events, self._folds[0].test, incoming.sample == sample
        counted = incoming.weight * incoming.counts_for
        sides = [own & (incoming.fold == number) for number in (0, NO_FOLD)]
        nominal = events.weight[test] @ (events.sample[test] == sample)
        wanted = given / part_factors(events, test)[sample] if given else nominal
        has, wants = [counted[rows].sum() for rows in sides], [wanted, counted[own].sum() - wanted]
        if min(*has, *wants) > 0:
            for rows, factor in zip(sides, np.divide(wants, has), strict=True):
                incoming.weight[rows] *= factor

    def _read_other_events(self, collected: _Collected, reading: Reading) -> float:
        """Puts the events of other files in place of the sample's. Returns the factor on their weights."""
        events, shift, sample, options = self._events, collected.entry.shift, reading.index, reading.sample
        files, name, generated = chain(self._files[sample], count(-1, -1)), events.sample_names[sample], 0.0
        given: dict[File | None, tuple[int, BranchSum | None]] = {}
        entry, read = collected.entry.name, []
        for source, (varied,) in self._tables.read(reading):
            given[self._tables.path(source)] = _n_collisions(varied, collected.entry), varied.given
            if varied.features is not None:
                varied = self._with_all_features(varied, reading, source)
                self._add(collected, varied, _Place(sample, next(files)))
                read.append(
                    (str(self._tables.path(source)), [part.entries for part in varied.shifts[entry].arriving])
                )
                generated += varied.generated
        collected.weight[events.sample == sample] = 0
        parts = collected.arrivals.get(sample, [])
        _refuse_merged_files(parts, read)
        nominal = self._raw[events.sample == sample].sum()
        if shift.yield_ or (shift.files and not events.weights_are_yields):
            of_collisions = shift.yield_ and self._study.for_each
            for part in parts:
                part.counts_for[:] = shares(part.keys["place"]) if of_collisions else 1
            total = sum(float(part.weight @ part.counts_for) for part in parts)
            return (shift.yield_ or nominal) / _positive(total, f"the selected events of {name}")
        if shift.sum_of_weights or (shift.files and isinstance(options.sum_of_weights, str)):
            assert events.normalisation  # A sum_of_weights goes only with a cross section.
            if options.sum_of_weights != "unskimmed":
                generated = given_sum(name, options, given)
            return events.normalisation.total[sample] / _positive(generated, f"the files of {name}")
        if shift.files and options.is_normalised and nominal > 0:
            _require_same_size(sum(part.weight.sum() for part in parts) / nominal, name, options)
        return float(self._scales[sample])


def _require_weight(events: Events, weight: FloatArray, incoming: Incoming | None) -> None:
    """`weight` is that of the nominal rows under the variation. A class may vanish, but not all events."""
    if not events.labels:
        if not (weight.any() or (incoming and incoming.weight.any())):
            raise InputError("it leaves no event that passes the selection and has a weight.")
        if not (total := weight.sum() + (incoming.weight.sum() if incoming else 0)) > 0:
            raise InputError(f"the weights of the events sum to {total:.3g}, and the sum must be above zero.")
        return
    totals = np.bincount(events.y, weight, len(events.labels))
    if incoming:
        totals += np.bincount(incoming.y, incoming.weight, len(totals))
    if totals.min() < 0 or not totals.any():
        (name, label), *others = events.labels.items()
        rest = "".join(f", and the {other}'s to {totals[k]:.3g}" for other, k in others)
        raise InputError(f"the weights of the {name} sum to {totals[label]:.3g}{rest}.")


def _refuse_merged_files(parts: Sequence[Arrivals], files: Sequence[tuple[str, list[IntArray]]]) -> None:
    """`files` has the name of each, and the entries of its `parts`."""
    if len(files) > 1 and parts:
        rows, entries = Arrivals.joined(parts), np.concatenate([each for _, own in files for each in own])
        file = np.repeat(np.arange(len(files)), [sum(map(len, own)) for _, own in files])
        refuse_repeated_file(
            [rows.x, rows.y, rows.weight], file, lambda row: f"{files[file[row]][0]}, entry {entries[row]}"
        )


def _n_collisions(varied: VariedFile, entry: Entry) -> int:
    """Of those that a file brings in."""
    parts = varied.shifts[entry.name].arriving if varied.shifts else []
    numbers = [part.entries if part.number is None else part.number for part in parts]
    return len(np.unique(np.concatenate(numbers))) if numbers else 0


def _replaced(name: str, nominal: Column, parts: Sequence[tuple[IntArray, Column]]) -> Column:
    """`nominal`, with other values in some rows, in a type that holds both."""
    rows = np.concatenate([at for at, _ in parts])
    joined = join_files(name, [nominal, *(values for _, values in parts)])
    joined[rows] = joined[len(nominal) :].copy()
    return joined[: len(nominal)]


def _positive(total: float, what: str) -> float:
    if not total > 0:
        raise InputError(f"the weights of {what} sum to {total:.3g}, so they cannot be normalised.")
    return total


def _require_same_size(rate: float, name: str, options: Sample) -> None:
    """The nominal normalisation factor holds only for files that stand for as many generated events."""
    if not 1 / _LARGEST_RATE < rate < _LARGEST_RATE:
        key = "sum_of_weights" if options.cross_section else "yield"
        raise InputError(
            f"with the normalisation factor of {name}, its other files give {rate:.3g} times its yield. They "
            f"seem to stand for another number of generated events: give the variation their '{key}'."
        )
