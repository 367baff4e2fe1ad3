"""What a method is given to learn in place of the target, and the way back from its output to an estimate."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError, blamed_on
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.moments import mean_and_deviation
from mvaflow.metrics.weighted import robust_centre_and_spread
from mvaflow.models.base import Model, predict
from mvaflow.models.basis import Formulas
from mvaflow.models.composite import Blend, Linked, Pipeline
from mvaflow.models.linear import Linear
from mvaflow.models.regression import Corrected
from mvaflow.models.transforms import Impute

_MOST_FLOORED = 0.02
"""A baseline that is near zero or below for more than this share of the events gets a term, not a factor."""


@dataclass(frozen=True)
class Target:
    """Training events with a stand-in for y. Each method returns the next, which knows the way back."""

    data: TrainingSet
    undo: Callable[[Fitted], Fitted] = lambda fitted: fitted
    equation: str = "{}"
    """The estimate, as text with a place for the method's output."""
    spread: float = 1.0
    """What `standardised` divided by."""
    is_difference: bool = False

    def _then(
        self,
        y: FloatArray,
        model: Callable[[Model], Model],
        output: Callable[[FloatArray], FloatArray],
        equation: str = "{}",
    ) -> "Target":
        def undo(fitted: Fitted) -> Fitted:
            out_of_fold = None if fitted.out_of_fold is None else output(fitted.out_of_fold)
            return self.undo(replace(fitted, model=model(fitted.model), out_of_fold=out_of_fold))

        return replace(self, data=replace(self.data, y=y), undo=undo, equation=self.equation.format(equation))

    def weighted(self, factor: FloatArray) -> "Target":
        """With the weights times factor², at a mean of 1."""
        weight = self.data.weight * np.square(factor / factor.max())
        if not weight.sum() > 0:
            raise InputError(
                "negative weights outweigh the events that matter most to the relative loss. Use another "
                "loss, or more events."
            )
        return replace(self, data=replace(self.data, weight=weight / weight.mean()))

    def over_baseline(self, text: str, as_factor: bool) -> "Target":
        """y/baseline for a positive target if `as_factor`, and otherwise y − baseline."""
        model, baseline = formula_model(text, "baseline", self.data)
        y = self.data.y
        floor = float(y.min() * np.median(baseline / y) / 10) if as_factor else 0.0
        if floor <= 0 or np.mean(baseline < floor) > _MOST_FLOORED:
            ones = np.ones(2)
            rest = self._then(
                y - baseline, lambda m: Blend((model, m), ones), baseline.__add__, "baseline + {}"
            )
            return replace(rest, is_difference=True)
        baseline = np.maximum(baseline, floor)
        return self._then(
            y / baseline, lambda m: Corrected(model, m, floor), baseline.__mul__, "baseline × {}"
        )

    def logarithm(self) -> "Target":
        return self._then(np.log(self.data.y), lambda model: Linked(model, "exp"), np.exp, "exp({})")

    def standardised(self, robust: bool) -> "Target":
        """A robust loss needs a `robust` scale, or wild events would squeeze the others into a point."""
        if robust:
            centre, spread = robust_centre_and_spread(self.data.y, self.data.weight)
        else:
            centre, spread = np.concatenate(mean_and_deviation(self.data.y[:, None], self.data.weight))
        # For a constant target the way back multiplies by zero, and so is exact.
        scaled = self._then(
            (self.data.y - centre) / (spread or 1.0),
            lambda model: Blend((model,), np.array([spread]), float(centre)),
            lambda output: centre + spread * output,
        )
        return replace(scaled, spread=float(spread or 1.0))


def formula_model(text: str, key: str, data: TrainingSet) -> tuple[Model, FloatArray]:
    """The formula as a model, and its values. A missing feature counts as its training mean."""
    impute = Impute(mean_and_deviation(data.x, data.weight)[0], np.zeros(0, np.int64))
    model = Pipeline((impute, Formulas(data.features, (text,))), Linear(np.ones(1), 0.0))
    with blamed_on(key):
        values = predict(model, data.x)
    if len(wild := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"{key}: {text} is not finite for {len(wild):,} of the training events, such as the one with "
            f"{describe_event(data.features, data.x[wild[0]])}."
        )
    return model, values


def describe_event(features: tuple[str, ...], x: FloatArray, most: int = 8) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in zip(features[:most], x, strict=False))
