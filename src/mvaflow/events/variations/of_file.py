"""The events of one file, selected and weighted under each systematic shift."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.samples import EventOptions
from mvaflow.config.variations import Shift
from mvaflow.errors import InputError, blamed_on
from mvaflow.events.columns import Column
from mvaflow.events.file_events import cut_flow_of
from mvaflow.events.patterns import expand_features, expand_spectators
from mvaflow.events.pieces import storable
from mvaflow.events.readers import InputTable
from mvaflow.events.rereading import all_entries, are_among, selected_rows
from mvaflow.events.row_hashes import hash_columns
from mvaflow.events.rows import Rows, columns_needed, fold_numbers
from mvaflow.events.selection import CutFlow
from mvaflow.events.tables import Source, StudyTables, weight_formula
from mvaflow.events.variations.shifts import EventFormulas, shifted
from mvaflow.events.weighting.generator_weights import UnskimmedSum, event_numbers
from mvaflow.events.weighting.weight_sums import BranchSum, branch_sum
from mvaflow.formulas import Formula, parse, quote


@storable
@dataclass(frozen=True)
class Staying:
    """Nominal events that stay selected, with the features, spectators and targets that change."""

    rows: IntArray
    """Among the file's nominal rows."""
    weight: FloatArray
    features: dict[str, FloatArray]
    spectators: dict[str, Column]
    targets: dict[str, FloatArray]


@storable
@dataclass(frozen=True)
class Arriving:
    """Events that only the shift selects."""

    entries: IntArray
    x: FloatArray
    infinite: dict[str, str]
    """As `Rows.tentative_matrix` gives it."""
    weight: FloatArray
    spectators: dict[str, Column]
    number: IntArray | None
    """The hash of the event numbers."""
    fold: IntArray | None
    """What `fold_by` gives."""
    unshifted: dict[str, FloatArray | None]
    """The features that change, as they were, since those may mark a collision. None where they fail."""
    targets: list[FloatArray]


@storable
@dataclass(frozen=True)
class Shifted:
    """What one shift does to a file. Weights are not yet normalised."""

    used: dict[str, str | None]
    """The shifted names that a formula uses. One that only a pattern brings in comes with its column."""
    staying: list[Staying] = field(default_factory=list)
    arriving: list[Arriving] = field(default_factory=list)


@storable
@dataclass
class VariedFile:
    tree: str | None
    features: list[str] | None = None
    """What the patterns match here, of which the study may have left some out. None without entries."""
    columns: list[str] = field(default_factory=list)
    """Those that a shift could name."""
    numbers: list[IntArray] = field(default_factory=list)
    """Chunk by chunk, the hashes of the nominal rows' event numbers."""
    shifts: dict[str, Shifted] = field(default_factory=dict)
    generated: float = 0.0
    """Of unskimmed files that replace a sample's: the sum of the generator weights."""
    given: BranchSum | None = None
    n_read: int = 0


def read_variations(
    tables: StudyTables,
    source: Source,
    shifts: Mapping[str, Any],
    are_other_events: bool = False,
    is_summed: bool = False,
) -> Iterator[VariedFile]:
    """With `is_summed`, the file's share of `sum_of_weights` is read too."""
    options, definitions = source.sample, tables.study.definitions(source.sample)
    with blamed_on(f"variations.{next(iter(shifts))}") if are_other_events else nullcontext():
        with tables.open(source) as table:
            found = VariedFile(table.tree)
            if table.n_rows != 0:
                reader = _Reader(tables.study_of(table, source), source, table, found)
                for name, shift in shifts.items():
                    with blamed_on(f"variations.{name}"):
                        reader.add(name, Shift.model_validate(shift), are_other_events)
                is_counted = is_summed and options.sum_of_weights == "unskimmed"
                reader.read(definitions.parse(options.generator_weight or "1") if is_counted else None)
        if is_summed:
            found.given = branch_sum(source.name, options, tables.path(source), found.tree, definitions)
    yield found


@dataclass(frozen=True)
class _Shift:
    name: str
    formulas: EventFormulas
    selects: bool
    features: dict[str, Formula]
    """Those that change; and so are `spectators` and `targets`."""
    spectators: dict[str, Formula]
    targets: dict[str, Formula]


class _Reader:
    """Goes through a table once for all shifts, and fills in `found`."""

    def __init__(self, study: EventOptions, source: Source, table: InputTable, found: VariedFile) -> None:
        self._study, self._selected, self._table, self._found = study, source.selected, table, found
        definitions = self._definitions = study.definitions(source.sample)
        features = expand_features(study, table, definitions)
        spectators = expand_spectators(study, table, definitions)
        self._matched = set(features.matched)
        cut_flow = cut_flow_of(study, source.sample)
        self._nominal = EventFormulas(
            cut_flow.cuts,
            weight_formula(table, source.sample, definitions),
            {name: definitions.expand(formula) for name, formula in features.formulas.items()},
            {name: definitions.expand(formula) for name, formula in spectators.formulas.items()},
            cut_flow.candidates,
            list(map(definitions.parse, study.targets)),
        )
        self._fold_by = definitions.parse(study.split.fold_by) if study.split.fold_by else None
        identity = study.event_id or map(quote, sorted(event_numbers(table)))
        self._identity = list(map(definitions.parse, identity))
        self._shifts: list[_Shift] = []
        self._numbers, self._anything = list(filter(None, [self._fold_by])), list(self._identity)
        """The formulas whose columns are read. The second may be text."""
        found.features = list(features.formulas)
        found.columns = [n for n in columns_needed(self._nominal.all())[0] if n not in self._matched]

    def add(self, name: str, shift: Shift, are_other_events: bool) -> None:
        nominal, table = self._nominal, self._table
        varied, used = shifted(nominal, shift, table.aliases, self._definitions, self._study.missing)
        selects = are_other_events or (varied.cuts, varied.candidates) != (nominal.cuts, nominal.candidates)
        features = {key: f for key, f in varied.features.items() if f != nominal.features[key]}
        spectators = {key: f for key, f in varied.spectators.items() if f != nominal.spectators[key]}
        both = zip(self._study.targets, nominal.targets, varied.targets, strict=True)
        targets = {text: after for text, before, after in both if after != before}
        numbers = varied.all() if selects else [varied.weight, *features.values(), *targets.values()]
        anything = list((varied.spectators if selects else spectators).values())
        table.require(columns_needed(numbers, anything)[0])
        self._numbers += numbers + [nominal.features[key] for key in features if selects and self._has(key)]
        self._anything += anything
        self._shifts.append(_Shift(name, varied, selects, features, spectators, targets))
        self._found.shifts[name] = Shifted({text: self._matched_user(shift, text) for text in sorted(used)})

    def _has(self, feature: str) -> bool:
        names = self._nominal.features[feature].names
        return all(name in self._table or name in self._table.absent for name in names)

    def _matched_user(self, shift: Shift, text: str) -> str | None:
        """The column that `text` names, if it is used only because a pattern matches it."""
        nominal, aliases = self._nominal, self._table.aliases
        name = text if text in nominal.features or text in nominal.spectators else parse(text).column or text
        if (column := aliases.get(name, name)) not in self._matched:
            return None
        others = replace(nominal, features={k: f for k, f in nominal.features.items() if k != column})
        alone = shift.model_copy(update={"features": {quote(column): shift.features[text]}})
        return None if shifted(others, alone, aliases, self._definitions)[1] else column

    def read(self, counted: Formula | None) -> None:
        table, missing, found = self._table, self._study.missing, self._found
        numbers = [*self._numbers, counted] if counted else self._numbers
        unskimmed = counted and UnskimmedSum(counted, self._identity if self._study.event_id else (), table)
        candidates = self._nominal.candidates
        if not len(self._selected):  # Other files may lack what the nominal list needs.
            candidates = replace(candidates, for_each=None)
        selects = any(shift.selects for shift in self._shifts)
        if selects:
            chunks = all_entries(table, missing, numbers, self._anything, candidates)
        else:
            chunks = selected_rows(table, self._selected, missing, numbers, self._anything, candidates)
        for read in chunks:
            found.n_read += len(read)
            before = candidates.rows(read) if selects else read
            before = before.take(are_among(before, self._selected))
            if (number := self._number(before)) is not None:
                found.numbers.append(number)
            if unskimmed:
                unskimmed.add(read)
            for shift in self._shifts:
                with blamed_on(f"variations.{shift.name}"):
                    cut_flow = CutFlow(shift.formulas.cuts, shift.formulas.candidates)
                    after = cut_flow.apply(read) if shift.selects else before
                    if (stays := are_among(after, self._selected)).any():
                        found.shifts[shift.name].staying.append(self._staying(shift, after.take(stays)))
                    if not stays.all():
                        found.shifts[shift.name].arriving.append(self._arriving(shift, after.take(~stays)))
        found.n_read = table.n_rows or found.n_read
        if unskimmed:
            _, found.generated = unskimmed.finish()

    def _number(self, rows: Rows) -> IntArray | None:
        numbers = [rows.column(f.column) if f.column else rows.exact(f, "event_id") for f in self._identity]
        return hash_columns(numbers) if numbers else None

    def _staying(self, shift: _Shift, rows: Rows) -> Staying:
        return Staying(
            np.searchsorted(self._selected, rows.ids),
            rows.finite(shift.formulas.weight, "weight"),
            {name: rows.matrix([formula])[:, 0] for name, formula in shift.features.items()},
            {name: rows.carried(formula) for name, formula in shift.spectators.items()},
            {text: rows.finite(formula, "target") for text, formula in shift.targets.items()},
        )

    def _arriving(self, shift: _Shift, rows: Rows) -> Arriving:
        unshifted: dict[str, FloatArray | None] = dict.fromkeys(shift.features)
        for name in filter(self._has, shift.features):
            with suppress(InputError):  # The nominal selection may be what keeps the formula in its domain.
                unshifted[name] = rows.floats(self._nominal.features[name])
        return Arriving(
            rows.entries,
            *rows.tentative_matrix(shift.formulas.features, self._matched),
            rows.finite(shift.formulas.weight, "weight"),
            {name: rows.carried(formula) for name, formula in shift.formulas.spectators.items()},
            self._number(rows),
            fold_numbers(rows, self._fold_by, self._study.split.n_folds) if self._fold_by else None,
            unshifted,
            [rows.finite(formula, "target") for formula in shift.formulas.targets],
        )
