"""A study's stored numbers, as plots and the report read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.base import Label, Study
from mvaflow.records import Record, read_record
from mvaflow.report.marks import with_tex

Options = TypeVar("Options", bound=Study, covariant=True)
Summary = TypeVar("Summary", covariant=True)


@dataclass(frozen=True)
class StudyResults(Generic[Options, Summary]):
    name: str
    options: Options
    """The study's resolved options."""
    summary: Summary
    """summary.json, as the record `Summary` of the kind's summary.py."""
    files: Mapping[str, Path]
    """Stored files, by their names under results/<study>/."""

    def read(self, name: str, record: type[Record]) -> Record:
        """Another JSON file, as the record that was written to it."""
        return read_record(self.files[name], record)

    def arrays(self, name: str) -> dict[str, FloatArray]:
        with np.load(self.files[name]) as stored:
            return dict(stored)

    def label(self, quantity: str) -> str:
        """The user's label and unit for a feature, target or parameter."""
        unit = self.unit(quantity)
        return self.bare_label(quantity) + f" [{unit}]" * bool(unit)

    def bare_label(self, name: str) -> str:
        """The user's label without the unit, or else the name."""
        given = self.options.labels.get(name, Label())
        return (with_tex(given.label) if given.tex else given.label) if given.label else name

    def where(self, parameter: str, value: str) -> str:
        """A signal point, as in 'Higgs mass = 90 GeV'."""
        return f"{self.bare_label(parameter)} = {value} {self.unit(parameter)}".strip()

    def unit(self, quantity: str) -> str:
        given = self.options.labels.get(quantity, Label())
        return (with_tex if given.tex else str)(given.unit or "")
