"""The options of the classifiers that rest on cuts, densities and distances."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from mvaflow.config.base import Options
from mvaflow.config.learning import ClassifierOptions, Encoding
from mvaflow.config.sources import FormulaText

NO_DENSITIES = (
    "likelihood_ratio needs signal_density and background_density, or log_ratio. It knows the densities only "
    "for one generated sample in each class, with no selection and with all its columns as features."
)


class MetricOptions(Options):
    """Mixed into the options of a method that measures distances between events."""

    relevance: float | None = Field(None, ge=0, le=4)
    """How much more the useful features count in the distance. Each standardised feature is multiplied by a
    measure of its use, raised to this power, so 0 treats all alike. By default it is chosen from 0, 0.5 and 1
    inside the training sample."""


class NeighbourOptions(MetricOptions):
    """k nearest neighbours."""

    n_neighbors: int | None = Field(None, ge=1, le=100_000)
    """The number of neighbours, k. By default it is chosen inside the training sample."""
    weights: Literal["tapered", "uniform"] = "tapered"
    """`tapered` makes the score smooth. It weights a neighbour at the distance d by 1 − (d/d_k)², where d_k
    is the distance of the last neighbour."""


class MachineOptions(MetricOptions):
    """A support vector machine with the kernel exp(−γ |z − z′|²) on standardised features."""

    C: float | None = Field(None, ge=1e-9, le=1e9)
    """The cost of a mistake on a training event of mean weight. By default it is chosen inside the training
    sample."""
    gamma: float | None = Field(None, ge=1e-9, le=1e9)
    """The γ in the kernel exp(−γ d²), where d is the distance between two events. By default it is chosen
    inside the training sample."""


class Cuts(ClassifierOptions):
    """Rectangular cuts, optimised for each signal efficiency."""

    routes_missing: ClassVar[bool] = True
    signed_weights: ClassVar[bool] = True
    encoding: ClassVar[Encoding] = "effects"
    effort: ClassVar[float] = 3.0

    method: Literal["cuts"] = "cuts"


class NaiveBayes(ClassifierOptions):
    """The product of the features' smoothed one-dimensional likelihood ratios."""

    routes_missing: ClassVar[bool] = True
    signed_weights: ClassVar[bool] = True
    encoding: ClassVar[Encoding] = "effects"
    effort: ClassVar[float] = 2.0

    method: Literal["naive_bayes"] = "naive_bayes"
    decorrelate: bool = False
    """First combine the features into new ones that are uncorrelated in both the signal and the
    background."""
    bandwidth: float | None = Field(None, ge=0)
    """The smoothing, in units of a feature that has been made a standard Gaussian. By default it is chosen
    for each feature inside the training sample."""


class Histogram(ClassifierOptions):
    """The signal's share in each cell of a histogram of all features."""

    routes_missing: ClassVar[bool] = True
    signed_weights: ClassVar[bool] = True
    encoding: ClassVar[Encoding] = "effects"
    effort: ClassVar[float] = 3.0

    method: Literal["histogram"] = "histogram"
    bins: int | None = Field(None, ge=2, le=10_000)
    """The number of equally filled bins in every feature. By default each feature's number is chosen inside
    the training sample, and features that do not help are left out."""


class Kde(MetricOptions, ClassifierOptions):
    """The ratio of two kernel density estimates."""

    threads: ClassVar[int] = 4
    encoding: ClassVar[Encoding] = "narrow"
    effort: ClassVar[float] = 20.0
    scales_features: ClassVar[bool] = True

    method: Literal["kde"] = "kde"
    bandwidth: float | None = Field(None, ge=1e-6, le=1e3)
    """The Gaussian kernel's width, for standardised features. By default it is chosen inside the training
    sample."""


class Knn(NeighbourOptions, ClassifierOptions):
    """The signal's share among the k nearest training events."""

    threads: ClassVar[int] = 4
    encoding: ClassVar[Encoding] = "narrow"
    effort: ClassVar[float] = 40.0
    scales_features: ClassVar[bool] = True

    method: Literal["knn"] = "knn"


class Svm(MachineOptions, ClassifierOptions):
    """A support vector machine with a Gaussian kernel. Its score is calibrated to a probability."""

    threads: ClassVar[int] = 4
    encoding: ClassVar[Encoding] = "narrow"
    effort: ClassVar[float] = 40.0
    scales_features: ClassVar[bool] = True

    method: Literal["svm"] = "svm"


class LikelihoodRatio(ClassifierOptions):
    """The logarithm of the signal's density over the background's, which reaches the Neyman-Pearson limit. By
    default the densities are the generator's."""

    routes_missing: ClassVar[bool] = True
    signed_weights: ClassVar[bool] = True
    raw_features: ClassVar[bool] = True
    knows_densities: ClassVar[bool] = True

    method: Literal["likelihood_ratio"] = "likelihood_ratio"
    signal_density: FormulaText | None = None
    """The signal's density, as a formula of the features."""
    background_density: FormulaText | None = None
    """The background's density, as a formula of the features."""
    log_ratio: FormulaText | None = None
    """The logarithm of their ratio, in place of the two densities. Use it if they would underflow."""

    @model_validator(mode="after")
    def _check_formulas(self) -> Self:
        if (self.signal_density is None) != (self.background_density is None):
            raise ValueError("signal_density and background_density go together")
        if self.log_ratio and self.signal_density:
            raise ValueError("give log_ratio or the two densities, not both")
        return self

    def formulas(self) -> dict[str, str]:
        """Those that are given, by their keys."""
        keys = ("signal_density", "background_density", "log_ratio")
        return {key: text for key in keys if (text := getattr(self, key))}
