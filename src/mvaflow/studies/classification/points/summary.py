"""What a study with a `parameter` stores in summary.json. No figure stands outside its point."""

from dataclasses import dataclass

from mvaflow.studies.classification import summary as one_point


@dataclass(frozen=True)
class Summary:
    parameter: str
    central: str
    """The point that is shown where only one can be. It alone has the classifiers' `info`."""
    points: dict[str, one_point.Summary]

    def where(self, point: str) -> str:
        return f"{self.parameter} = {point}"
