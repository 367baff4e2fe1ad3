"""Any regressor that follows scikit-learn's interface."""

from mvaflow.config.regressors import EstimatorRegression
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.estimators import fit_estimator
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.losses import Loss


def fit(data: TrainingSet, options: EstimatorRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    return fit_estimator(data, options, seed, has_classes=False)
