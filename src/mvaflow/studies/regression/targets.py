"""A study's targets, and the names of the outputs that a regressor has for each."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from mvaflow.errors import blamed_on

ESTIMATE = "estimate"
OUTPUTS = (ESTIMATE, "low", "high", "outside")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class StudyTarget:
    text: str
    """As in the config."""
    is_listed: bool
    """Whether `target` is a list. Outputs, plots and tables then carry the target's name."""
    residuals: str | None
    """As the config asks."""

    @property
    def name(self) -> str:
        """log_E for log(E)."""
        return re.sub(r"\W+", "_", self.text).strip("_")[:_LONGEST_NAME] or "target"

    def output(self, kind: str = ESTIMATE) -> str:
        """The name of one of `OUTPUTS`."""
        if not self.is_listed:
            return kind
        return self.name if kind == ESTIMATE else f"{self.name}_{kind}"

    def named_in_errors(self) -> AbstractContextManager[None]:
        return blamed_on(f"target {self.text}") if self.is_listed else nullcontext()


def targets_in(options: Mapping[str, Any]) -> list[StudyTarget]:
    """Those in a step's options."""
    return [StudyTarget(**target) for target in options["targets"]]
