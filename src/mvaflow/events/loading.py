"""One pass over a study's files: select, compute the features, and collect what goes with each event."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.config.samples import Sample
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, concatenate, join_files
from mvaflow.events.matrix import MatrixFile
from mvaflow.events.names import is_event_number, is_run_number
from mvaflow.events.patterns import Expansion, expand_features, require_same_matches
from mvaflow.events.readers import InputTable, open_table
from mvaflow.events.rows import Rows, columns_needed, fold_numbers
from mvaflow.events.selection import CutFlow, RunningSum
from mvaflow.events.sentinels import SentinelCheck
from mvaflow.events.tables import StudyTables, weight_formula
from mvaflow.events.weight_sums import given_sum, require_matching_weight
from mvaflow.formulas import Formula, parse, quote
from mvaflow.memory import require_memory
from mvaflow.remote.files import File

Key = tuple[str, ...]
"""What a collected column is: ("weight",), ("event_id", text), ..."""


@dataclass(frozen=True)
class Origin:
    """The selected entries of one file, or of a generated sample."""

    sample: "LoadedSample"
    source: str
    path: File | None
    tree: str | None
    for_testing: bool
    entries: IntArray
    numbers: dict[str, Column]
    """In a study without `event_id`: the columns that are named like event and run numbers."""

    def locate(self, row: int) -> str:
        if self.path is None:
            return f"{self.source}, entry {self.entries[row]}"
        options = self.sample.options
        with open_table(self.path, self.tree, options.columns, skip_lines=options.skip_lines) as table:
            return table.locate(int(self.entries[row]))


@dataclass
class LoadedSample:
    side: str
    name: str
    options: Sample
    cut_flow: CutFlow
    n_events: int = 0
    uncounted: RunningSum = field(default_factory=RunningSum)
    """The part of `sum_of_weights` that no selected event contributes."""
    absent: Counter[str] = field(default_factory=Counter)
    """For each column that `fill` stands in for, the number of files that lack it."""
    n_commented_rows: int = 0

    def why_empty(self) -> str:
        first, *others = self.options.all_files or [self.name]
        source = first + f" and {len(others)} more files" * bool(others)
        return f"{self.name}: {self.cut_flow.why_empty(source)}"


class Loader:
    """Reads all samples. The features go to `matrix`, and all else to `column(key)`."""

    def __init__(self, tables: StudyTables, matrix_path: Path) -> None:
        self.study, self._tables = tables.study, tables
        self._matrix_path = matrix_path
        self._first: InputTable | None = None
        self._unnamed: InputTable | None = None
        self._renamings: dict[object, InputTable] = {}
        self._parts: dict[Key, list[Column]] = defaultdict(list)
        self.samples: list[LoadedSample] = []
        self.origins: list[Origin] = []
        self._sentinels = SentinelCheck(self.study.missing)
        for side, samples in groupby(self.study.samples(), lambda sample: sample[0]):
            for _, name, options in samples:
                cuts = list(
                    map(self.study.definitions(options).parse, options.selection + self.study.selection)
                )
                self._read_sample(LoadedSample(side, name, options, CutFlow(cuts)))
            if not any(sample.n_events for sample in self.samples if sample.side == side):
                raise InputError(self.samples[-1].why_empty())
        self._sentinels.finish()

    def column(self, *key: str) -> Column | None:
        """What was collected under `key`, for all events. It can be taken once."""
        parts = self._parts.pop(key, None)
        return join_files(key[-1], parts) if parts else None

    def _read_sample(self, sample: LoadedSample) -> None:
        options, tree = sample.options, None
        for table, path, for_testing in self._tables.of_sample(len(self.samples)):
            self._settle_columns(table, options)
            require_matching_weight(sample.name, options, table, self.study.definitions(options))
            named = [] if self.study.event_id else event_numbers(table)
            entries, tree = np.concatenate(list(self._read_table(table, sample, named))), table.tree
            numbers = {name: concatenate(self._parts.pop(("number", name))) for name in named}
            self.origins.append(Origin(sample, table.source, path, tree, for_testing, entries, numbers))
            sample.n_events += len(entries)
            sample.absent.update(table.absent)
            sample.n_commented_rows += table.n_commented_rows
        if options.yield_ and not sample.n_events:
            raise InputError(f"{sample.why_empty()} It cannot be scaled to its yield.")
        if options.sum_of_weights not in (None, "unskimmed"):
            n_selected = {o.path: len(o.entries) for o in self.origins if o.sample is sample}
            total = given_sum(sample.name, options, self._tables, tree, n_selected)
            sample.uncounted.add(np.array([total]))
        self.samples.append(sample)

    def _settle_columns(self, table: InputTable, options: Sample) -> None:
        """The first table decides what the patterns mean, and the others must agree."""
        features = expand_features(self.study, table, self.study.definitions(options))
        if self._first is None:
            require_features(features)
            self._first, self.features = table, features
            self.by_position = [name for name in table.columns if re.fullmatch(r"x\d+", name)]
            self.matrix = MatrixFile(self._matrix_path, len(features.formulas))
        if options.files:
            self._compare_positions(table, options)
        require_same_matches(self.features, self._first.source, features, table.source)

    def _compare_positions(self, table: InputTable, options: Sample) -> None:
        """Where columns go by their position, no two files may contradict each other."""
        if not options.columns and not table.has_names:
            first = self._unnamed = self._unnamed or table
            if len(first.columns) != len(table.columns):
                raise InputError(
                    f"The files' columns differ: {first.source} has {len(first.columns)}, and {table.source} "
                    f"has {len(table.columns)}. If that is meant, name them with 'columns'."
                )
        self._renamings.setdefault(tuple(table.renamed.items()), table)
        for other in self._renamings.values():
            table.require_same_order(other)

    def _formulas(self, table: InputTable, options: Sample) -> dict[Key, Formula]:
        """What is collected beside the features."""
        study, definitions = self.study, self.study.definitions(options)
        texts: dict[Key, str | None] = {
            ("weight",): weight_formula(table, options, definitions).text,
            **{("target", text): text for text in study.targets},
            ("label",): getattr(study, "label", None),
            ("fold_by",): study.split.fold_by,
        }
        texts |= {("event_id", text): text for text in study.event_id}
        return {key: definitions.parse(text) for key, text in texts.items() if text}

    def _values(self, rows: Rows, role: str, formula: Formula) -> Column:
        if role == "fold_by":
            return fold_numbers(rows, formula, self.study.split.n_folds)
        if role in ("event_id", "label"):
            return rows.exact(formula, role)
        return rows.finite(formula, role)

    def _read_table(self, table: InputTable, sample: LoadedSample, named: list[str]) -> Iterator[IntArray]:
        """Yields the selected entries of each chunk. The `named` columns are collected as they are."""
        options, definitions = sample.options, self.study.definitions(sample.options)
        features = list(map(definitions.expand, self.features.formulas.values()))
        formulas = self._formulas(table, options)
        weight, counted = formulas["weight",], None
        if options.sum_of_weights == "unskimmed":
            counted = definitions.parse(options.generator_weight) if options.generator_weight else weight
        any_type = {key: f for key, f in formulas.items() if key[0] in ("event_id", "label")}
        measured = [
            *features,
            *sample.cut_flow.cuts,
            weight,
            *filter(None, [counted, *(f for key, f in formulas.items() if key[0] == "target")]),
        ]
        masked, _ = columns_needed(measured)
        names, text = columns_needed(
            [*measured, *(f for key, f in formulas.items() if key not in any_type)],
            [*any_type.values(), *(parse(quote(name)) for name in named)],
        )
        self._require_room(0 if sample.cut_flow.cuts else table.n_rows or 0)
        for chunk in table.chunks(names, text):
            entries = np.arange(chunk.start, chunk.start + chunk.n_rows)
            self._sentinels.see(chunk, masked)
            read = Rows(chunk.columns, entries, table.locate, self.study.missing)
            rows = sample.cut_flow.apply(read, weight if weight.text != "1" else None)
            self._require_room(len(rows))
            if counted:
                values, selected = read.finite(counted, "generator weight"), rows.entries - chunk.start
                self._parts["counted", sample.name].append(values[selected])
                sample.uncounted.add(np.delete(values, selected))
            if len(rows):
                self.matrix.append(rows.matrix(features))
                for key, formula in formulas.items():
                    self._parts[key].append(self._values(rows, key[0], formula))
            for name in named:
                self._parts["number", name].append(rows.columns[name])
            yield rows.entries
        self._sentinels.end_of(table, masked)

    def _require_room(self, n_more: int) -> None:
        """Training needs the matrix, a copy of its training rows, and a few numbers for each event."""
        n_events = self.matrix.n_rows + n_more
        require_memory(
            n_events * (1.5 * self.matrix.n_features * self.matrix.dtype.itemsize + 64),
            f"A study of {n_events:,} events with {self.matrix.n_features} features",
            "Tighten 'selection', or use fewer files or features.",
        )


def event_numbers(table: InputTable) -> list[str]:
    """The columns that are named like an event number and, if there is one, those named like a run's."""
    names = [name for name in table.columns if is_event_number(name) or is_run_number(name)]
    names = [name for name in names if table.columns.count(name) == 1 and table.is_plain(name)]
    return names if any(map(is_event_number, names)) else []


def require_features(features: Expansion) -> None:
    if not features.formulas:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(features.left_out.items())[:12])
        raise InputError(f"No feature is left, since patterns leave out all that they match ({reasons}).")
