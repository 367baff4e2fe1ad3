"""Any classifier that follows scikit-learn's interface."""

from sklearn.utils.validation import has_fit_parameter

from mvaflow.config.classifiers import Estimator
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.estimators import build_estimator, fit_estimator
from mvaflow.learning.fitted import Fitted


def fit(data: TrainingSet, options: Estimator, seed: int, threads: int) -> Fitted:
    """The score is its probability of signal, or else its decision function."""
    return fit_estimator(data, options, seed, has_classes=True)


def takes_weights(options: Estimator) -> bool:
    return has_fit_parameter(build_estimator(options, 0), "sample_weight")
