"""What a method returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mvaflow.arrays import FloatArray
from mvaflow.learning.held_out import HeldOut
from mvaflow.models.base import Model
from mvaflow.models.composite import Linked


def probability_link(classes: Sequence[str]) -> str:
    return "softmax" if classes else "sigmoid"


@dataclass(frozen=True)
class Fitted:
    model: Model
    """With `classes`, it gives a row of their probabilities for each event, and there is no cut."""
    cut: float | None = None
    """A classifier's default cut: 0, or 0.5 for a probability."""
    probability: bool = False
    """Whether the score estimates P(signal | x) for the training sample's class totals."""
    info: Mapping[str, Any] = field(default_factory=dict)
    """Numbers for the report, as JSON types or arrays. Sentences under 'notes' are for the reader."""
    out_of_fold: FloatArray | None = None
    """Each training event's score from models that never saw it, if the method has them anyway."""
    held_out: HeldOut | None = None
    """Those models, which a classifier gives with the scores."""
    companions: Mapping[str, Model] = field(default_factory=dict)
    """Further outputs for the same features, by name, such as the ends of a regressor's interval."""

    @classmethod
    def of_log_odds(cls, model: Model, classes: Sequence[str], info: Mapping[str, Any]) -> "Fitted":
        """The probability of signal or, with `classes`, that of each."""
        return cls(Linked(model, probability_link(classes)), None if classes else 0.5, True, info)

    def noting(self, *notes: str) -> "Fitted":
        """With these further sentences for the reader."""
        if not notes:
            return self
        return replace(self, info={**self.info, "notes": [*self.info.get("notes", []), *notes]})
