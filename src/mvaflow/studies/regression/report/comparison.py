"""A study's regressors side by side, in the terms of its kind of residual."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Table, code
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement, format_with_systematic, shown_shift
from mvaflow.studies.regression.options import Regression
from mvaflow.studies.regression.summary import OneTarget, Summary, TestedRegressor
from mvaflow.studies.regression.targets import StudyTarget
from mvaflow.studies.shared.phrases import heading, mention, unit_of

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
_ABSOLUTE = ("RMSE", "Standard deviation", "Mean residual", "68% half-width")
CORRECTED = "Corrected resolution [%]"


def in_percent(measured: Measurement | None) -> Measurement | None:
    return measured and measured.scaled(100)


class Comparison:
    def __init__(self, results: Results) -> None:
        self.options, self.summary = results.options, results.summary
        self.target = mention(results, results.options.targets[0])
        self.target_heading = heading(results, results.options.targets[0])
        self.target_unit = unit_of(results, results.options.targets[0])
        self.relative = self.summary.is_relative
        self.bracketed_unit = f" [{self.target_unit.strip()}]" * bool(self.target_unit)
        self.unit = " [%]" if self.relative else self.bracketed_unit
        self.headings = _RELATIVE if self.relative else Headings(*(each + self.unit for each in _ABSOLUTE))
        self.ranked = {rank.name: self.summary.regressors[rank.name] for rank in self.summary.ranking}
        places = [cell.centre for found in self.ranked.values() for cell in found.bins]
        self._size = min(filter(None, map(abs, places)), default=0.0)

    def _shown(self, measured: Measurement) -> Measurement:
        return shown_shift(measured, 1.0 if self.relative else self._size)

    def cell(self, measured: Measurement) -> Measurement:
        return self._shown(measured).scaled(100 if self.relative else 1)

    @property
    def legend(self) -> str:
        """Defines the figure that ranks the regressors."""
        if not self.relative:
            return "A residual is estimate − truth, and the RMSE is the root of the mean squared residual."
        return (
            "The bias is the mean of (estimate − truth)/truth, and the resolution is its standard deviation."
        )

    @property
    def rounding(self) -> list[str]:
        """The regressors for which the target is too discrete."""
        return [name for name, found in self.ranked.items() if found.separate_values]

    def text(self, measured: Measurement) -> str:
        return format_measurement(self._shown(measured), percent=self.relative) + self.target_unit * (
            not self.relative
        )

    def in_full(self, measured: Measurement, systematic: float | None) -> str:
        """`text`, with the systematic uncertainty if there is one."""
        if systematic is None:
            return self.text(measured)
        text = format_with_systematic(self._shown(measured), systematic, percent=self.relative)
        return text + self.target_unit * (not self.relative)

    def table(self, name: str, caption: str, n_columns: int | None = None) -> Table:
        columns: dict[str, Callable[[TestedRegressor], Measurement | None]] = {
            self.headings.merit: lambda found: self.cell(found.merit),
            CORRECTED: lambda found: in_percent(found.corrected_resolution),
            self.headings.mean: lambda found: self.cell(found.mean),
            "⟨estimate⟩/⟨truth⟩": lambda found: found.mean_ratio,
            self.headings.spread: lambda found: self.cell(found.spread),
            self.headings.half_width: lambda found: self.cell(found.central_half_width),
        }
        columns.setdefault(f"RMSE{self.bracketed_unit}", lambda found: found.rmse)
        shown = [key for key, figure in columns.items() if any(map(figure, self.ranked.values()))][:n_columns]
        return Table(
            name,
            caption,
            ["Regressor", *shown],
            [[code(name), *(columns[key](found) for key in shown)] for name, found in self.ranked.items()],
        )
