"""What summary.json holds. It has no score, so that real data stay blind."""

from dataclasses import dataclass, field

from mvaflow.jsonfiles import Omitted


@dataclass(frozen=True)
class AppliedModel:
    method: str
    n_folds: int
    fold_by: str | None
    columns: list[str]
    averaged: bool = False
    """Whether events get the mean of the folds, as they do from a model of 0.1.0."""
    generators: Omitted[list[str | None]] = None
    """If any of its training samples was generated: each sample's generator, or None for one of files."""


@dataclass(frozen=True)
class Counts:
    n_events: int
    n_scored: int
    """The events that pass the selection."""
    n_missing: dict[str, int]
    """By feature: the scored events that lack it, where there are any."""
    n_training: dict[str, int]
    """By model: the scored events that trained it, where `allow_training_events` let any through."""
    n_unseen: dict[str, int] = field(default_factory=dict, kw_only=True)
    """By categorical feature: the scored events whose value training never saw, where there are any."""


@dataclass(frozen=True)
class Batch:
    """What a job leaves in counts.json."""

    models: dict[str, AppliedModel]
    counts: dict[str, Counts]
    """By file."""


@dataclass(frozen=True)
class ScoredFile(Counts):
    file: str
    output: str
    """Under the study's folder."""


@dataclass(frozen=True)
class Summary:
    n_events: int
    n_scored: int
    models: dict[str, AppliedModel]
    files: list[ScoredFile]
