"""A study that separates signal from background."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from mvaflow.config.base import Name, Options, Study
from mvaflow.config.classifiers import Classifier
from mvaflow.config.cuts_densities_distances import NO_DENSITIES, LikelihoodRatio
from mvaflow.config.learning import ClassifierOptions, WithBasis
from mvaflow.config.parameter import refuse_forgotten_parameter
from mvaflow.config.shared_yields import refuse_shared_yields
from mvaflow.config.sources import may_be_pattern
from mvaflow.config.working_points import WorkingPoint
from mvaflow.errors import InputError, suggest
from mvaflow.formulas.features import of_features
from mvaflow.studies.classification.classes.options import WithClasses
from mvaflow.studies.shared.events.options import StudyOfEvents

_DEFAULT_METHODS = ("fisher", "gradient_boosting", "auto")


class Scan(Options):
    """AdaBoost's error rate after every iteration: on the training events, in cross-validation, and on the
    test events."""

    n_estimators: int = Field(1000, ge=1, le=1_000_000)
    """The last iteration."""
    max_depth: int = Field(1, ge=1, le=64)
    """The depth of each tree."""
    learning_rate: float = Field(1.0, gt=0)
    """Multiplies each tree's vote."""


class Classification(StudyOfEvents, WithClasses):
    """Trains classifiers on two classes or more, and compares them on events that they never saw."""

    classifiers: dict[Name, Classifier] = Field(
        default_factory=lambda: {method: {"method": method} for method in _DEFAULT_METHODS},
        validate_default=True,
        min_length=1,
    )
    """The classifiers by name. The default is one each of fisher, gradient_boosting and auto."""
    signal_prior: float | None = Field(None, gt=0, lt=1)
    """The fraction of signal before the cut, from which the purity is computed. By default it follows from
    the yields, or is 0.5 if there are none. It does not move the default cut."""
    working_points: dict[Name, WorkingPoint] = Field(default_factory=dict)
    """Named goals, such as the highest significance. Each classifier gets a cut for each goal."""
    cut: float | str | None = None
    """The cut at which the main figures are quoted: a number, or the name of a working point. A classifier's
    own `cut` comes first. The default is 0, or 0.5 for a probability."""
    background_uncertainty: float = Field(0.0, ge=0, le=10)
    """The relative systematic uncertainty on the selected background, in every significance: 0.1 is 10%."""
    simulation_statistics: bool = True
    """Whether `quoted_significance` and `maximise` allow for the statistical uncertainty of the simulated
    background. Set it to false for a projection to an analysis that will have far more simulated events."""
    scan: Scan | None = None
    """Records AdaBoost's error rate after every iteration."""
    boundary: list[str] | None = Field(None, min_length=2, max_length=2)
    """The two features in which decision boundaries are drawn. The default is the two that separate best."""

    def package(self, kind: str) -> str:
        return super().package(kind) + ".points" * bool(self.parameter)

    def check_uses(self, studies: Mapping[str, Study]) -> None:
        super().check_uses(studies)
        refuse_forgotten_parameter(self.samples(), self.model_dump_json(exclude_defaults=True))
        refuse_shared_yields(self, {name: s for name, s in studies.items() if isinstance(s, Classification)})

    def model_names(self) -> list[str]:
        return list(self.classifiers)

    @model_validator(mode="after")
    def _check_evaluation(self) -> Self:
        if isinstance(self.cut, str) and self.cut not in self.working_points:
            raise ValueError(
                f"cut is {self.cut!r}, which is neither a number nor one of the working_points. "
                + suggest(self.cut, self.working_points)
            )
        needs_yields = [f"working_points.{name}" for name, p in self.working_points.items() if p.maximise]
        needs_yields += ["background_uncertainty"] * (self.background_uncertainty > 0)
        if needs_yields and not self.has_yields:
            raise ValueError(
                f"{needs_yields[0]} concerns a significance, which needs the expected numbers of events: "
                "give each sample a yield or a cross_section, or set 'weights_are_yields: true'"
            )
        if self.scan and (self.parameter or self.categories):
            raise ValueError("scan follows one error rate, so it does not go with parameter or categories")
        if self.boundary and self.boundary[0] == self.boundary[1]:
            raise ValueError("boundary needs two different features")
        return self

    @model_validator(mode="after")
    def _check_feature_names(self) -> Self:
        for name in set(self.boundary or ()) & set(self.categorical):
            raise ValueError(f"boundary: {name} is categorical, and so cannot be an axis")
        if any(map(may_be_pattern, self.features)):
            return self  # The files decide the names, so the steps check them.
        for name in self.boundary or []:
            if name not in self.features:
                raise ValueError(f"boundary: {name!r} is no feature. {suggest(name, self.features)}")
        for name, options in self.classifiers.items():
            for key, text in _formulas(options):
                try:
                    of_features(text, [*self.features, *filter(None, [self.parameter])])
                except InputError as error:
                    raise ValueError(f"classifiers.{name}.{key}: {error}") from None
        return self

    @model_validator(mode="after")
    def _check_uniformity(self) -> Self:
        if not (known := self.column_names()):
            return self
        for name, options in self.classifiers.items():
            for unknown in (each for each in options.uniform_names if each not in known):
                raise ValueError(
                    f"classifiers.{name}.uniform_in: {unknown!r} is no spectator or feature. List it under "
                    f"spectators. {suggest(unknown, known)}"
                )
        return self

    @model_validator(mode="after")
    def _check_densities(self) -> Self:
        samples = [sample for *_, sample in self.samples()]
        generated = (
            len(samples) == 2 and not self.selection and all(s.generate and not s.selection for s in samples)
        )
        for name, options in self.classifiers.items():
            if isinstance(options, LikelihoodRatio) and not (generated or options.formulas()):
                raise ValueError(f"classifiers.{name}: {NO_DENSITIES}")
        return self


def _formulas(options: ClassifierOptions) -> list[tuple[str, str]]:
    """A classifier's formulas of the features, each with its key."""
    if isinstance(options, LikelihoodRatio):
        return list(options.formulas().items())
    if isinstance(options, WithBasis) and isinstance(options.basis, list):
        return [("basis", text) for text in options.basis]
    return []
