"""What the three kinds of fit share."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from mvaflow.config.base import Study
from mvaflow.config.sources import check_formula

Matrix = list[list[float]]


NumberOrFormula = float | Annotated[str, AfterValidator(check_formula)]


class Fit(Study):
    toys: Annotated[int, Field(ge=0, le=10_000_000)] = 0
    """The number of pseudo-experiments. They check the fit's bias, its uncertainties and its χ²."""

    def computed(self) -> dict[str, Any]:
        """The options that affect the numbers."""
        return {key: value for key, value in self.dump().items() if key not in Study.model_fields}
