"""Spectators: columns that go with the selected events, and that nothing trains on."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from mvaflow.arrays import IntArray
from mvaflow.errors import InputError
from mvaflow.events.candidates import Candidates
from mvaflow.events.columns import Column, join_files
from mvaflow.events.patterns import expand_features, expand_spectators
from mvaflow.events.pieces import storable
from mvaflow.events.readings import spectator_readings
from mvaflow.events.rereading import selected_rows
from mvaflow.events.tables import AbsentColumns, Source, StudyTables
from mvaflow.formulas import parse


@storable
@dataclass
class Carried:
    """The spectators of one file."""

    absent: list[str]
    used: list[str] = field(default_factory=list)
    """The `absent` columns that were needed."""
    formulas: dict[str, str] | None = None
    """By name, what the patterns mean in this file. None if it has no entries."""
    features: list[str] = field(default_factory=list)
    """What the patterns in `features` match beside those."""
    parts: dict[str, list[Column]] = field(default_factory=dict)
    n_read: int = 0
    """For the progress line, which must not tell how many events of blind data were selected."""


def read_carried(tables: StudyTables, source: Source) -> Iterator[Carried]:
    definitions = tables.study.definitions(source.sample)
    with tables.open(source) as table:
        found = Carried(sorted(table.absent), n_read=table.n_rows or 0)
        if table.n_rows != 0:
            study = tables.study_of(table, source)
            formulas = expand_spectators(study, table, definitions).formulas
            found.formulas = {name: formula.text for name, formula in formulas.items()}
            found.features = list(expand_features(study, table, definitions).formulas)
            expanded = {name: definitions.expand(formula) for name, formula in formulas.items()}
            found.used = [name for f in expanded.values() for name in f.names if name in table.absent]
            found.parts = {name: [] for name in formulas}
            candidates = Candidates.of(study, definitions.parse)
            for rows in selected_rows(
                table, source.selected, study.missing, (), expanded.values(), candidates
            ):
                for name, formula in expanded.items():
                    found.parts[name].append(rows.carried(formula))
    yield found


def read_spectators(
    tables: StudyTables, entries: Sequence[IntArray], features: Collection[str]
) -> dict[str, Column]:
    """The first table decides what the patterns mean. Where samples may lack some, each one's first does."""
    parts: dict[str, list[Column]] = defaultdict(list)
    absent, selected = AbsentColumns(tables), iter(entries)
    wanted: dict[str, str] | None = None
    for reading in spectator_readings(tables.study):
        may_lack = tables.may_lack_spectators
        for source, (found,) in tables.read(reading, selected):
            absent.see(source, found.absent, found.used)
            if found.formulas is None:
                continue
            if wanted is None:
                wanted = found.formulas
                _refuse_trained(found.features, features)
            elif may_lack:
                wanted = {name: text for name, text in wanted.items() if name in found.formulas}
            may_lack = False
            for name, text in wanted.items():
                if name not in found.formulas:
                    tables.require(source, [parse(text)])
                    raise InputError(
                        f"The files' columns differ: a pattern matches the numbers in {name!r}, but "
                        f"{tables.path(source)} has text or lists there. List the spectators to use."
                    )
                parts[name] += found.parts[name]
    if not tables.may_lack_spectators:
        absent.refuse_misprints()
    return {name: join_files(name, parts.pop(name)) for name in wanted or ()}


def _refuse_trained(allowed: Collection[str], features: Collection[str]) -> None:
    """Only the file shows that `evt*` matches the spectator `mass`, where that is short for `evt.mass`."""
    for name in features:
        if name not in allowed:
            raise InputError(
                f"A pattern in 'features' matches the spectator {name}. To keep it out of the training, "
                "list it under 'spectators' by this full name."
            )
