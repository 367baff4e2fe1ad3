"""The tables behind a study's samples, and the one way in which every pass goes through them."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.config.samples import EventOptions, Sample
from mvaflow.digests import content_keys
from mvaflow.errors import InputError
from mvaflow.events.generators.table import generated_table
from mvaflow.events.patterns import present_spectators
from mvaflow.events.pieces import load_pieces
from mvaflow.events.readers import InputTable, open_file
from mvaflow.events.readings import Reading
from mvaflow.formulas import Formula
from mvaflow.formulas.definitions import Definitions
from mvaflow.parallel import thread_stream
from mvaflow.progress import reading_progress
from mvaflow.remote.files import File, file_in
from mvaflow.remote.urls import is_url
from mvaflow.seeds import derive_seed


@dataclass(frozen=True)
class Source:
    """One file of a sample, or its generator."""

    name: str
    """The sample's."""
    sample: Sample
    file: str | None
    for_testing: bool = False
    seed: int = 0
    is_signal: bool = False
    selected: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    """In a further pass: the entries that are the study's rows."""


@dataclass(frozen=True)
class StudyTables:
    """Opens a study's files and generates its other samples. The same seed gives the same events again."""

    study: EventOptions
    folder: Path
    seed: int
    threads: int = 1
    shards: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """By the key of a reading, the folders in which other jobs have left the pieces of its files."""
    digests: Mapping[str, str] = field(default_factory=dict)
    may_lack_spectators: bool = False
    """As real data lack the generator's quantities."""

    def read(
        self, reading: Reading, selected: Iterator[IntArray] | None = None
    ) -> Iterator[tuple[Source, Iterator[Any]]]:
        """Each source with its pieces, from the shards or else from its table. `selected` has its entries."""
        sources = self.sources(reading)
        if selected is not None:
            sources = [replace(source, selected=next(selected)) for source in sources]
        if folders := self.shards.get(reading.key):
            yield from zip(sources, chain.from_iterable(map(load_pieces, folders)), strict=True)
            return
        with reading_progress(len(sources)) as advance:
            by_source = self.pieces(reading.function, reading.arguments, sources)
            for source, pieces in zip(sources, by_source, strict=True):
                counts: list[int] = []
                yield source, counting(pieces, counts)
                advance(1, sum(counts))

    def pieces(
        self, function: str, arguments: Mapping[str, Any], sources: Sequence[Source]
    ) -> Iterator[Iterable[Any]]:
        """Threads share out several files, or else the work on a single one, which is then streamed."""
        read = partial(resolve_name(function), **arguments)
        if (n_readers := min(self.threads, len(sources))) <= 1:
            return (read(self, source) for source in sources)
        tables = replace(self, threads=self.threads // n_readers)
        return thread_stream(lambda source: list(read(tables, source)), sources, n_readers)

    def sources(self, reading: Reading) -> list[Source]:
        *earlier, (side, name, _) = list(self.study.samples())[: reading.index + 1]
        if (sample := reading.sample).generate:
            seed = derive_seed(self.seed, side, sum(other == side for other, *_ in earlier))
            return [Source(name, sample, None, seed=seed, is_signal=side == "signal")]
        n_training = len(sample.files or ())
        return [Source(name, sample, file, i >= n_training) for i, file in enumerate(sample.all_files)]

    def path(self, source: Source) -> File | None:
        return None if source.file is None else file_in(self.folder, source.file)

    def content(self, file: str) -> str:
        """The same for copies of a file. What a server says of one may hold for other files too."""
        original = self._originals[file] if is_url(file) else file
        return original if is_url(original) else self.digests[original]

    @cached_property
    def _originals(self) -> dict[str, str]:
        """For each file, the first with the same content: a local one, if there is one."""
        places = {file: file_in(self.folder, file) for file in sorted(self.digests, key=is_url)}
        keys, first = content_keys(places.values()), dict[Hashable, str]()
        return {file: first.setdefault(keys[place], file) for file, place in places.items()}

    @contextmanager
    def open(self, source: Source) -> Iterator[InputTable]:
        """Pass over a table without entries: a skim that leaves no event may write no branches."""
        sample = source.sample
        if source.file is None:
            table = generated_table(sample, source.name, source.seed, source.is_signal)
        else:
            table = open_file(self.folder, source.file, sample, self.threads, sample.friends)
            table.absent = {name for name in self._filled if name not in table}
        with table:
            if table.n_rows != 0:
                refuse_redefined(table, self.study.definitions(sample).formulas)
            yield table

    def require(self, source: Source, formulas: Iterable[Formula]) -> None:
        """For a merge that misses something in a file: the file's own message about what it lacks."""
        definitions = self.study.definitions(source.sample)
        with self.open(source) as table:
            table.require([name for formula in formulas for name in definitions.expand(formula).names])

    def with_features(self, texts: Iterable[str]) -> "StudyTables":
        """For a file in which a pattern has missed a feature. It may still have it, and otherwise says so."""
        return replace(self, study=self.study.model_copy(update={"features": list(texts)}))

    def study_of(self, table: InputTable, source: Source) -> EventOptions:
        """Without the spectators that the table lacks and may lack."""
        if not self.may_lack_spectators:
            return self.study
        present = present_spectators(self.study, table, self.study.definitions(source.sample))
        return self.study.model_copy(update={"spectators": present})

    @cached_property
    def _filled(self) -> set[str]:
        filled = self.study.filled_columns()
        if self.may_lack_spectators:  # Then no spectator makes a column necessary.
            filled |= self.study.model_copy(update={"spectators": []}).filled_columns()
        return filled


def counting(pieces: Iterable[Any], counts: list[int]) -> Iterator[Any]:
    """Passes the pieces on. One of them may say in `n_read` how many events its file gave."""
    for piece in pieces:
        counts.append(getattr(piece, "n_read", 0))
        yield piece


class AbsentColumns:
    """`fill` covers a column where some files lack it. One that all files lack is a misprint."""

    def __init__(self, tables: StudyTables) -> None:
        self._tables = tables
        self.in_no_file: set[str] | None = None
        self._first_use: dict[str, Source] = {}

    def see(self, source: Source, absent: Iterable[str], used: Iterable[str]) -> None:
        if source.file is not None:
            absent = set(absent)
            self.in_no_file = absent if self.in_no_file is None else self.in_no_file & absent
            for name in filter(absent.__contains__, used):
                self._first_use.setdefault(name, source)

    def suspects(self) -> list[str]:
        """Those that were needed, and that no file so far has had."""
        return [name for name in self._first_use if name in (self.in_no_file or ())]

    def refuse_misprints(self) -> None:
        for name in self.suspects():
            with self._tables.open(self._first_use[name]) as table:
                table.absent = ()
                table.require([name])
            raise InputError(f"{table.source} changed during the run. Run again.")


def refuse_redefined(table: InputTable, defined: Iterable[str]) -> None:
    for name in sorted(set(defined).intersection(table.columns)):
        raise InputError(
            f"{name} is a definition and also a {table.column_word} of {table.source}, so a formula could "
            "mean either. Give the definition another name."
        )


def weight_formula(table: InputTable, options: Sample, definitions: Definitions) -> Formula:
    """The formula of a sample's weight. A generator's own weights always count."""
    weight = options.weight or "1"
    if options.generate and "weight" in table and "weight" not in definitions.parse(weight).names:
        weight = f"weight * ({weight})"
    return definitions.parse(weight)
