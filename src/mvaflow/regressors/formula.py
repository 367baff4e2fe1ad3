"""A fixed formula of the features, such as the sum of a calorimeter's signals."""

from mvaflow.config.regressors import FormulaRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.regressors.target import formula_model


def fit(data: TrainingSet, options: FormulaRegression, seed: int, threads: int) -> Fitted:
    return Fitted(formula_model(str(options.formula), "formula", data)[0])
