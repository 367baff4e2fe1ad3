"""One more pass over a study's tables, which selects and weights the events under each systematic shift."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, count

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.sources import Sample
from mvaflow.config.variations import Entry
from mvaflow.errors import InputError, suggest
from mvaflow.events.columns import Column, join_files
from mvaflow.events.description import EventsDescription
from mvaflow.events.incoming import KEYS, UNDECIDED, Arrivals, Placement, collision_keys
from mvaflow.events.loading import event_numbers
from mvaflow.events.patterns import expand_spectators
from mvaflow.events.readers import InputTable
from mvaflow.events.rereading import all_rows, selected_rows
from mvaflow.events.rows import Rows, columns_needed, fold_numbers
from mvaflow.events.sample import NO_FOLD, Events, Fold, VariedEvents
from mvaflow.events.selection import CutFlow, RunningSum
from mvaflow.events.shifts import EventFormulas, shifted
from mvaflow.events.tables import StudyTables, weight_formula
from mvaflow.events.weight_sums import given_sum
from mvaflow.events.weights import sample_scales
from mvaflow.formulas import Formula, parse, quote
from mvaflow.memory import require_memory

_LARGEST_RATE = 1.5
"""Other files whose weights differ by more than this factor are taken for a sample of another size."""


@dataclass
class _Collected:
    """What the pass has found for one entry. Weights are not yet normalised."""

    entry: Entry
    weight: FloatArray
    """Of each nominal row."""
    columns: dict[str, FloatArray] = field(default_factory=dict)
    spectators: dict[str, list[tuple[IntArray, Column]]] = field(default_factory=lambda: defaultdict(list))
    """Nominal rows, and their shifted values."""
    arrivals: dict[int, list[Arrivals]] = field(default_factory=lambda: defaultdict(list))
    """By sample."""
    used: set[str] = field(default_factory=set)
    """The shifted columns and features that some formula uses."""


@contextmanager
def _blamed_on(entry: Entry) -> Iterator[None]:
    prefix = f"variations.{entry.name}: "
    try:
        yield
    except InputError as error:
        raise InputError(prefix + str(error).removeprefix(prefix)) from None


@dataclass(frozen=True)
class _Table:
    """An open table, and its place in the study."""

    table: InputTable
    sample: int
    file: int
    """The same number for all samples that select from one file, and for a file that takes its place."""
    nominal: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    """The entries that are the study's rows from `first_row` on."""
    first_row: int = 0
    fold: int = UNDECIDED

    def has(self, rows: Rows) -> BoolArray:
        return np.searchsorted(self.nominal, rows.entries, "right") > np.searchsorted(
            self.nominal, rows.entries
        )

    def study_rows(self, rows: Rows) -> IntArray:
        return self.first_row + np.searchsorted(self.nominal, rows.entries)


class VariationReader:
    """Each nominal table is read once, however many entries vary it."""

    def __init__(
        self, tables: StudyTables, events: Events, folds: list[Fold], description: EventsDescription
    ) -> None:
        self._tables, self._study, self._events, self._folds = tables, tables.study, events, folds
        self._samples = [options for *_, options in self._study.samples()]
        self._features = {name: parse(text) for name, text in description.inputs.features.items()}
        self._spectators: dict[str, Formula] | None = None
        self._event_level = [
            self._features[name]
            for tied in description.tied_rows
            if tied.bond == "shared_values"
            for name in tied.columns
        ]
        self._raw, self._scales = events.weight, np.ones(len(self._samples))
        if events.normalisation is not None:
            self._raw = events.normalisation.raw
            self._scales = sample_scales(events.normalisation, events.sample, slice(None))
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
        found = [_Collected(entry, self._raw.copy()) for entry in entries]
        for table in self._nominal_tables(selected):
            varying = [c for c in found if table.sample in c.entry.samples]
            self._read_table(table, [c for c in varying if not c.entry.shift.has_other_events])
        placement = Placement(events, self._folds, self._keys, self._tables.seed)
        varied = {}
        while found:  # Each entry's raw weights are let go as it is finished.
            collected = found.pop(0)
            with _blamed_on(collected.entry):
                varied[collected.entry.name] = self._finish(collected, placement)
        return varied

    def _nominal_tables(self, selected: Sequence[IntArray]) -> Iterator[_Table]:
        remaining, first_row = iter(selected), 0
        files: dict[object, int] = {}
        for sample in range(len(self._samples)):
            for table, path, for_testing in self._tables.of_sample(sample):
                file = files.setdefault((path.resolve(), table.tree) if path else sample, len(files))
                self._files[sample].append(file)
                fold = (0 if for_testing else NO_FOLD) if self._events.has_test_files else UNDECIDED
                yield _Table(table, sample, file, nominal := next(remaining), first_row, fold)
                first_row += len(nominal)

    def _read_table(self, source: _Table, found: list[_Collected]) -> None:
        table, options = source.table, self._samples[source.sample]
        definitions, split = self._study.definitions(options), self._study.split
        cuts = [definitions.parse(text) for text in options.selection + self._study.selection]
        features = {name: definitions.expand(formula) for name, formula in self._features.items()}
        if self._spectators is None:
            self._spectators = expand_spectators(self._study, table, definitions).formulas
        spectators = {name: definitions.expand(formula) for name, formula in self._spectators.items()}
        nominal = EventFormulas(cuts, weight_formula(table, options, definitions), features, spectators)
        carried: list[Formula] = []
        event_level = list(map(definitions.expand, self._event_level))
        fold_by = definitions.parse(split.fold_by) if split.fold_by else None
        self._names |= dict.fromkeys(name for formula in nominal.all() for name in formula.names)
        identity = list(
            map(definitions.parse, self._study.event_id or map(quote, sorted(event_numbers(table))))
        )
        needed, shifts = [*event_level, *filter(None, [fold_by])], []
        for collected in found:
            with _blamed_on(collected.entry):
                varied, used = shifted(nominal, collected.entry.shift, table.aliases, definitions)
                selects = collected.entry.shift.has_other_events or varied.cuts != cuts
                changed = {name: f for name, f in varied.features.items() if f != features[name]}
                wanted = varied.all() if selects else [varied.weight, *changed.values()]
                table.require(columns_needed(wanted)[0])
                kept = {
                    name: f
                    for name, f in varied.spectators.items()
                    if not collected.entry.shift.has_other_events
                    or all(column in table or column in table.absent for column in f.names)
                }
                varied = replace(varied, spectators=kept)
                wanted_too = [f for name, f in kept.items() if selects or f != spectators[name]]
                table.require(columns_needed((), wanted_too)[0])
                carried += wanted_too
            collected.used |= used
            needed += wanted
            shifts.append((collected, varied, changed, selects))

        def keys(rows: Rows) -> IntArray:
            numbers = [rows.columns[f.column] if f.column else rows.exact(f, "event_id") for f in identity]
            values = [rows.floats(formula) for formula in event_level]
            return collision_keys(source.file, rows.entries, numbers, values)

        if any(selects for *_, selects in shifts):
            chunks = all_rows(table, self._study.missing, needed, identity + carried)
        else:
            chunks = selected_rows(table, source.nominal, self._study.missing, needed, identity + carried)
        for read in chunks:
            before = read.take(source.has(read))
            at = source.study_rows(before)
            self._keys[at] = keys(before)
            for collected, varied, changed, selects in shifts:
                with _blamed_on(collected.entry):
                    after = CutFlow(varied.cuts).apply(read) if selects else before
                    collected.weight[at] = 0
                    if (stays := source.has(after)).any():
                        staying = after.take(stays)
                        self._update(collected, varied.weight, changed, staying, source.study_rows(staying))
                        for name, formula in varied.spectators.items():
                            if formula != spectators[name]:
                                values = staying.carried(formula)
                                collected.spectators[name].append((source.study_rows(staying), values))
                    if not stays.all():
                        arriving = after.take(~stays)
                        collected.arrivals[source.sample].append(
                            self._arrivals(varied, arriving, keys(arriving), source.fold, fold_by)
                        )

    def _arrivals(
        self, varied: EventFormulas, rows: Rows, keys: IntArray, fold: int, fold_by: Formula | None
    ) -> Arrivals:
        folds = fold_numbers(rows, fold_by, len(self._folds)) if fold_by else np.full(len(rows), fold)
        x, weight = rows.matrix(list(varied.features.values())), rows.finite(varied.weight, "weight")
        spectators = {name: rows.carried(formula) for name, formula in varied.spectators.items()}
        return Arrivals(x, weight, keys, folds, spectators)

    def _update(
        self, collected: _Collected, weight: Formula, changed: dict[str, Formula], rows: Rows, at: IntArray
    ) -> None:
        """Notes the weights and features of nominal events that stay selected."""
        collected.weight[at] = rows.finite(weight, "weight")
        for j, name in enumerate(self._features):
            if formula := changed.get(name):
                if name not in collected.columns:
                    collected.columns[name] = self._events.x[:, j].astype(float)
                collected.columns[name][at] = rows.matrix([formula])[:, 0]

    def _finish(self, collected: _Collected, placement: Placement) -> VariedEvents:
        events, shift, scales = self._events, collected.entry.shift, self._scales.copy()
        for sample in collected.entry.samples if shift.has_other_events else ():
            scales[sample] = self._read_other_events(collected, sample)
        for text in shift.features:
            if text not in collected.used:
                raise InputError(
                    f"no feature, cut or weight is or uses {text!r}. {suggest(text, self._names)}"
                )
        arrivals = {}
        for sample, parts in collected.arrivals.items():
            joined = Arrivals.joined(parts)
            arrivals[sample] = replace(joined, weight=joined.weight * scales[sample])
        labels = np.array(self._study.sample_labels(), np.int8)
        incoming = placement.place(arrivals, labels, shift.has_other_events) if arrivals else None
        weight = collected.weight * self._scales[events.sample]
        totals = np.bincount(events.y, weight, len(events.labels))
        if incoming:
            totals += np.bincount(incoming.y, incoming.weight, len(totals))
        if totals.min() < 0 or not totals.any():
            (name, label), *others = events.labels.items()
            rest = "".join(f", and the {other}'s to {totals[k]:.3g}" for other, k in others)
            raise InputError(f"the weights of the {name} sum to {totals[label]:.3g}{rest}.")
        is_reweighted = not np.array_equal(collected.weight, self._raw)
        spectators = {
            name: _replaced(name, events.spectators[name], parts)
            for name, parts in collected.spectators.items()
        }
        return VariedEvents(
            collected.entry.source, weight if is_reweighted else None, collected.columns, incoming, spectators
        )

    def _read_other_events(self, collected: _Collected, sample: int) -> float:
        """Puts the events of other files in place of the sample's. Returns the factor on their weights."""
        events, shift, name = self._events, collected.entry.shift, self._events.sample_names[sample]
        options = shift.applied_to(self._samples[sample])
        tables, tree, generated = self._tables.with_sample(sample, options), None, RunningSum()
        files = chain(self._files[sample], count(-1, -1))
        for (table, *_), file in zip(tables.of_sample(sample), files, strict=False):
            self._read_table(_Table(table, sample, file), [collected])
            tree = table.tree
            if shift.files and options.sum_of_weights == "unskimmed":
                definitions = self._study.definitions(options)
                counted = definitions.parse(options.generator_weight or "1")
                # The features are read too, since a text file does not know its length otherwise.
                for rows in all_rows(
                    table, self._study.missing, [counted, *map(definitions.expand, self._features.values())]
                ):
                    generated.add(rows.finite(counted, "generator weight"))
        collected.weight[events.sample == sample] = 0
        total = sum(part.weight.sum() for part in collected.arrivals.get(sample, ()))
        nominal = self._raw[events.sample == sample].sum()
        if shift.yield_ or (shift.files and not events.weights_are_yields):
            return (shift.yield_ or nominal) / _positive(total, f"the selected events of {name}")
        if shift.sum_of_weights or (shift.files and isinstance(options.sum_of_weights, str)):
            assert events.normalisation  # A sum_of_weights goes only with a cross section.
            if options.sum_of_weights != "unskimmed":
                generated.add(np.array([given_sum(name, options, tables, tree, {})]))
            return events.normalisation.total[sample] / _positive(float(generated), f"the files of {name}")
        if shift.files and options.is_normalised and nominal > 0:
            _require_same_size(total / nominal, name, options)
        return float(self._scales[sample])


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
