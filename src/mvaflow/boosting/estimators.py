"""The engine as scikit-learn estimators."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, is_classifier
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state

from mvaflow.arrays import FloatArray
from mvaflow.boosting.adaboost import fit_adaboost, votes
from mvaflow.boosting.binning import MAX_BINS
from mvaflow.boosting.estimator_base import Booster, Classifier
from mvaflow.boosting.gradient import PATIENCE, fit_gradient_boosting
from mvaflow.errors import InputError


class AdaBoostClassifier(Classifier):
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        options = self.get_params()
        del options["random_state"], options["n_jobs"]
        sample = self._sample(X, y, sample_weight, reset=True)
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported. The labels have {len(self.classes_)} classes."
            )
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


def _feature_fraction(max_features: Any, n_features: int) -> Any:
    """scikit-learn's forms: a fraction, a whole number of features, "sqrt", "log2", or None for all."""
    named = {None: n_features, "sqrt": int(np.sqrt(n_features)), "log2": max(int(np.log2(n_features)), 1)}
    wanted = named.get(max_features, max_features)
    return min(int(wanted) / n_features, 1.0) if isinstance(wanted, Integral) else wanted


class _GradientBooster(Booster):
    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        subsample: float = 1.0,
        max_features: float | str | None = 1.0,
        max_bins: int = MAX_BINS,
        sample_splits: bool = True,
        symmetric: bool = False,
        pair_search: bool = True,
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
        self.symmetric = symmetric
        self.pair_search = pair_search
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
        """Train `n_estimators` trees; stop early only given `early_stopping`, `n_iter_no_change` or X_val."""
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
        options["max_features"] = _feature_fraction(self.max_features, self.n_features_in_)
        options["n_iter_no_change"] = PATIENCE if self.n_iter_no_change is None else self.n_iter_no_change
        result = fit_gradient_boosting(
            *training,
            **options,
            n_classes=self._n_classes(),
            validation=validation,
            seed=seed,
            threads=self._threads(),
        )
        self._keep(result)
        self.validation_loss_ = result.validation_loss
        return self


class GradientBoostingClassifier(Classifier, _GradientBooster):
    """Gradient boosting of the log loss. The decision function is the log-odds, or each class's logit.

    The options are those of `gradient.fit_gradient_boosting`. Early stopping holds out `validation_fraction`.
    After `fit`: `forest_` (`forests_` for many classes), `n_estimators_`, `feature_importances_` and
    `validation_loss_`.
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
        max_features: float | str | None = 1.0,
        max_bins: int = MAX_BINS,
        sample_splits: bool = True,
        symmetric: bool = False,
        pair_search: bool = True,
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
