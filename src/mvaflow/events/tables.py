"""The tables behind a study's samples, in the order of its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mvaflow.config.samples import EventOptions, Sample
from mvaflow.errors import InputError
from mvaflow.events.generators.table import generated_table
from mvaflow.events.readers import InputTable, open_file
from mvaflow.formulas import Formula
from mvaflow.formulas.definitions import Definitions
from mvaflow.remote.files import File, file_in
from mvaflow.seeds import derive_seed


@dataclass(frozen=True)
class StudyTables:
    """Opens a study's files and generates its other samples. The same seed gives the same events again."""

    study: EventOptions
    folder: Path
    seed: int
    threads: int = 1

    def of_sample(self, index: int) -> Iterator[tuple[InputTable, File | None, bool]]:
        """Each table while it is open, with its path and whether it is one of the `test_files`.

        Those without entries are passed over, since a skim that leaves no event may write no branches.
        """
        *earlier, (side, name, options) = list(self.study.samples())[: index + 1]
        if options.generate:
            seed = derive_seed(self.seed, side, sum(other == side for other, *_ in earlier))
            table = generated_table(options, name, seed, side == "signal")
            refuse_redefined(table, self.study.definitions(options).formulas)
            yield table, None, False
        for i, file in enumerate(options.all_files):
            with self._open(file, options) as table:
                if table.n_rows != 0:
                    refuse_redefined(table, self.study.definitions(options).formulas)
                    table.absent = {name for name in self._filled if name not in table}
                    yield table, file_in(self.folder, file), i >= len(options.files or [])

    def with_sample(self, index: int, options: Sample) -> "StudyTables":
        """The same study, with other options for one sample."""
        samples = [options if i == index else sample for i, (*_, sample) in enumerate(self.study.samples())]
        return replace(self, study=self.study.with_samples(samples))

    def _open(self, file: str, options: Sample) -> InputTable:
        return open_file(self.folder, file, options, self.threads, options.friends)

    @cached_property
    def _filled(self) -> set[str]:
        """The columns that `fill` covers where a file lacks them. One that all files lack is a misprint."""
        unseen = self.study.filled_columns()
        filled = set(unseen)
        for *_, options in self.study.samples():
            for file in options.all_files:
                if unseen:
                    with self._open(file, options) as table:
                        unseen = {name for name in unseen if name not in table}
        return filled - unseen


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
