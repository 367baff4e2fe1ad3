"""The events of one file: select them, compute the features, and collect what goes with each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.samples import EventOptions, Sample
from mvaflow.errors import InputError
from mvaflow.events.candidates import Candidates, shares
from mvaflow.events.categorical import require_few
from mvaflow.events.columns import Column
from mvaflow.events.patterns import Expansion, expand_features
from mvaflow.events.pieces import storable
from mvaflow.events.readers import InputTable
from mvaflow.events.readers.table import Chunk, TextError
from mvaflow.events.row_hashes import hash_columns
from mvaflow.events.rows import Rows, columns_needed, fold_numbers
from mvaflow.events.selection import CutFlow, Tally
from mvaflow.events.sentinels import SentinelCheck, SentinelFindings
from mvaflow.events.tables import Source, StudyTables, weight_formula
from mvaflow.events.weighting.generator_weights import UnskimmedSum, event_numbers
from mvaflow.events.weighting.weight_sums import BranchSum, branch_sum, require_matching_weight
from mvaflow.formulas import Formula
from mvaflow.formulas.levels import is_level

Key = tuple[str, ...]
"""What a collected column is: ("weight",), ("event_id", text), ..."""


@storable
@dataclass(frozen=True)
class FileLayout:
    """The first piece of a file with entries: what must agree between the files."""

    after_path: str
    """What follows the file's path where a message names the table. The path may yet change."""
    features: dict[str, str]
    """With `matched` and `left_out`: the `Expansion` of the patterns in this file."""
    matched: list[str]
    left_out: dict[str, str]
    n_columns: int
    has_names: bool
    by_position: list[str]
    renamed: dict[str, str]
    renamed_among: list[str]
    """All its columns, if any is renamed."""
    n_selected: int
    """As far as that is known before reading."""


@storable
@dataclass(frozen=True)
class SelectedRows:
    """Those of one chunk."""

    entries: IntArray
    """As `Rows.ids` has them."""
    x: FloatArray
    infinite: dict[str, str]
    """As `Rows.tentative_matrix` gives it."""
    columns: dict[Key, Column]
    numbers: dict[str, Column]
    """In a study without `event_id`: the columns that are named like event and run numbers."""


@storable
@dataclass
class FileTotals:
    """The last piece of every file. Sums run over one file, so that it does not matter which job read it."""

    tree: str | None
    absent: list[str]
    """The columns that `fill` stands in for."""
    used: list[str] = field(default_factory=list)
    """Those of them that were needed."""
    n_read: int = 0
    cut_flow: Tally | None = None
    counted: FloatArray | None = None
    """With `sum_of_weights: unskimmed`, each selected row's part of that sum."""
    uncounted: float = 0.0
    """The rest of it, from the collisions that are not selected."""
    n_collisions: int = 0
    """Where a `sum_of_weights` is given for events without a weight: the selected ones."""
    given: BranchSum | None = None
    sentinels: SentinelFindings | None = None
    n_commented_rows: int = 0


def read_events(
    tables: StudyTables, source: Source, with_siblings: bool = False
) -> Iterator[FileLayout | SelectedRows | FileTotals]:
    options, path = source.sample, tables.path(source)
    definitions = tables.study.definitions(options)
    with tables.open(source) as table:
        totals = FileTotals(table.tree, sorted(table.absent))
        if table.n_rows != 0:
            features = expand_features(tables.study_of(table, source), table, definitions)
            require_features(features)
            yield FileLayout(
                after_path=table.source.removeprefix(str(path or "")),
                features={name: formula.text for name, formula in features.formulas.items()},
                matched=features.matched,
                left_out=features.left_out,
                n_columns=len(table.columns),
                has_names=table.has_names,
                by_position=[name for name in table.columns if re.fullmatch(r"x\d+", name)],
                renamed=table.renamed,
                renamed_among=table.columns if table.renamed else [],
                n_selected=0 if cut_flow_of(tables.study, options).formulas else table.n_rows or 0,
            )
            require_matching_weight(source.name, options, table, definitions, tables.study.event_id)
            yield from _select(tables.study, options, table, features, totals, with_siblings)
    totals.given = branch_sum(source.name, options, path, totals.tree, definitions)
    yield totals


def cut_flow_of(study: EventOptions, options: Sample) -> CutFlow:
    read = study.definitions(options).parse
    cuts = list(map(read, options.selection + study.selection))
    return CutFlow(cuts, Candidates.of(study, read, study.selection))


def _select(
    study: EventOptions,
    options: Sample,
    table: InputTable,
    expansion: Expansion,
    totals: FileTotals,
    with_siblings: bool,
) -> Iterator[SelectedRows]:
    """Fills in the `totals` too."""
    definitions, cut_flow = study.definitions(options), cut_flow_of(study, options)
    by_name = {name: definitions.expand(formula) for name, formula in expansion.formulas.items()}
    features = list(by_name.values())
    formulas, named = _formulas(study, options, table), [] if study.event_id else event_numbers(table)
    event_id = {key: f for key, f in formulas.items() if key[0] == "event_id"}
    weight, counted, unskimmed = formulas["weight",], None, None
    if options.sum_of_weights == "unskimmed":
        counted = definitions.parse(options.generator_weight) if options.generator_weight else weight
        unskimmed = UnskimmedSum(counted, list(event_id.values()), table)
    collisions = [np.empty(0, np.uint64)]
    any_type = {key: f for key, f in formulas.items() if key[0] in ("event_id", "label")}
    targets = [f for key, f in formulas.items() if key[0] == "target"]
    measured = [*features, *cut_flow.formulas, weight, *filter(None, [counted]), *targets]
    masked, _ = columns_needed(measured)
    numbers = [*measured, *(f for key, f in formulas.items() if key not in any_type)]
    anything = [*any_type.values(), *(Formula.of_name(name) for name in named)]
    sentinels, candidates = SentinelCheck(study.missing), cut_flow.candidates
    for chunk in _with_hint(candidates.chunks(table, numbers, anything), table, features):
        sentinels.see(chunk, masked)
        read = candidates.entries(chunk, table, study.missing)
        rows = cut_flow.apply(read, weight if weight.text != "1" else None)
        totals.n_read += chunk.n_rows
        columns: dict[Key, Column] = {}
        if study.for_each:
            columns["share",] = shares(rows.entries)
        if unskimmed:
            unskimmed.add(read, rows.entries)
        x, infinite = np.empty((0, len(features)), np.float32), dict[str, str]()
        if len(rows):
            x, infinite = rows.tentative_matrix(by_name, expansion.matched)
            for name, formula in by_name.items():
                if is_level(formula):
                    columns["levels", name] = rows.levels(formula)[1]
                    require_few(name, columns["levels", name].tolist())
            columns |= {key: _values(study, rows, key[0], formula) for key, formula in formulas.items()}
            if with_siblings:
                columns |= _siblings(rows, by_name, expansion.matched)
            if options.sum_of_weights and not (options.weight or unskimmed):
                collisions.append(hash_columns([columns[key] for key in event_id] or [rows.entries]))
        yield SelectedRows(rows.ids, x, infinite, columns, {name: rows.column(name) for name in named})
    totals.used = [name for name in columns_needed(numbers, anything)[0] if name in table.absent]
    totals.cut_flow, totals.n_collisions = cut_flow.tally(), len(np.unique(np.concatenate(collisions)))
    if unskimmed:
        totals.counted, totals.uncounted = unskimmed.finish()
    totals.sentinels, totals.n_commented_rows = sentinels.findings(table, masked), table.n_commented_rows


def _siblings(rows: Rows, features: dict[str, Formula], matched: list[str]) -> dict[Key, Column]:
    """Of all elements of the rows' collisions that a model could score, in their order."""
    # What a pattern matches has one value for the event, and may yet be left out.
    everyone = rows.sound_siblings(formula for name, formula in features.items() if name not in matched)
    return {
        ("siblings", "entries"): everyone.entries,
        ("siblings", "is_first"): np.diff(everyone.entries, prepend=-1) != 0,
        ("siblings", "is_selected"): np.isin(everyone.ids, rows.ids),
    } | {("siblings", "x", name): everyone.floats(formula) for name, formula in features.items()}


def _with_hint(chunks: Iterator[Chunk], table: InputTable, features: list[Formula]) -> Iterator[Chunk]:
    try:
        yield from chunks
    except TextError as error:
        if error.column not in (table.aliases.get(f.column, f.column) for f in features if f.column):
            raise
        raise InputError(f"{error} If its values are names, list it under 'categorical' too.") from None


def _formulas(study: EventOptions, options: Sample, table: InputTable) -> dict[Key, Formula]:
    """What is collected beside the features."""
    definitions = study.definitions(options)
    texts: dict[Key, str | None] = {
        ("weight",): weight_formula(table, options, definitions).text,
        **{("target", text): text for text in study.targets},
        ("label",): getattr(study, "label", None),
        ("fold_by",): study.split.fold_by,
    }
    texts |= {("event_id", text): text for text in study.event_id}
    return {key: definitions.parse(text) for key, text in texts.items() if text}


def _values(study: EventOptions, rows: Rows, role: str, formula: Formula) -> Column:
    if role == "fold_by":
        return fold_numbers(rows, formula, study.split.n_folds)
    if role in ("event_id", "label"):
        return rows.exact(formula, role)
    return rows.finite(formula, role)


def require_features(features: Expansion) -> None:
    if not features.formulas:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(features.left_out.items())[:12])
        raise InputError(f"No feature is left, since patterns leave out all that they match ({reasons}).")
