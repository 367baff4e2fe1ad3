"""The histogram of a curve fit."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from mvaflow.config.base import Files
from mvaflow.config.candidates import CandidateOptions
from mvaflow.config.friends import Friends, pair_with_files
from mvaflow.config.sources import Formulas, FormulaText
from mvaflow.fitting.curves.checks import check_edges

MOST_BINS = 100_000


class Histogram(CandidateOptions):
    """Counts in bins: of the events in files, from a ROOT histogram, or as a list."""

    files: Files | None = None
    """Paths or globs of events, or of ROOT files whose histograms are added."""
    friends: Friends = Field(default_factory=list)
    """Trees or tables with more columns for the same events, as for a sample."""
    of: FormulaText | None = None
    """The column or formula to fill. The model calls it by the column's name, or x."""
    bins: Annotated[int, Field(ge=1, le=MOST_BINS)] | list[float] | None = None
    """The number of equal bins in `range`, or the edges."""
    range: list[float] | None = Field(None, min_length=2, max_length=2)
    """[lower, upper]. Of a ROOT histogram, the bins that lie wholly within it are fitted."""
    selection: Formulas = Field(default_factory=list)
    """Conditions that the events must meet."""
    weight: FormulaText | None = None
    """Each event's weight, which may be negative."""
    tree: str | None = None
    """The TTree, RNTuple, HDF5 table or sheet. The default is the only one, or Events."""
    columns: list[str] | None = None
    """Names for all columns of a text file or plain array, in order."""
    skip_lines: NonNegativeInt = 0
    """How many lines at the top of a text file or a sheet to ignore, whatever they hold."""
    name: str | None = None
    """The TH1 to read from the files, in place of `of`."""
    counts: list[NonNegativeInt] | None = Field(None, min_length=1)
    """The counts, in place of `files`."""

    _pair_friends = field_validator("friends")(pair_with_files)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.files is None) == (self.counts is None) or (self.name and not self.files):
            raise ValueError("give files with 'of' or with a histogram's name, or else counts")
        for key, edges in ("range", self.range), ("bins", self.bins):
            if isinstance(edges, list):
                check_edges(key, edges)
        has_events = self.files is not None and self.name is None
        if has_events and self.of is None:
            raise ValueError("give 'of', the column or formula to fill, or the name of a ROOT histogram")
        reading = (self.friends, self.tree, self.columns, self.skip_lines)
        if not has_events and any([self.selection, self.weight, *reading]):
            raise ValueError(
                "selection, weight, friends, tree, columns and skip_lines go with files of events"
            )
        if not has_events and self.candidate_formulas:
            raise ValueError("for_each and best go with files of events")
        if self.event_id and not self.best:
            raise ValueError("a histogram's event_id serves only to find the best candidate")
        if self.name is not None:
            if self.bins is not None:
                raise ValueError("a ROOT histogram has its own bins; range can select some of them")
        elif isinstance(self.bins, list) == (self.range is not None) or (has_events and self.bins is None):
            raise ValueError("give bins as a number, with a range, or as a list of edges, without one")
        n_bins = len(self.bins) - 1 if isinstance(self.bins, list) else self.bins
        if self.counts is not None and n_bins not in (None, len(self.counts)):
            raise ValueError(f"counts has {len(self.counts)} entries, but there are {n_bins} bins")
        return self
