"""A study's regressors side by side, in the terms of its kind of residual."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Table
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.regression.options import Regression
from mvaflow.studies.regression.summary import OneTarget, Summary, TestedRegressor
from mvaflow.studies.regression.targets import StudyTarget

WholeResults = StudyResults[Regression, Summary]
Results = StudyResults[Regression, OneTarget]


def by_target(results: WholeResults) -> Iterator[tuple[StudyTarget, Results]]:
    """The results as those of a study of each target alone."""
    options, summary = results.options, results.summary
    for target in options.study_targets():
        alone = options.model_copy(update={"target": target.text, "residuals": target.residuals})
        own = summary if isinstance(summary, OneTarget) else summary.of(target.text)
        yield target, StudyResults(results.name, alone, own, results.files)


def file_name(target: StudyTarget, name: str) -> str:
    """Of one target's plot or table."""
    return f"{target.name}-{name}" if target.is_listed else name


@dataclass(frozen=True)
class Headings:
    merit: str
    spread: str
    mean: str
    half_width: str


_RELATIVE = Headings("Resolution/(1 + bias) [%]", "Resolution [%]", "Bias [%]", "68% half-width [%]")
_ABSOLUTE = Headings("RMSE", "Standard deviation", "Mean residual", "68% half-width")
CORRECTED = "Corrected resolution [%]"


def in_percent(measured: Measurement | None) -> Measurement | None:
    return measured and measured.scaled(100)


class Comparison:
    def __init__(self, results: Results) -> None:
        self.options, self.summary = results.options, results.summary
        self.target = results.label(results.options.targets[0])
        self.relative = self.summary.is_relative
        self.headings = _RELATIVE if self.relative else _ABSOLUTE
        self.unit = " [%]" * self.relative
        self.ranked = {rank.name: self.summary.regressors[rank.name] for rank in self.summary.ranking}

    def cell(self, measured: Measurement) -> Measurement:
        return measured.scaled(100) if self.relative else measured

    @property
    def rounding(self) -> list[str]:
        """The regressors for which the target is too discrete."""
        return [name for name, found in self.ranked.items() if found.separate_values]

    def text(self, measured: Measurement) -> str:
        return format_measurement(measured, percent=self.relative)

    def table(self, name: str, caption: str, n_columns: int | None = None) -> Table:
        columns: dict[str, Callable[[TestedRegressor], Measurement | None]] = {
            self.headings.merit: lambda found: self.cell(found.merit),
            CORRECTED: lambda found: in_percent(found.corrected_resolution),
            self.headings.mean: lambda found: self.cell(found.mean),
            "⟨estimate⟩/⟨truth⟩": lambda found: found.mean_ratio,
            self.headings.spread: lambda found: self.cell(found.spread),
            self.headings.half_width: lambda found: self.cell(found.central_half_width),
        }
        columns.setdefault("RMSE", lambda found: found.rmse)
        shown = [key for key, figure in columns.items() if any(map(figure, self.ranked.values()))][:n_columns]
        return Table(
            name,
            caption,
            ["Regressor", *shown],
            [[name, *(columns[heading](found) for heading in shown)] for name, found in self.ranked.items()],
        )
