"""What a classification study stores in summary.json and cuts.json. All figures are of the test events."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from mvaflow.jsonfiles import Omitted
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.records import (
    CombinedSignificance,
    EventCount,
    Overtraining,
    QuotedSignificance,
    ShapeChange,
)

Figures = TypeVar("Figures")


def each_model(classifiers: Mapping[str, Figures]) -> dict[str, Figures]:
    """The classifiers; or with categories, their figures in each, under <classifier>-<category>."""
    models: dict[str, Figures] = {}
    for name, whole in classifiers.items():
        categories = getattr(whole, "categories", None) or {}
        models |= {f"{name}-{category}": own for category, own in categories.items()} or {name: whole}
    return models


@dataclass(frozen=True, kw_only=True)
class AtCut:
    """The figures of merit of the events that score above a cut."""

    cut: float
    """NaN where each category has its own."""
    signal_efficiency: Bounded
    background_efficiency: Bounded
    purity: Bounded
    """NaN if no event passes."""
    error_rate: Bounded
    """With the classes balanced."""
    effective_events: dict[str, float]
    """Those that pass, by class."""
    signal_yield: Omitted[Measurement] = None
    """Like the next three, only where the weights are yields."""
    background_yield: Omitted[Measurement] = None
    significance: Omitted[dict[str, Measurement]] = None
    """The plain formulas, with `background_uncertainty` alone."""
    quoted_significance: Omitted[QuotedSignificance] = None
    combined_significance: Omitted[CombinedSignificance] = None
    """With categories, where the others count all categories as one."""
    sample_efficiency: Omitted[dict[str, Bounded | None]] = None
    """Like the next, only where a class has several samples. None for a sample without test events."""
    sparse_samples: Omitted[list[str]] = None
    """Samples of which no event passes, although one would outweigh the error of the events that do."""
    sculpting: Omitted[dict[str, ShapeChange]] = None
    """By spectator, how the cut changes the background's shape."""


@dataclass(frozen=True, kw_only=True)
class AtWorkingPoint(AtCut):
    limited: bool
    """In some fold, the goal called for a cut that leaves too few background events, or no cut reached it."""
    punzi: Omitted[Measurement] = None
    """Punzi's figure, where the working point maximises it."""


@dataclass(frozen=True)
class TrainingAgainstTest(Overtraining):
    """The first fold's model, on its training and on its test events."""

    train_auc: float
    test_auc: float


@dataclass(frozen=True)
class Shifts:
    """Varied minus nominal, for the nominal model and cut."""

    source: str
    signal_efficiency: Measurement
    """The shift of the weight that passes, over the nominal weight before the cut."""
    background_efficiency: Measurement
    signal_rate: Measurement
    """The relative shift of the class's weight before the cut."""
    background_rate: Measurement
    signal_yield: Omitted[Measurement] = None
    """Like the next, only where the weights are yields."""
    background_yield: Omitted[Measurement] = None


@dataclass(frozen=True)
class ShiftSizes:
    """The size of the shifts that one source gives, or that all give."""

    signal_efficiency: float
    background_efficiency: float
    signal_yield: Omitted[float] = None
    background_yield: Omitted[float] = None


@dataclass(frozen=True, kw_only=True)
class SystematicUncertainty(ShiftSizes):
    """The sources and `background_uncertainty`, added in quadrature."""

    sources: dict[str, ShiftSizes]


@dataclass(frozen=True)
class Uniformity:
    """How flat a class's efficiency is in the spectators of `uniform_in`."""

    spectators: list[str]
    of: str
    """The class."""
    non_uniformity: Measurement
    """The efficiency's relative standard deviation between bins, averaged over the cuts for 90% to 10%."""
    by_efficiency: dict[str, Measurement]
    """The same at each cut, by the share of the class that it keeps."""


@dataclass(frozen=True, kw_only=True)
class ClassifierSummary(AtCut):
    """A classifier, with the figures at its headline cut."""

    method: str
    auc: Bounded
    working_point: str | None
    """The one that gave the headline cut, if any did."""
    working_points: dict[str, AtWorkingPoint]
    overtraining: TrainingAgainstTest
    importance: dict[str, Measurement]
    """By feature, the fall in AUC when it is shuffled."""
    info: Mapping[str, Any]
    """Whatever the method tells about the first fold's training."""
    uniformity: Omitted[Uniformity] = None
    variations: Omitted[dict[str, Shifts]] = None
    systematic_uncertainty: Omitted[SystematicUncertainty] = None
    categories: Omitted[dict[str, "ClassifierSummary"]] = None
    """The figures within each category. Those above are of all together."""


@dataclass(frozen=True)
class Rank:
    """A classifier's place by AUC."""

    name: str
    behind: dict[str, Measurement]
    """The difference in AUC from each better classifier."""
    behind_limit: Measurement | None


@dataclass(frozen=True)
class Limit:
    """The exact likelihood ratio, which no classifier can beat."""

    classifier: str | None
    """The classifier whose formulas give it, or None if the generator's densities do."""
    auc: Bounded
    error_rate: Bounded


@dataclass(frozen=True, kw_only=True)
class Portion:
    """The events behind a set of figures."""

    signal_prior: float
    yields: dict[str, float] | None
    """By class, before any cut. None where the weights are not yields."""
    test_events: dict[str, EventCount]
    """By class."""
    categories: Omitted[dict[str, "Portion"]] = None


@dataclass(frozen=True)
class LowestTestError:
    iterations: int
    test_error: Bounded


@dataclass(frozen=True)
class ScanSummary:
    """AdaBoost's error rates at a few iterations. scan.csv has them all."""

    iterations: list[int]
    train_error: list[float]
    test_error: list[float]
    test_error_uncertainty: list[float]
    cross_validation_error: list[float]
    best_iterations: int
    """Chosen by cross-validation."""
    test_error_at_best: Bounded
    lowest_test_error: LowestTestError
    """It is biased downwards, and nothing is chosen by it."""
    train_error_first_zero: int | None


@dataclass(frozen=True, kw_only=True)
class Overview(Portion):
    """What is no single classifier's."""

    ranking: list[Rank]
    """The highest AUC first."""
    limit: Limit | None
    signal_prior_source: str
    """Where the prior comes from: "signal_prior", "yields" or "default"."""
    background_uncertainty: float
    n_folds: int
    scan: Omitted[ScanSummary] = None


@dataclass(frozen=True, kw_only=True)
class Summary(Overview):
    classifiers: dict[str, ClassifierSummary]
    """In the config's order."""

    @property
    def ranked(self) -> dict[str, ClassifierSummary]:
        return {rank.name: self.classifiers[rank.name] for rank in self.ranking}

    @property
    def models(self) -> dict[str, ClassifierSummary]:
        return each_model(self.classifiers)


@dataclass(frozen=True)
class FoldCuts:
    """A classifier's entry in cuts.json: the cut for each fold, which is the same for all."""

    cut: list[float]
    working_points: dict[str, list[float]]
    categories: Omitted[dict[str, "FoldCuts"]] = None
