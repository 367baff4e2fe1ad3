"""Joins the events of a study's files, and checks that the files agree."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.config.samples import Sample
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, concatenate, join_files
from mvaflow.events.elements import entries_of
from mvaflow.events.file_events import FileLayout, FileTotals, Key, cut_flow_of, read_events
from mvaflow.events.matrix import MatrixFile, in_order_of
from mvaflow.events.patterns import Expansion, require_same_matches
from mvaflow.events.readers import InputTable, open_table
from mvaflow.events.readings import Reading, event_readings
from mvaflow.events.rows import refuse_infinite
from mvaflow.events.selection import CutFlow
from mvaflow.events.sentinels import SentinelFindings, refuse_doubts, refuse_unmatched_keys
from mvaflow.events.tables import AbsentColumns, Source, StudyTables
from mvaflow.events.weighting.weight_sums import BranchSum, given_sum
from mvaflow.formulas import parse
from mvaflow.memory import require_memory
from mvaflow.remote.files import File


@dataclass(frozen=True)
class Origin:
    """The selected entries of one file, or of a generated sample."""

    sample: "LoadedSample"
    source: str
    path: File | None
    content: str | None
    """The same for copies of the file."""
    tree: str | None
    for_testing: bool
    entries: IntArray
    """As `Rows.ids` has them."""
    numbers: dict[str, Column]
    """In a study without `event_id`: the columns that are named like event and run numbers."""

    @property
    def events(self) -> IntArray:
        """Each row's entry, which the elements of a list share."""
        return entries_of(self.entries, self.sample.cut_flow.candidates.for_each)

    def locate(self, row: int) -> str:
        if self.path is None:
            return f"{self.source}, entry {self.events[row]}"
        options = self.sample.options
        with open_table(self.path, self.tree, options.columns, skip_lines=options.skip_lines) as table:
            return table.locate(int(self.events[row]))


@dataclass
class LoadedSample:
    side: str
    name: str
    options: Sample
    cut_flow: CutFlow
    n_events: int = 0
    uncounted: float = 0.0
    """The part of `sum_of_weights` that no selected event contributes."""
    given: dict[File | None, tuple[int, BranchSum | None]] = field(default_factory=dict)
    """By file, the selected events and its share of `sum_of_weights`."""
    absent: Counter[str] = field(default_factory=Counter)
    """For each column that `fill` stands in for, the number of files that lack it."""
    n_commented_rows: int = 0

    def why_empty(self) -> str:
        first, *others = self.options.all_files or [self.name]
        source = first + f" and {len(others)} more files" * bool(others)
        return f"{self.name}: {self.cut_flow.why_empty(source)}"


class Loader:
    """Reads all samples. The features go to `matrix`, and all else to `column(key)`."""

    def __init__(
        self, tables: StudyTables, matrix_path: Path, settled: Mapping[str, str] | None = None
    ) -> None:
        """Data are given the features that their simulation has `settled` on, by name."""
        self.study, self._tables = tables.study, tables
        self._matrix_path, self._settled = matrix_path, settled
        self._first: tuple[Source, str] | None = None
        self._unnamed: tuple[str, int] | None = None
        self._renamings: dict[object, InputTable] = {}
        self._parts: dict[Key, list[Column]] = defaultdict(list)
        self._absent = AbsentColumns(tables)
        self._sentinels: list[SentinelFindings] = []
        self.samples: list[LoadedSample] = []
        self.origins: list[Origin] = []
        """One for each file, be it empty, and each generator."""
        self.infinite: dict[str, str] = {}
        """By name, the first complaint about each column that a pattern matched."""
        self._read_samples()
        refuse_infinite(self.infinite, settled or ())
        for sample, name in product(self.samples, self._absent.in_no_file or ()):  # A generator has them.
            del sample.absent[name]
        if self._first and not settled:  # A key of `missing` may concern the simulation alone.
            refuse_unmatched_keys(self.study.missing, self._sentinels, tables.open(self._first[0]))
        refuse_doubts(self._sentinels)

    def column(self, *key: str) -> Column | None:
        """What was collected under `key`, for all events. It can be taken once."""
        parts = self._parts.pop(key, None)
        return join_files(key[-1], parts) if parts else None

    def _read_samples(self) -> None:
        readings, unchecked = (
            iter(event_readings(self.study, bool(self._settled))),
            list[list[LoadedSample]](),
        )
        for side, samples in groupby(self.study.samples(), lambda sample: sample[0]):
            unchecked.append(
                [LoadedSample(side, name, s, cut_flow_of(self.study, s)) for _, name, s in samples]
            )
            for sample in unchecked[-1]:
                self.samples.append(sample)
                for source, pieces in self._tables.read(reading := next(readings)):
                    self._add_file(sample, reading, source, pieces)
            while unchecked and not self._absent.suspects():  # A misprint may be why no event is left.
                _finish_side(unchecked.pop(0))
        self._absent.refuse_misprints()

    def _add_file(
        self, sample: LoadedSample, reading: Reading, source: Source, pieces: Iterator[Any]
    ) -> None:
        path, first = self._tables.path(source), next(pieces)
        name, entries, numbers = str(path), [np.empty(0, np.intp)], defaultdict(list)
        totals: FileTotals = first
        if isinstance(layout := first, FileLayout):
            if self._settled and not self._settled.keys() <= layout.features.keys():
                tables = self._tables.with_features(self._settled.values())
                pieces = read_events(tables, source, **reading.arguments)
                layout = next(pieces)
            name = f"{path or ''}{layout.after_path}"
            self._settle_columns(layout, source, name)
            self._require_room(layout.n_selected)
            while not isinstance(piece := next(pieces), FileTotals):
                self._require_room(len(piece.entries))
                if len(piece.entries):
                    self.matrix.append(in_order_of(self.features.formulas, layout.features, piece.x))
                entries.append(piece.entries)
                self.infinite = piece.infinite | self.infinite
                for key, values in piece.columns.items():
                    self._parts[key].append(values)
                for column, values in piece.numbers.items():
                    numbers[column].append(values)
            totals = piece
        origin = Origin(
            sample,
            name,
            path,
            None if source.file is None else self._tables.content(source.file),
            totals.tree,
            source.for_testing,
            np.concatenate(entries),
            {column: concatenate(parts) for column, parts in numbers.items()},
        )
        self.origins.append(origin)
        self._add_totals(origin, source, totals)

    def _add_totals(self, origin: Origin, source: Source, totals: FileTotals) -> None:
        sample = origin.sample
        sample.n_events += len(origin.entries)
        sample.given[origin.path] = totals.n_collisions or len(origin.entries), totals.given
        if totals.counted is not None:
            self._parts["counted", sample.name].append(totals.counted)
        self._absent.see(source, totals.absent, totals.used)
        if totals.cut_flow and totals.sentinels:  # It has entries.
            sample.cut_flow.add(totals.cut_flow)
            sample.uncounted += totals.uncounted
            sample.absent.update(totals.absent)
            sample.n_commented_rows += totals.n_commented_rows
            self._sentinels.append(totals.sentinels)

    def _settle_columns(self, layout: FileLayout, source: Source, name: str) -> None:
        """The first table decides what the patterns mean, and the others must agree."""
        if self._first is None:
            formulas = {key: parse(text) for key, text in (self._settled or layout.features).items()}
            self.features = Expansion(formulas, layout.matched, layout.left_out)
            self._first, self.by_position = (source, name), layout.by_position
            self.matrix = MatrixFile(self._matrix_path, len(formulas))
        if source.file is not None:
            self._compare_positions(layout, source.sample, name)
        if not self._settled:
            require_same_matches(self.features.matched, self._first[1], layout.matched, name)

    def _compare_positions(self, layout: FileLayout, options: Sample, name: str) -> None:
        """Where columns go by their position, no two files may contradict each other."""
        if not options.columns and not layout.has_names:
            first, n_columns = self._unnamed = self._unnamed or (name, layout.n_columns)
            if n_columns != layout.n_columns:
                raise InputError(
                    f"The files' columns differ: {first} has {n_columns}, and {name} "
                    f"has {layout.n_columns}. If that is meant, name them with 'columns'."
                )
        table = InputTable(name, layout.renamed_among, None)
        table.renamed = layout.renamed
        self._renamings.setdefault(tuple(table.renamed.items()), table)
        for other in self._renamings.values():
            table.require_same_order(other)

    def _require_room(self, n_more: int) -> None:
        """Training needs the matrix, a copy of its training rows, and a few numbers for each event."""
        n_events = self.matrix.n_rows + n_more
        require_memory(
            n_events * (1.5 * self.matrix.n_features * self.matrix.dtype.itemsize + 64),
            f"A study of {n_events:,} events with {self.matrix.n_features} features",
            "Tighten 'selection', or use fewer files or features.",
        )


def _finish_side(samples: list[LoadedSample]) -> None:
    for sample in samples:
        if sample.options.yield_ and not sample.n_events:
            raise InputError(f"{sample.why_empty()} It cannot be scaled to its yield.")
        if sample.options.sum_of_weights not in (None, "unskimmed"):
            sample.uncounted += given_sum(sample.name, sample.options, sample.given)
    if not any(sample.n_events for sample in samples):
        raise InputError(samples[-1].why_empty())
