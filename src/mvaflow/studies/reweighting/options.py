"""A study that makes one sample look like another."""

from pydantic import Field

from mvaflow.config.event_kinds import ReweightedEvents
from mvaflow.studies.shared.events.options import StudyOfEvents

FACTOR = "factor"
"""The name of the study's model, and of that model's output."""


class Reweighting(ReweightedEvents, StudyOfEvents):
    """Learns a factor on each weight of the `original` sample, so that its features are distributed like the
    `target`'s."""

    max_factor: float | None = Field(None, gt=1)
    """The largest factor allowed. The default is a third of the square root of the original's effective
    events, and at least 10."""

    def model_names(self) -> list[str]:
        return [FACTOR]
