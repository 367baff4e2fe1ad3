"""What a step's function is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Job:
    """A step's function reads `inputs`, writes files into `output`, and raises `InputError` on bad input."""

    options: Mapping[str, Any]
    inputs: Mapping[str, Path]
    """The artifact folder of each input step."""
    output: Path
    folder: Path
    """The config file's folder: the user's files are relative to it."""
    seed: int
    threads: int
    digests: Mapping[str, str] = field(default_factory=dict)
    """Of the user's files that the step reads."""
    shards: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """The artifact folders of each file set's shards, in order. The step reads any other set itself."""
