"""The engine as scikit-learn estimators."""

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mvaflow.arrays import FloatArray
from mvaflow.boosting.adaboost import fit_adaboost, votes
from mvaflow.boosting.binning import MAX_BINS
from mvaflow.boosting.forest import Boosted
from mvaflow.boosting.gradient import PATIENCE, fit_gradient_boosting
from mvaflow.boosting.inputs import Sample, checked
from mvaflow.boosting.scan import staged_errors
from mvaflow.errors import InputError

_FEATURES: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


class _Booster(BaseEstimator):
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _threads(self) -> int:
        if self.n_jobs is None:
            # Snakemake and joblib both say through this variable how many threads a job may have.
            allowed = os.environ.get("OMP_NUM_THREADS", "")
            return max(int(allowed), 1) if allowed.isdigit() else cpu_count()
        if self.n_jobs == 0:
            raise InputError("n_jobs cannot be 0. Use None or -1 for all cores.")
        return self.n_jobs if self.n_jobs > 0 else max(cpu_count() + 1 + self.n_jobs, 1)

    def _sample(self, X: ArrayLike, y: ArrayLike, weight: ArrayLike | None, reset: bool) -> Sample:
        x, y = validate_data(self, X, y, reset=reset, y_numeric=not is_classifier(self), **_FEATURES)
        return checked((x, self._encoded(np.asarray(y), reset), weight), is_classifier(self))

    def _encoded(self, y: FloatArray, reset: bool) -> FloatArray:
        return y

    def _keep(self, result: Boosted) -> None:
        self.forest_ = result.forest
        self.n_estimators_ = result.forest.n_trees
        self.feature_importances_ = result.importances

    def _scores(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return self.forest_.predict(validate_data(self, X, reset=False, **_FEATURES), self._threads())

    def _staged_scores(self, X: ArrayLike) -> Iterator[FloatArray]:
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, **_FEATURES)
        score = np.zeros(len(x))
        for tree in range(self.n_estimators_):
            score = score + self.forest_.trees(tree, tree + 1).predict(x, self._threads())
            yield score


class _TwoClasses(ClassifierMixin, _Booster):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _encoded(self, y: FloatArray, reset: bool) -> FloatArray:
        if reset:
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            if len(self.classes_) != 2:
                found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
                raise InputError(f"Only binary classification is supported. The labels have {found}.")
        elif not np.isin(y, self.classes_).all():
            raise InputError("There are labels that training did not have.")
        return y == self.classes_[1]

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Positive for `classes_[1]`."""
        return self._scores(X)

    def predict(self, X: ArrayLike) -> FloatArray:
        return self._labels(self.decision_function(X))

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        return _probabilities(self.decision_function(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[FloatArray]:
        return self._staged_scores(X)

    def staged_predict(self, X: ArrayLike) -> Iterator[FloatArray]:
        return map(self._labels, self.staged_decision_function(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[FloatArray]:
        return map(_probabilities, self.staged_decision_function(X))

    def staged_score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """The accuracy after each tree."""
        x, labels, weight = self._sample(X, y, sample_weight, reset=False)
        return iter(1 - staged_errors(self.forest_, x, labels, weight, self._threads()).rate)

    def _labels(self, score: FloatArray) -> FloatArray:
        return self.classes_[(score > 0).astype(np.intp)]


def _probabilities(score: FloatArray) -> FloatArray:
    """Each column to full precision, also where the other rounds to 1."""
    both = np.empty((2, len(score)))
    odds = np.exp(np.clip(score, -700, 700), out=both[1])
    np.reciprocal(np.add(1, odds, out=both[0]), out=both[0])
    odds *= both[0]
    return both.T


class AdaBoostClassifier(_TwoClasses):
    """Discrete AdaBoost (SAMME) for two classes. The options are those of `adaboost.fit_adaboost`.

    As in scikit-learn, the decision function is 2 Σ α h(x) / Σ α, and `predict_proba` is its sigmoid, which
    is not calibrated. `random_state` matters only where a large sample's splits are searched on a draw.

    After `fit`: `forest_`, `n_estimators_`, `estimator_weights_` (each α) and `feature_importances_`.
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        max_depth: int = 1,
        learning_rate: float = 1.0,
        min_samples_leaf: int = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        options = self.get_params()
        del options["random_state"], options["n_jobs"]
        sample = self._sample(X, y, sample_weight, reset=True)
        self._keep(fit_adaboost(*sample, **options, seed=_seed(self.random_state), threads=self._threads()))
        self.estimator_weights_ = votes(self.forest_)
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        return 2 * self._scores(X) / (self.estimator_weights_.sum() or 1.0)

    def staged_decision_function(self, X: ArrayLike) -> Iterator[FloatArray]:
        for score, total in zip(self._staged_scores(X), np.cumsum(self.estimator_weights_), strict=True):
            yield 2 * score / total


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


class _GradientBooster(_Booster):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        subsample: float = 1.0,
        max_features: float = 1.0,
        max_bins: int = MAX_BINS,
        sample_splits: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.subsample = subsample
        self.max_features = max_features
        self.max_bins = max_bins
        self.sample_splits = sample_splits
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train `n_estimators` trees, or stop early if `early_stopping`, `n_iter_no_change` or X_val is given."""
        options = self.get_params()
        training, validation = self._sample(X, y, sample_weight, reset=True), None
        seed, fraction = _seed(options.pop("random_state")), options.pop("validation_fraction")
        if X_val is not None or y_val is not None:
            validation = self._sample(X_val, y_val, sample_weight_val, reset=False)
        elif self.early_stopping or self.n_iter_no_change is not None:
            classes = training[1] if is_classifier(self) else None
            parts = train_test_split(*training, test_size=fraction, stratify=classes, random_state=seed)
            training, validation = tuple(parts[::2]), tuple(parts[1::2])
        del options["early_stopping"], options["n_jobs"]
        options["n_iter_no_change"] = PATIENCE if self.n_iter_no_change is None else self.n_iter_no_change
        result = fit_gradient_boosting(
            *training, **options, validation=validation, seed=seed, threads=self._threads()
        )
        self._keep(result)
        self.validation_loss_ = result.validation_loss
        return self


class GradientBoostingClassifier(_TwoClasses, _GradientBooster):
    """Gradient boosting of the logistic loss, for two classes. The decision function is the log-odds.

    The options are those of `gradient.fit_gradient_boosting`. Early stopping holds out `validation_fraction`.
    After `fit`: `forest_`, `n_estimators_`, `feature_importances_` and `validation_loss_`.
    """


class GradientBoostingRegressor(RegressorMixin, _GradientBooster):
    """Gradient boosting with `loss` squared_error, absolute_error, huber, relative or quantile.

    The options are those of `gradient.fit_gradient_boosting`. Early stopping holds out `validation_fraction`.
    After `fit`: `forest_`, `n_estimators_`, `feature_importances_` and `validation_loss_`.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        loss: str = "squared_error",
        quantile: float | None = None,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        subsample: float = 1.0,
        max_features: float = 1.0,
        max_bins: int = MAX_BINS,
        sample_splits: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        # scikit-learn reads an estimator's options from the signature, so they must be repeated here.
        options = dict(locals())
        for name in self._get_param_names():
            setattr(self, name, options[name])

    def predict(self, X: ArrayLike) -> FloatArray:
        return self._scores(X)

    def staged_predict(self, X: ArrayLike) -> Iterator[FloatArray]:
        return self._staged_scores(X)
