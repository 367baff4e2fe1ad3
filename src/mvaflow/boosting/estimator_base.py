"""What the scikit-learn estimators share: checks of the input, threads and staged predictions."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mvaflow.arrays import FloatArray
from mvaflow.boosting.forest import Boosted, Forest
from mvaflow.boosting.inputs import Sample, checked
from mvaflow.boosting.scan import staged_errors
from mvaflow.errors import InputError
from mvaflow.parallel import available_cores

_FEATURES: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


class Booster(BaseEstimator):
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _threads(self) -> int:
        if self.n_jobs is None:
            # Snakemake and joblib both say through this variable how many threads a job may have.
            allowed = os.environ.get("OMP_NUM_THREADS", "")
            return max(int(allowed), 1) if allowed.isdigit() else available_cores()
        if self.n_jobs == 0:
            raise InputError("n_jobs cannot be 0. Use None or -1 for all cores.")
        return self.n_jobs if self.n_jobs > 0 else max(available_cores() + 1 + self.n_jobs, 1)

    def _sample(self, X: Any, y: Any, weight: Any, reset: bool) -> Sample:
        x, y = validate_data(self, X, y, reset=reset, y_numeric=not is_classifier(self), **_FEATURES)
        y = self._encoded(np.asarray(y), reset)
        return checked((x, y, weight), is_classifier(self), self._n_classes())

    def _n_classes(self) -> int:
        return len(getattr(self, "classes_", range(2)))

    def _encoded(self, y: FloatArray, reset: bool) -> FloatArray:
        return y

    def _keep(self, result: Boosted) -> None:
        self.forests_ = result.forests
        self.n_estimators_ = result.forests[0].n_trees
        self.feature_importances_ = result.importances

    @property
    def forest_(self) -> Forest:
        if len(self.forests_) > 1:
            raise AttributeError("With more than two classes, each has a forest: use forests_.")
        return self.forests_[0]

    def _predict(self, forests: Iterable[Forest], x: FloatArray) -> FloatArray:
        scores = [forest.predict(x, self._threads()) for forest in forests]
        return np.column_stack(scores) if len(scores) > 1 else scores[0]

    def _scores(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return self._predict(self.forests_, validate_data(self, X, reset=False, **_FEATURES))

    def _staged_scores(self, X: ArrayLike) -> Iterator[FloatArray]:
        check_is_fitted(self)
        yield from self._stages(validate_data(self, X, reset=False, **_FEATURES))

    def _stages(self, x: FloatArray) -> Iterator[FloatArray]:
        score = np.zeros(())
        for tree in range(self.n_estimators_):
            score = score + self._predict((forest.trees(tree, tree + 1) for forest in self.forests_), x)
            yield score


class Classifier(ClassifierMixin, Booster):
    def _encoded(self, y: FloatArray, reset: bool) -> FloatArray:
        if reset:
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            if len(self.classes_) == 1:
                raise InputError("Training needs two or more classes, and the labels have one class.")
        elif not np.isin(y, self.classes_).all():
            raise InputError("There are labels that training did not have.")
        return np.searchsorted(self.classes_, y)

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Positive for `classes_[1]` of two. With more classes, each has a column."""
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
        """The accuracy after each round."""
        x, labels, weight = self._sample(X, y, sample_weight, reset=False)
        if len(self.forests_) > 1:
            return (float(np.average(s.argmax(axis=1) == labels, weights=weight)) for s in self._stages(x))
        return iter(1 - staged_errors(self.forest_, x, labels, weight, self._threads()).rate)

    def _labels(self, score: FloatArray) -> FloatArray:
        return self.classes_[score.argmax(axis=1) if score.ndim > 1 else (score > 0).astype(np.intp)]


def _probabilities(score: FloatArray) -> FloatArray:
    """Each column to full precision, also where the other rounds to 1."""
    if score.ndim > 1:
        return softmax(score, axis=1)
    both = np.empty((2, len(score)))
    odds = np.exp(np.minimum(score, 700, out=both[1]), out=both[1])
    np.reciprocal(np.add(1, odds, out=both[0]), out=both[0])
    odds *= both[0]
    return both.T
