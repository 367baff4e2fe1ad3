"""Regressors beside scikit-learn and LightGBM. Each trains, and then estimates the test events."""

import warnings
from functools import partial

import numpy as np

from benchmarks.case import Case
from benchmarks.cases.distances import in_threads
from benchmarks.regression_problems import calorimeter, time_of_flight, training_set, vertex, wide
from mvaflow.config.regressors import regressor_options
from mvaflow.metrics.resolution import merit
from mvaflow.models.base import predict
from mvaflow.regressors.task import train_regressor

NOTES_MLP = {"hidden_layer_sizes": [10, 20, 20, 10], "max_iter": 200, "random_state": 0}
AS_SKLEARN = {"loss": "squared", "transform": "none", "scale_target": False, "early_stopping": False}
TREES = {"n_estimators": 300, "max_depth": 6, "learning_rate": 0.1}


def _events(problem, n):
    return *problem(n, 1), *problem(min(n, 50_000), 2)


def _quality(events, estimate):
    truth = events[3]
    return merit(estimate, truth, np.ones(len(truth)), relative=truth.min() > 0).value


def _ours(options, events, threads):
    x, y, test_x, _ = events
    fitted = train_regressor(training_set(x, y), regressor_options(options), 0, threads)
    return predict(fitted.model, test_x, threads=threads)


def _peer(build, events, threads):
    x, y, test_x, _ = events
    with warnings.catch_warnings(action="ignore"):
        return build(threads).fit(x, y).predict(test_x)


class _Threaded:
    """LIBSVM scores on one core, unless the events are shared out."""

    def __init__(self, estimator, threads):
        self.estimator, self.threads = estimator, threads

    def fit(self, x, y):
        self.estimator.fit(x, y)
        return self

    def predict(self, x):
        return in_threads(self.estimator.predict, x, self.threads)


class _TreeSearch:
    """Eight neighbours on standardised features are as good as our twenty, and are found sooner."""

    def __init__(self, threads):
        self.threads = threads

    def fit(self, x, y):
        from scipy.spatial import KDTree

        self.y, self.spread = y, x.std(axis=0)
        self.tree = KDTree(x / self.spread, 16, balanced_tree=False)
        return self

    def predict(self, x):
        return self.y[self.tree.query(x / self.spread, 8, workers=self.threads)[1]].mean(axis=1)


def _scaled(estimator):
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), estimator), transformer=StandardScaler()
    )


def _linear(name, threads):
    from sklearn import linear_model

    estimator = getattr(linear_model, name)()
    return estimator if name == "LinearRegression" else _scaled(estimator)


def _mlp(threads, **options):
    from sklearn.neural_network import MLPRegressor

    return MLPRegressor(**options)


def _svr(threads):
    from sklearn.svm import SVR

    return _Threaded(_scaled(SVR(C=1.0, gamma=0.1, epsilon=0.05, cache_size=2000)), threads)


def _knn(threads):
    from sklearn.neighbors import KNeighborsRegressor

    return _scaled(KNeighborsRegressor(20, n_jobs=threads))


def _hist_boosting(threads):
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor(max_iter=300, max_depth=6, max_leaf_nodes=64, early_stopping=False)


def _lightgbm(threads, **options):
    from lightgbm import LGBMRegressor

    return LGBMRegressor(n_jobs=threads, verbose=-1, **options)


def _stack(threads):
    """`auto` from the peers' parts: networks and boosted trees, blended on out-of-fold estimates."""
    from sklearn.ensemble import StackingRegressor

    members = [
        ("relu", _scaled(_mlp(1, hidden_layer_sizes=[48] * 3, early_stopping=True, random_state=0))),
        (
            "tanh",
            _scaled(
                _mlp(1, hidden_layer_sizes=[32] * 3, activation="tanh", early_stopping=True, random_state=0)
            ),
        ),
        ("trees", _lightgbm(1, n_estimators=600, learning_rate=0.05, max_depth=5)),
    ]
    return StackingRegressor(members, n_jobs=threads)


def _case(name, title, problem, n, options, peers):
    return Case(
        name=f"regression-{name}",
        title=title,
        prepare=partial(_events, problem, n),
        contenders={"mvaflow": partial(_ours, options)}
        | {key: partial(_peer, build) for key, build in peers.items()},
        quality=_quality,
        quality_name="RMSE" if problem in (wide, vertex) else "resolution/(1 + bias)",
        warm_up=partial(_events, problem, 500),
    )


CASES = [
    _case(
        "linear",
        "Least squares, 1,000,000 × 28",
        *(wide, 1_000_000, {"method": "linear"}),
        {"scikit-learn": partial(_linear, "LinearRegression")},
    ),
    *(
        _case(
            method,
            f"{method.title()} regression with a cross-validated penalty, 300,000 × 28",
            *(wide, 300_000, {"method": method}),
            {"scikit-learn": partial(_linear, f"{method.title()}CV")},
        )
        for method in ("ridge", "lasso")
    ),
    _case(
        "notes-mlp",
        "The notes' MLP, step for step, 10,000 × 4",
        *(calorimeter, 10_000, {"method": "mlp", **NOTES_MLP, **AS_SKLEARN}),
        {"scikit-learn": partial(_mlp, **NOTES_MLP)},
    ),
    _case(
        "svr",
        "Support vector regression at given C and γ, 20,000 × 12",
        *(vertex, 20_000, {"method": "svr", "C": 1.0, "gamma": 0.1, "relevance": 0.0}),
        {"scikit-learn": _svr},
    ),
    _case(
        "knn",
        "20 nearest neighbours, 100,000 × 6",
        *(time_of_flight, 100_000, {"method": "knn", "n_neighbors": 20, "relevance": 0.0, "loss": "squared"}),
        {"scikit-learn": _knn, "SciPy's k-d tree, 8 neighbours": _TreeSearch},
    ),
    _case(
        "boosting",
        "Boosted regression trees, 300 of depth 6, 200,000 × 28",
        *(wide, 200_000, {"method": "gradient_boosting", **TREES}),
        {"LightGBM": partial(_lightgbm, num_leaves=64, **TREES), "scikit-learn": _hist_boosting},
    ),
    _case(
        "auto",
        "auto against a stack of MLPs and LightGBM, 10,000 × 6",
        *(time_of_flight, 10_000, {"method": "auto", "interval": False}),
        {"scikit-learn and LightGBM": _stack},
    ),
]
