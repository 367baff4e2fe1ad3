"""What a method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mvaflow.arrays import FloatArray
from mvaflow.learning.held_out import HeldOut
from mvaflow.models.base import Model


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

    def noting(self, *notes: str) -> "Fitted":
        """With these further sentences for the reader."""
        if not notes:
            return self
        return replace(self, info={**self.info, "notes": [*self.info.get("notes", []), *notes]})
