"""ln f(x|s) − ln f(x|b) for known densities. An event that lacks a value they need scores 0: no evidence."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.generators import GENERATORS
from mvaflow.events.generators.registry import LOG_DENSITIES, log_likelihood_ratio
from mvaflow.formulas import Formula, evaluate_all
from mvaflow.formulas.features import of_features
from mvaflow.models.base import Model, require

_CERTAIN = 1e5
"""Stands for an infinite log ratio, where one density is zero."""


def _finite(log_ratio: FloatArray) -> FloatArray:
    return np.nan_to_num(log_ratio.astype(float), posinf=_CERTAIN, neginf=-_CERTAIN)


@dataclass(frozen=True, eq=False)
class GeneratorRatio(Model):
    features: tuple[str, ...]
    generator: str
    """JSON, with a generator's name and parameters under "signal" and under "background"."""

    def predict(self, x: FloatArray) -> FloatArray:
        with np.errstate(invalid="ignore"):
            columns = dict(zip(self.features, x.T, strict=True))
            return _finite(log_likelihood_ratio(json.loads(self.generator), columns))

    def check(self, n_features: int) -> None:
        require(len(self.features) == n_features, "the features do not fit")
        for side in ("signal", "background"):
            name, parameters = (
                json.loads(self.generator)[side].get(key, {}) for key in ("name", "parameters")
            )
            require(name in LOG_DENSITIES, f"there is no density for {name!r}")
            columns = GENERATORS[name].model_validate(parameters).column_names()
            require(set(columns) <= set(self.features), f"the features lack a column of {name}")


@dataclass(frozen=True, eq=False)
class FormulaRatio(Model):
    features: tuple[str, ...]
    formulas: tuple[str, ...]
    """The signal's density and the background's, or else the log ratio alone."""

    @cached_property
    def parsed(self) -> list[Formula]:
        return [of_features(text, self.features, strict=False) for text in self.formulas]

    def evaluate(self, x: FloatArray) -> list[FloatArray]:
        """Each formula, in extended precision where the machine has it: densities underflow easily."""
        names = {name for formula in self.parsed for name in formula.names}
        columns = {name: x[:, self.features.index(name)].astype(np.longdouble) for name in names}
        return [np.broadcast_to(values, len(x)) for values in evaluate_all(self.parsed, columns)]

    def predict(self, x: FloatArray) -> FloatArray:
        values = self.evaluate(x)
        with np.errstate(divide="ignore", invalid="ignore"):
            return _finite(values[0] if len(values) == 1 else np.log(values[0]) - np.log(values[1]))

    def check(self, n_features: int) -> None:
        require(len(self.features) == n_features and len(self.parsed) in (1, 2), "the formulas do not fit")
