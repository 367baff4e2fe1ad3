"""What a study with a `parameter` stores in summary.json. No figure stands outside its point."""

from dataclasses import dataclass, fields
from functools import cached_property

from mvaflow.studies.classification import summary as one_point


@dataclass(frozen=True)
class AtEachPoint:
    parameter: dict[str, one_point.ClassifierSummary]


@dataclass(frozen=True)
class Summary:
    parameter: str
    central: str
    """The point that is shown where only one can be. It alone has the classifiers' `info`."""
    classifiers: dict[str, AtEachPoint]
    points: dict[str, one_point.Overview]

    @classmethod
    def of(cls, parameter: str, central: str, by_point: dict[str, one_point.Summary]) -> "Summary":
        classifiers = {
            name: AtEachPoint({point: own.classifiers[name] for point, own in by_point.items()})
            for name in by_point[central].classifiers
        }
        shared = [field.name for field in fields(one_point.Overview)]
        points = {
            point: one_point.Overview(**{key: getattr(own, key) for key in shared})
            for point, own in by_point.items()
        }
        return cls(parameter, central, classifiers, points)

    @cached_property
    def by_point(self) -> dict[str, one_point.Summary]:
        """Each point as a study of its own."""
        return {
            point: one_point.Summary(
                **vars(overview),
                classifiers={name: each.parameter[point] for name, each in self.classifiers.items()},
            )
            for point, overview in self.points.items()
        }

    def where(self, point: str) -> str:
        return f"{self.parameter} = {point}"
